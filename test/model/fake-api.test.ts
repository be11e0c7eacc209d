import Anthropic from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { call, fakeApi, problemWith, say } from "../support/fake-api.js";

const MODEL = "claude-sonnet-5-6";
const text = (words) => ({ type: "text", text: words });
const user = (...content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const use = (id) => ({ type: "tool_use", id, name: "Read", input: {} });
const result = (id, fields = {}) => ({
  type: "tool_result",
  tool_use_id: id,
  content: "x",
  ...fields,
});
const tool = (name, schema = {}) => ({ name, input_schema: { type: "object", ...schema } });
const request = (fields) => ({
  model: MODEL,
  max_tokens: 2000,
  messages: [user(text("Hi"))],
  ...fields,
});
const after = (...messages) => ({ messages: [user(text("Hi")), ...messages] });
const marked = { ...text("x"), cache_control: { type: "ephemeral" } };

const ask = (api, fields, apiKey = "fake") =>
  new Anthropic({ apiKey, baseURL: api.url, maxRetries: 0 }).messages
    .stream(request(fields))
    .finalMessage();

test.each([
  ["ids were found without", after(assistant(use("a")), user(text("x")))],
  ["ids were found without", after(assistant(use("a")), user(text("x"), result("a")))],
  ["unexpected `tool_use_id`", after(assistant(text("x")), user(result("a")))],
  ["unexpected `tool_use_id`", after(assistant(use("a")), user(result("a"), result("a")))],
  [
    "must be unique",
    after(assistant(use("a")), user(result("a")), assistant(use("a")), user(result("a"))),
  ],
  ["must be unique", { tools: [tool("A"), tool("A")] }],
  ["must be non-empty", { system: "" }],
  ["non-whitespace text", { messages: [user(text(" \n"))] }],
  ["non-empty content", { messages: [user()] }],
  [
    "`is_error` is true",
    after(assistant(use("a")), user(result("a", { content: "", is_error: true }))),
  ],
  ["final block", after(assistant({ type: "redacted_thinking", data: "x" }), user(text("x")))],
  ["no low surrogate", { system: "a\\\ud83d" }],
  ["at the top level", { tools: [tool("A", { anyOf: [] })] }],
  ["should match pattern", { tools: [tool("a.b")] }],
  ["Extra inputs", { temperature: 0 }],
  ["Extra inputs", { messages: [user({ ...text("x"), kind: "steer" })] }],
  ["prefill", after(assistant(text("x")))],
  ["not supported", { thinking: { type: "disabled" } }],
  ["not supported", { tool_choice: { type: "any" } }],
  ["effort", { model: "claude-haiku-4-5-20251001", output_config: { effort: "low" } }],
  ["effort", { model: "claude-opus-4-6", output_config: { effort: "xhigh" } }],
  ["max_tokens", { model: "claude-opus-4-5", max_tokens: 64_001 }],
  [
    "maximum of 4",
    { system: [marked, marked, marked, marked], cache_control: { type: "ephemeral" } },
  ],
  [
    "media type",
    { messages: [user({ type: "image", source: { media_type: "image/png", data: "AAAA" } })] },
  ],
])("rejects with: %s", (fragment, fields) => {
  expect(problemWith(request(fields))).toContain(fragment);
});

test("text that only looks like a lone surrogate is valid", () => {
  expect(problemWith(request({ system: "\\ud83d 😀" }))).toBeUndefined();
});

test("a signature binds a thought to its conversation", async () => {
  const api = await fakeApi(() => say("Yes"));
  const grow = async (messages) => [
    ...messages,
    assistant(
      ...(await ask(api, { messages })).content.map(({ parsed_output: _, ...block }) => block),
    ),
    user(text("More")),
  ];
  const messages = await grow(await grow(await grow([user(text("Hi"))])));
  const without = (...places) =>
    messages.map((message, i) => (places.includes(i) ? assistant(text("Yes")) : message));
  const problem = (fields) => problemWith(request({ messages, ...fields }));
  const BOUND = "bound to a different conversation";

  for (const places of [[], [1], [5], [1, 3, 5]]) {
    expect(problem({ messages: without(...places) })).toBeUndefined();
  }
  expect(problem({ system: "New", model: "claude-opus-5-6" })).toBeUndefined();
  expect(problem({ messages: without(3) })).toContain(BOUND);
  expect(problem({ system: "New" })).toContain(BOUND);
  expect(problem({ tools: [tool("A")] })).toContain(BOUND);
  expect(problem({ messages: messages.with(0, user(text("Ho"))) })).toContain(BOUND);
  const later = (await grow(without(5))).slice(messages.length);
  expect(problem({ messages: [...messages, ...later] })).toContain(BOUND);
  const edited = assistant({ ...messages[1].content[0], thinking: "x" }, text("Yes"));
  expect(problem({ messages: messages.with(1, edited) })).toContain("cannot be modified");
});

test("a prompt is written to the cache, then read, until its start changes", async () => {
  const api = await fakeApi(() => say("Yes"));
  const cached = { system: "x".repeat(4000), cache_control: { type: "ephemeral" } };
  await ask(api, cached);
  await ask(api, { ...cached, ...after(assistant(text("Yes")), user(text("More"))) });
  await ask(api, { ...cached, tools: [tool("A")] });
  await ask(api, { ...cached, system: "Too short" });
  expect(api.billed.map((usage) => [usage.cache_read_tokens, usage.cache_write_tokens])).toEqual([
    [0, 1001],
    [1001, 2],
    [0, 1013],
    [0, 0],
  ]);
});

test("max_tokens cuts a reply, the window refuses a prompt, and a wrong key is a 401", async () => {
  const script = [call("Write", { content: "x".repeat(4000) })];
  const api = await fakeApi(script, { contextWindow: 100, key: "fake" });
  await expect(ask(api, {}, "wrong")).rejects.toMatchObject({ status: 401 });
  await expect(ask(api, { system: "x".repeat(800) })).rejects.toThrow("prompt is too long: 201");
  expect(await ask(api, { max_tokens: 50 })).toMatchObject({
    stop_reason: "max_tokens",
    usage: { output_tokens: 50 },
  });
});
