import { expect, test } from "vitest";
import { drain, engineOn, quickClock, tool } from "../support/engine.js";
import { call, fakeApi, httpError, reply, say } from "../support/fake-api.js";
import { asksForSummary, blocksOf, lastText, textsOf } from "../support/requests.js";

const look = tool("Look", () => "seen", { readOnly: true });
const use = (fields) => ({ type: "tool_use", name: "Look", ...fields });
const codes = (run) => run.of("warning").map(({ code }) => code);
const models = (api) => api.requests.map(({ model }) => model.split("-")[1]);

test.each(["end_turn", "stop_sequence"])(
  "a whole call that ends as %s runs",
  async (stop_reason) => {
    const api = await fakeApi([call("Look", { a: 1 }, { stop_reason }), say("Done.")]);
    const run = await drain(await engineOn(api, { tools: [look] }));
    expect(run.of("tool_result")).toMatchObject([{ is_error: false, content: "seen" }]);
  },
);

test.each(['{"path": "a', "[1]", "path=a"])(
  "the input %s gets an error, and its neighbour runs",
  async (json) => {
    const api = await fakeApi([
      reply({ content: [use({ json }), use({ input: {} })] }),
      say("Done."),
    ]);
    const run = await drain(await engineOn(api, { tools: [look] }));
    expect(run.of("tool_result")).toMatchObject([
      { is_error: true, content: expect.stringContaining(json) },
      { is_error: false },
    ]);
    expect([run.text, run.of("retry")]).toEqual(["Done.", []]);
  },
);

test("a model that never writes valid JSON is stuck", async () => {
  const api = await fakeApi(() => reply({ content: [use({ json: "{" })] }));
  expect((await drain(await engineOn(api, { tools: [look] }))).ending.reason).toBe("stuck");
});

test("calls with one id, or none, each get their own", async () => {
  const content = ["call_0", "call_0", ""].map((id) => use({ id, input: {} }));
  const api = await fakeApi([reply({ content }), reply({ content }), say("Done.")]);
  const run = await drain(await engineOn(api, { tools: [look] }));
  expect(new Set(run.of("tool_result").map(({ id }) => id)).size).toBe(6);
});

const png =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const image = { type: "image", source: { type: "base64", media_type: "image/png", data: png } };
const shoot = tool("Shoot", () => ({ text: "Taken.", images: [image] }));
const imagesIn = (body) => JSON.stringify(body).split(png).length - 1;

test.each([
  [{ code: "media_processing_failed", paths: ["messages.2.content.0.content.1"] }, 1],
  [{ code: "image_dimensions_too_large", paths: ["messages.0.content.0"] }, 1],
  [{ code: "media_processing_failed", paths: ["messages.9.content.0"] }, 0],
  [{ message: "local is not a multimodal model" }, 0],
])("after %j, %i of two images stays, and the run goes on", async (fields, left) => {
  const api = await fakeApi([call("Shoot"), httpError(400, fields), say("Done.")]);
  const run = await drain(await engineOn(api, { tools: [shoot] }), {
    data: [image],
    text: "Look.",
  });
  expect(api.requests.map(imagesIn)).toEqual([1, 2, left]);
  expect(JSON.stringify(api.requests[2])).toContain("An image was removed");
  expect([run.text, codes(run)]).toEqual(["Done.", ["image_dropped"]]);
});

test("with no image left to drop, the fault ends the run", async () => {
  const api = await fakeApi(() => httpError(400, { code: "media_processing_failed" }));
  const run = await drain(await engineOn(api), { data: [image], text: "Look." });
  expect([run.ending.reason, api.requests.length]).toEqual(["bad_request", 2]);
});

test.each([
  "max_tokens is too large: 32000. This model supports at most 8192 completion tokens.",
  "This model's maximum context length is 9000 tokens. However, you requested 32100 tokens (100 in the messages, 32000 in the completion).",
])("a small model is asked for shorter replies: %s", async (message) => {
  const steps = [call("Look"), say("Done.")];
  const api = await fakeApi((body) =>
    body.max_tokens > 8192 ? httpError(400, { message }) : steps.shift(),
  );
  const run = await drain(await engineOn(api, { tools: [look] }));
  expect(api.requests.map((body) => body.max_tokens)).toEqual([32_000, 16_000, 8000, 8000]);
  expect([run.text, run.of("compaction")]).toEqual(["Done.", []]);
});

