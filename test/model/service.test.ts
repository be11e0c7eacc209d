import { expect, test } from "vitest";
import { CostTracker } from "../../src/engine/budget/cost-tracker.js";
import { createModel } from "../../src/model/anthropic.js";
import { requestBody } from "../../src/model/request.js";
import { drain, engineOn, tool } from "../support/engine.js";
import { call, fakeApi, httpError, say } from "../support/fake-api.js";
import { modelOn, request, user } from "./harness.js";

test("ANTHROPIC_WORKSPACE_ID is sent, and named when the API asks for it", async () => {
  const sent = [];
  const credential = (headers) => sent.push(headers["anthropic-workspace-id"]);
  const env = { ANTHROPIC_WORKSPACE_ID: "wrkspc_01" };
  await (await modelOn([say("Hi")], { env }, { dialect: { credential } })).ask();
  expect(sent).toEqual(["wrkspc_01"]);
  const refusal = httpError(400, { message: "anthropic-workspace-id is required for this key" });
  const { message } = await (await modelOn([refusal])).fault();
  expect(message).toContain("Set ANTHROPIC_WORKSPACE_ID");
});

test("a retired model that is not found is named as that", async () => {
  const { message } = await (await modelOn([httpError(404)])).fault({ model: "claude-sonnet-4-5" });
  expect(message).toContain("claude-sonnet-4-5 is retired. Move to claude-sonnet-5-6.");
});

test.each([
  ["bedrock", 9, [2]],
  ["bedrock", 10, [0, 2]],
  ["bedrock", 12, [0, 2]],
  ["anthropic", 9, []],
  ["anthropic", 12, [0]],
])("on %s, a turn of %i calls has cache markers on the messages %j", (provider, count, marked) => {
  const blocks = (block) => Array.from({ length: count }, (_, at) => block(`call_${at}`));
  const messages = [
    user("Hi"),
    {
      role: "assistant",
      content: blocks((id) => ({ type: "tool_use", id, name: "A", input: {} })),
    },
    { role: "user", content: blocks((id) => ({ type: "tool_result", tool_use_id: id })) },
  ];
  const body = JSON.parse(requestBody(request({ messages }), provider));
  const places = body.messages.flatMap(({ content }, at) =>
    content.at(-1).cache_control ? at : [],
  );
  expect(places).toEqual(marked);
});

test.each([
  ["claude-opus-5-6-20261221", {}, 0.24],
  ["claude-haiku-4-5", {}, 0.12],
  ["other", {}, null],
  ["other", { models: { other: "claude-opus-5-6" } }, 0.24],
  ["other", { models: { "claude-sonnet-5-6": "claude-sonnet-5-6" } }, 0.12],
])("replies that name %s, with %j, cost %s", async (name, policy, usd) => {
  const reply = { model: name, usage: { input_tokens: 10_000, output_tokens: 4000 } };
  const api = await fakeApi([call("Test", {}, reply), say("Done.", reply)]);
  const env = { ANTHROPIC_API_KEY: "fake-key", ANTHROPIC_BASE_URL: api.url };
  const model = await createModel({ env, ...policy });
  const cost = new CostTracker(5);
  const run = await drain(await engineOn(api, { model, cost, tools: [tool("Test", () => "ok")] }));
  expect([run.text, cost.totalUsd]).toEqual(["Done.", usd]);
  expect(cost.spent).toBeCloseTo(usd ?? 0.9);
});
