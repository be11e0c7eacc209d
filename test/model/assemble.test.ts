import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, raw, reply, say } from "../support/fake-api.js";
import { SHARED_DATA, testWithData } from "../support/needs.js";
import { modelOn } from "./harness.js";

const recording = (name) => readFileSync(join(SHARED_DATA, `recorded-streams/${name}.sse`), "utf8");
const replyTo = async (step, fields = {}) => (await modelOn([step])).ask(fields);
const types = ({ content }) => content.map((block) => block.type);

const streamOf = (...events) =>
  raw(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
const start = (usage = { input_tokens: 10, output_tokens: 1 }) => ({
  type: "message_start",
  message: { usage },
});
const open = (content_block, index = 0) => ({ type: "content_block_start", index, content_block });
const delta = (fields, index = 0) => ({ type: "content_block_delta", index, delta: fields });
const close = (index = 0) => ({ type: "content_block_stop", index });
const end = (stop_reason, usage = {}) => [
  { type: "message_delta", delta: { stop_reason }, usage },
  { type: "message_stop" },
];
const CALL = { type: "tool_use", id: "a", name: "Write", input: {} };
const json = (partial_json) => delta({ type: "input_json_delta", partial_json });

testWithData().each([
  ["text", ["text"], "end_turn", [20, 5, 0]],
  ["thinking", ["thinking", "text"], "end_turn", [43, 282, 0]],
  [
    "redacted-thinking",
    ["redacted_thinking", "redacted_thinking", "text"],
    "end_turn",
    [92, 189, 0],
  ],
  ["tool-use", ["text", "tool_use"], "tool_use", [397, 89, 0]],
  ["after-tool-use", ["text"], "end_turn", [509, 19, 0]],
  [
    "server-tool-then-tool-use",
    ["text", "server_tool_use", "tool_search_tool_result", "text", "tool_use"],
    "tool_use",
    [1591, 175, 0],
  ],
  ["usage-iterations", ["compaction", "text"], "end_turn", [281, 91, 55_096]],
])("the recorded stream %s is assembled and billed", async (name, blocks, stopReason, counts) => {
  const answer = await replyTo(raw(recording(name)));
  const [input_tokens, output_tokens, cache_read_tokens] = counts;
  expect(types(answer)).toEqual(blocks);
  expect(answer.stopReason).toBe(stopReason);
  expect(answer.usage).toEqual({
    input_tokens,
    output_tokens,
    cache_read_tokens,
    cache_write_tokens: 0,
  });
});

testWithData()("recorded thinking, calls and unknown blocks are whole", async () => {
  const joined = (name, field) =>
    [...recording(name).matchAll(/^data: (.*)/gm)]
      .map(([, data]) => JSON.parse(data).delta?.[field] ?? "")
      .join("");
  expect((await replyTo(raw(recording("thinking")))).content[0]).toEqual({
    type: "thinking",
    thinking: joined("thinking", "thinking"),
    signature: joined("thinking", "signature"),
  });
  expect((await replyTo(raw(recording("tool-use")))).content[1].input).toEqual(
    JSON.parse(joined("tool-use", "partial_json")),
  );
  expect(await replyTo(raw(recording("usage-iterations")))).toMatchObject({
    content: [{ content: joined("usage-iterations", "content") }, { type: "text" }],
    promptTokens: 181,
  });
});

test("text is passed on as it comes, and blank blocks are dropped", async () => {
  const content = ["", "你好 😀", " \n"].map((text) => ({ type: "text", text }));
  const { ask } = await modelOn([reply({ content })]);
  let heard = "";
  const answer = await ask(
    {},
    {
      onText: (text) => {
        heard += text;
      },
    },
  );
  expect(heard).toBe("你好 😀 \n");
  expect(answer.content.slice(1)).toEqual([content[1]]);
});

test("a call with no fragments has an empty input", async () => {
  expect((await replyTo(call("Glob"))).content[1].input).toEqual({});
});

test("a call whose start has no input takes it from the fragments", async () => {
  const { input: _, ...bare } = CALL;
  const step = streamOf(start(), open(bare), json('{"a":1}'), close(), ...end("tool_use"));
  expect((await replyTo(step)).content).toEqual([{ ...bare, input: { a: 1 } }]);
});

test.each([1, 2, 50])("a call cut at %i tokens is left out and counted", async (maxTokens) => {
  const step = call("Write", { content: "x".repeat(400) }, { usage: { output_tokens: 900 } });
  const answer = await replyTo(step, { maxTokens });
  expect(answer).toMatchObject({ stopReason: "max_tokens", cutCalls: 1 });
  expect(types(answer)).toEqual(["thinking"]);
});

test("thinking that was cut before its signature is dropped", async () => {
  const thinking = open({ type: "thinking", thinking: "", signature: "" });
  const answer = await replyTo(streamOf(start(), thinking, close(), ...end("max_tokens")));
  expect(answer.content).toEqual([]);
});

test("a call that never closes is no error when its schema could not be enforced", async () => {
  const step = streamOf(start(), open(CALL), json("{}"), ...end("schema_enforcement_failed"));
  expect(await replyTo(step)).toMatchObject({ content: [], cutCalls: 1 });
});

test("a refusal gives its category", async () => {
  const step = say("No", { stop_reason: "refusal", stop_details: { category: "cyber" } });
  expect(await replyTo(step)).toMatchObject({ stopReason: "refusal", stopDetail: "cyber" });
});

test("later counts replace earlier ones, and premiums are kept", async () => {
  const first = {
    input_tokens: 10,
    cache_creation_input_tokens: 30,
    cache_creation: { ephemeral_1h_input_tokens: 20 },
    inference_geo: "us",
    speed: "fast",
  };
  const [early] = end(null, { output_tokens: 5 });
  const step = streamOf(
    start(first),
    early,
    { type: "novelty" },
    ...end("end_turn", { input_tokens: null, output_tokens: 7 }),
  );
  expect(await replyTo(step)).toMatchObject({
    usage: { input_tokens: 10, output_tokens: 7, cache_write_tokens: 30 },
    cacheWrite1hTokens: 20,
    priceFactor: 2.2,
  });
});

test.each([
  ["began twice", [start(), open(CALL), json("{"), open(CALL), json("}"), ...end("tool_use")]],
  [
    "levels deep",
    [
      start(),
      open(CALL),
      json(`{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`),
      close(),
      ...end("tool_use"),
    ],
  ],
  ["made none", [start(), ...end("tool_use")]],
  ["has no name", [start(), open({ ...CALL, name: "" }), close(), ...end("tool_use")]],
  ["never began", [start(), json("{}")]],
  ["second message", [start(), start()]],
  ["no stop reason", [start(), { type: "message_stop" }]],
  ["before the reply was complete", [start(), end("end_turn")[0]]],
  ["not a count", [start(), ...end("end_turn", { output_tokens: "many" })]],
])("a stream is broken: %s", async (cause, events) => {
  const { fault } = await modelOn([streamOf(...events)]);
  expect(await fault()).toMatchObject({
    kind: "bad_response",
    retryable: true,
    message: expect.stringContaining(cause),
  });
});

test("Ollama's unsigned thinking is dropped, and its last count of zero erases none", async () => {
  const step = streamOf(
    start({ input_tokens: 900, output_tokens: 0 }),
    open({ type: "thinking", thinking: "" }),
    delta({ type: "thinking_delta", thinking: "Hm." }),
    close(),
    open({ type: "text", text: "Hi" }, 1),
    close(1),
    ...end("end_turn", { input_tokens: 0, output_tokens: 7 }),
  );
  const answer = await replyTo(step);
  expect([types(answer), answer.estimated]).toEqual([["text"], undefined]);
  expect(answer.usage).toMatchObject({ input_tokens: 900, output_tokens: 7 });
});

test("blocks that share an index, never close or get another's deltas make a whole reply", async () => {
  const step = streamOf(
    start(),
    open({ type: "text", text: "Hi" }),
    delta({ type: "thinking_delta", thinking: "Hm." }),
    delta({ type: "signature_delta", signature: "made-up" }),
    open({ type: "thinking", thinking: "" }),
    close(),
    open(CALL, 1),
    delta({ type: "input_json_delta", partial_json: '{"a":1}' }, 1),
    ...end("end_turn"),
  );
  expect((await replyTo(step)).content).toEqual([
    { type: "text", text: "Hi" },
    { ...CALL, input: { a: 1 } },
  ]);
});

test("a call that is sent twice counts once, and another with its index and id stays", async () => {
  const sent = (input) => [open(CALL), json(input), close()];
  const calls = ['{"a":1}', '{"a":1}', '{"a":2}'].flatMap(sent);
  const { content } = await replyTo(streamOf(start(), ...calls, ...end("tool_use")));
  expect(content.map(({ input }) => input)).toEqual([{ a: 1 }, { a: 2 }]);
});

test("half a call that never closes gets an error result, and never runs", async () => {
  const step = streamOf(start(), open(CALL), json('{"a":'), ...end("tool_use"));
  expect((await replyTo(step)).badInputs).toEqual({ a: '{"a":' });
});

test("OpenRouter's comments are skipped, and its counts come last", async () => {
  const counts = { input_tokens: 5, cache_creation_input_tokens: 30, output_tokens: 7 };
  const step = streamOf(
    start({ input_tokens: 0, cache_creation: null }),
    ...end("end_turn", counts),
  );
  const answer = await replyTo(raw(`: OPENROUTER PROCESSING\n\n${step.body}`), { cacheTtl: "1h" });
  expect(answer).toMatchObject({
    usage: { input_tokens: 5, output_tokens: 7 },
    cacheWrite1hTokens: 30,
  });
  expect(answer.estimated).toBeUndefined();
});

test("what follows a whole reply is ignored", async () => {
  const step = streamOf(start(), ...end("end_turn"));
  const answer = await replyTo(raw(`${step.body}event: done\ndata: [DONE]\n\n`));
  expect(answer.stopReason).toBe("end_turn");
});
