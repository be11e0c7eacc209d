import { expect, test } from "vitest";
import { drain, engineOn, tool } from "../../support/engine.js";
import { call, fakeApi, httpError, say } from "../../support/fake-api.js";
import { asksForSummary, textsOf } from "../../support/requests.js";

const TASK = "Rename `föö` everywhere,\n  and keep this line as it is.";
const big = tool("Big", () => "lorem ipsum ".repeat(700), { readOnly: true });
const TOO_LONG = httpError(400, { message: "prompt is too long: 9 tokens > 8 maximum" });

/** Calls the tool so many times, then answers. */
function working(rounds, summary = () => say("SUMMARY")) {
  let made = 0;
  return (body) => {
    if (asksForSummary(body)) return summary();
    return made++ < rounds ? call("Big", { made }) : say("Done.");
  };
}

test("one long turn is compacted many times, ahead of the window, and keeps its instructions", async () => {
  const api = await fakeApi(working(40), { contextWindow: 20_000 });
  const engine = await engineOn(api, { tools: [big], contextWindow: 20_000 });
  engine.steer("Mind the tests too.");
  const run = await drain(engine, TASK);
  expect(run).toMatchObject({ ending: { reason: "completed" }, turns: 41 });
  expect(api.overflows).toBe(0);
  expect(run.of("compaction").length).toBeGreaterThan(3);
  for (const event of run.of("compaction")) {
    expect(event.trigger).toBe("auto");
    expect(event.tokens_after).toBeLessThan(event.tokens_before / 2);
  }
  for (const body of api.requests)
    expect(textsOf(body).slice(0, 2)).toEqual([TASK, "Mind the tests too."]);
  expect(textsOf(api.requests.at(-1))[2]).toContain("SUMMARY");
});

test("the summary request is the unchanged prompt and one more block, read from the cache", async () => {
  const api = await fakeApi(working(10));
  await drain(await engineOn(api, { tools: [big], contextWindow: 20_000 }));
  const index = api.requests.findIndex(asksForSummary);
  const [before, summary] = api.requests.slice(index - 1);
  expect(summary.tools).toEqual(before.tools);
  expect(summary.messages.slice(0, before.messages.length)).toEqual(before.messages);
  expect(api.billed[index].cache_read_tokens).toBeGreaterThan(10_000);
});

test("an overflow, also of the summary request, is trimmed until it fits", async () => {
  const api = await fakeApi(working(25), { contextWindow: 15_000 });
  const run = await drain(await engineOn(api, { tools: [big] }), TASK);
  expect(run.ending.reason).toBe("completed");
  expect(api.overflows).toBeGreaterThan(1);
  expect(run.of("compaction")[0].trigger).toBe("overflow");
  expect(textsOf(api.requests.at(-1))).toEqual([TASK, expect.stringContaining("SUMMARY")]);
});

test.each([
  ["is always too long", () => TOO_LONG],
  ["is answered by a tool call", () => call("Big")],
  ["is refused", () => say("No.", { stop_reason: "refusal" })],
])("where the summary request %s, the run goes on with a trimmed history", async (_, summary) => {
  const api = await fakeApi(working(12, summary));
  const run = await drain(await engineOn(api, { tools: [big], contextWindow: 20_000 }), TASK);
  expect(run.ending.reason).toBe("completed");
  expect(run.of("tool_result")).toHaveLength(12);
  expect(textsOf(api.requests.at(-1))).toEqual([TASK, expect.stringContaining("were dropped")]);
});

test("a prompt that stays too long ends the run after a bounded number of tries", async () => {
  const api = await fakeApi((_, index) => (index === 0 ? call("Big") : TOO_LONG));
  expect((await drain(await engineOn(api, { tools: [big] }))).ending.reason).toBe("context");
  expect(api.requests.length).toBeLessThan(20);
});

test("a first request that is too long ends at once: nothing of it is cut silently", async () => {
  const api = await fakeApi(() => TOO_LONG);
  expect((await drain(await engineOn(api))).ending.reason).toBe("context");
  expect(api.requests).toHaveLength(1);
});

test("a history with more large images than the API takes is compacted", async () => {
  // The header of a PNG that is 2,560 pixels wide.
  const data = Buffer.from("89504e470d0a1a0a0000000d4948445200000a00000005a00806000000", "hex");
  const source = { type: "base64", media_type: "image/png", data: data.toString("base64") };
  const shoot = tool("Shoot", () => ({ text: "Taken.", images: [{ type: "image", source }] }));
  let shots = 0;
  const next = () => (shots++ < 25 ? call("Shoot") : say("Done."));
  const api = await fakeApi((body) => (asksForSummary(body) ? say("SUMMARY") : next()), {
    expectRejected: true,
  });
  const run = await drain(await engineOn(api, { tools: [shoot] }));
  expect(run.ending.reason).toBe("completed");
  expect(run.of("compaction")).toMatchObject([{ trigger: "overflow" }]);
});