test.each([
  ["high", 32_000],
  ["xhigh", 64_000],
  ["max", 64_000],
])("effort %s has room for %i tokens", async (effort, room) => {
  const api = await fakeApi([say("Done.")]);
  await drain(await engineOn(api, { getEffort: () => effort }));
  expect(api.requests[0].max_tokens).toBe(room);
});

/** Thinks for 12,000 tokens before it answers. */
const pondering = (text) => (body) =>
  body.max_tokens < 12_000 ? reply({ stop_reason: "max_tokens" }) : say(text);

test("a summary or a side answer that is all thinking is asked for again, with room", async () => {
  const [summary, aside] = [pondering("SUMMARY"), pondering("Aside.")];
  const api = await fakeApi([say("One."), summary, summary, aside, aside]);
  const engine = await engineOn(api);
  await drain(engine);
  const events = [];
  await engine.compact(undefined, {
    signal: new AbortController().signal,
    emit: (event) => events.push(event),
  });
  expect(await engine.ask("Why?")).toBe("Aside.");
  expect(textsOf(api.requests.at(-1)).join()).toContain("SUMMARY");
  expect(events).toMatchObject([
    {
      model: "claude-sonnet-5-6",
      usage: { output_tokens: api.billed[1].output_tokens + api.billed[2].output_tokens },
    },
  ]);
});

const FALLBACK = {
  tools: [look],
  fallbackModel: "claude-opus-5-6",
  maxRetries: 1,
  clock: quickClock,
};

test.each([
  ["stays overloaded", [httpError(529), httpError(529)]],
  ["stays rate-limited", [httpError(429), httpError(429)]],
  ["is not found", [httpError(404)]],
  [
    "is unknown to a gateway",
    [httpError(400, { message: "Invalid model name passed in model=x" })],
  ],
  ["refuses", [say("No.", { stop_reason: "refusal" })]],
])("the fallback takes over for good from a model that %s", async (_, faults) => {
  const api = await fakeApi([call("Look"), ...faults, call("Look"), say("Done.")]);
  const run = await drain(await engineOn(api, FALLBACK));
  expect(models(api)).toEqual(["sonnet", ...faults.map(() => "sonnet"), "opus", "opus"]);
  expect([run.text, codes(run), run.of("assistant").at(-1).model]).toEqual([
    "Done.",
    ["fallback"],
    "claude-opus-5-6",
  ]);
  expect(blocksOf(api.requests.at(-1), "tool_result")).toHaveLength(2);
});

test.each([
  ["auth", httpError(401), ["sonnet"]],
  ["rate_limit", httpError(429), ["sonnet", "sonnet", "opus", "opus"]],
  ["overloaded", httpError(529), ["sonnet", "sonnet", "opus", "opus"]],
  ["refusal", say("No.", { stop_reason: "refusal" }), ["sonnet", "opus"]],
])("%s from every model ends the run", async (reason, step, asked) => {
  const api = await fakeApi(() => step);
  expect((await drain(await engineOn(api, FALLBACK))).ending.reason).toBe(reason);
  expect(models(api)).toEqual(asked);
});

test("the fallback also writes the summary that the first model cannot", async () => {
  const api = await fakeApi([say("One."), httpError(404), say("SUMMARY")]);
  const engine = await engineOn(api, FALLBACK);
  await drain(engine);
  expect(await engine.compact()).toBeUndefined();
  expect([models(api).at(-1), asksForSummary(api.requests.at(-1))]).toEqual(["opus", true]);
});

test.each([
  [10, 2],
  [3, 1],
])("with %i turns, a check's advice leads to %i", async (maxRounds, turns) => {
  const api = await fakeApi(() => say("Done."));
  const check = {
    name: "c",
    repairs: { left: 1 },
    check: () => ({ passed: true, detail: "" }),
    advise: async () => "Remove the binary.",
  };
  const run = await drain(await engineOn(api, { stopChecks: [check], maxRounds }));
  expect(run).toMatchObject({ ending: { reason: "completed" }, turns });
  expect(lastText(api.requests.at(-1)) === "Remove the binary.").toBe(turns === 2);
});
