import { expect, test } from "vitest";
import { KNOWN_MODELS } from "../../src/model/catalogue.js";
import { requestBody } from "../../src/model/request.js";
import { EFFORTS } from "../../src/protocol/model.js";
import { call, problemWith, say } from "../support/fake-api.js";
import { modelOn, request, user } from "./harness.js";

const sent = (fields) => JSON.parse(requestBody(request(fields), "anthropic"));

test("a body reuses spare memory that is large enough, and holds nothing of the body before", () => {
  const [short, long] = ["a", "b".repeat(5000)].map((system) => request({ system }));
  const first = requestBody(short, "anthropic");
  const expected = String(first);
  const grown = requestBody(long, "anthropic", first.buffer);
  expect(JSON.parse(grown).system[0].text).toBe(long.system);
  const again = requestBody(short, "anthropic", grown.buffer);
  expect(again.buffer === grown.buffer).toBe(true);
  expect(String(again)).toBe(expected);
});

test("every model gets a valid request at every effort", () => {
  for (const model of [...KNOWN_MODELS, "my-model"]) {
    for (const effort of [undefined, ...EFFORTS]) {
      const body = sent({ model, effort, maxTokens: 1_000_000 });
      expect(problemWith(body), `${model} ${effort}`).toBeUndefined();
    }
  }
});

test.each([
  ["claude-sonnet-5-6", undefined, "medium"],
  ["claude-sonnet-5-6", "max", "max"],
  ["claude-opus-4-6", "xhigh", "high"],
  ["claude-opus-4-5", "max", "high"],
  ["claude-haiku-4-5", "low", undefined],
  ["my-model", undefined, undefined],
  ["my-model", "xhigh", "xhigh"],
])("%s, asked for effort %s, is sent %s", (model, effort, expected) => {
  expect(sent({ model, effort }).output_config?.effort).toBe(expected);
});

test("thinking is asked for only where it is off otherwise", () => {
  expect(sent({ model: "claude-opus-4-8" }).thinking).toEqual({ type: "adaptive" });
  expect(sent({}).thinking).toBeUndefined();
});

test("lone surrogates are replaced wherever they are, and all other text stays", () => {
  const tools = [{ name: "A", description: "\udc00", inputSchema: { type: "object" } }];
  const body = sent({ system: "a\ud83d", tools, messages: [user("😀 \\ud83d \ud83d")] });
  expect(problemWith(body)).toBeUndefined();
  expect(body.messages[0].content[0].text).toBe("😀 \\ud83d \ufffd");
});

test("a blank system prompt is left out", () => {
  expect(problemWith(sent({ system: " " }))).toBeUndefined();
});

test("a request extends the one before, is read from the cache, and reuses the socket", async () => {
  const { api, ask } = await modelOn([call("Read"), say("Done")]);
  const first = [user("x".repeat(4000))];
  const { content } = await ask({ messages: first });
  const result = { type: "tool_result", tool_use_id: content[1].id, content: "text" };
  const second = [...first, { role: "assistant", content }, { role: "user", content: [result] }];
  const { usage } = await ask({ messages: second });

  const [before, after] = [first, second].map((messages) =>
    String(requestBody(request({ messages }), "anthropic")),
  );
  expect(after.startsWith(before.slice(0, -"]}".length))).toBe(true);
  expect(usage.cache_read_tokens).toBe(api.billed[0].cache_write_tokens);
  expect(usage.cache_read_tokens).toBeGreaterThan(1000);
  expect(api.connections).toBe(1);
  expect(api.received[0].headers).not.toHaveProperty("anthropic-beta");
});
