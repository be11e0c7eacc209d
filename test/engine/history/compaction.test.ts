import { expect, test } from "vitest";
import { drain, engineOn, tool } from "../../support/engine.js";
import { call, calls, fakeApi, httpError, say } from "../../support/fake-api.js";
import { asksForSummary, blocksOf, textsOf } from "../../support/requests.js";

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

const attached = (text) => ({ text: TASK, data: [{ type: "text", text }] });
const codes = (run) => run.of("warning").map(({ code }) => code);
const resultsOf = (body) => blocksOf(body, "tool_result").map(({ content }) => content);
const REFUSED = say("No.", { stop_reason: "refusal" });

test.each([
  ["is always too long", TOO_LONG],
  ["is answered by a tool call", call("Big")],
  ["is refused", REFUSED],
  ["gets only thinking", say("", { content: [], stop_reason: "max_tokens" })],
  ["gets half a text", say("HALF", { stop_reason: "max_tokens" })],
])("where the summary request %s, only results are cut, with a warning", async (_, bad) => {
  let asked = 0;
  const api = await fakeApi(working(20, () => (asked++ === 0 ? say("FIRST") : bad)));
  const run = await drain(await engineOn(api, { tools: [big], contextWindow: 20_000 }), TASK);
  expect(run.ending.reason).toBe("completed");
  expect(codes(run)).toContain("history_cut");
  expect(textsOf(api.requests.at(-1)).slice(0, 2)).toEqual([TASK, expect.stringMatching(/FIRST$/)]);
});

test.each([
  ["stays", 100, "completed"],
  ["that leaves no room ends the run", 11_500, "refusal"],
])("with no summary, an attachment %s", async (_, words, reason) => {
  const text = "word ".repeat(words);
  const api = await fakeApi(working(12, () => REFUSED));
  const engine = await engineOn(api, { tools: [big], contextWindow: 20_000 });
  expect((await drain(engine, attached(text))).ending.reason).toBe(reason);
  expect(engine.getMessages()[0].content[0].text).toBe(text);
});

test.each([
  ["a tool call", call("Big")],
  ["a cut text", say("HALF", { stop_reason: "max_tokens" })],
  ["a refusal", REFUSED],
])("after %s, the summary is asked for again", async (_, bad) => {
  const api = await fakeApi([say("One."), bad, say("WHOLE")]);
  const engine = await engineOn(api, { tools: [big], fallbackModel: "claude-opus-5-6" });
  await drain(engine);
  await engine.compact();
  expect(JSON.stringify(engine.getMessages())).toContain("WHOLE");
});

test("a compaction by hand that gets no summary changes nothing", async () => {
  const engine = await engineOn(await fakeApi([say("One."), REFUSED]));
  await drain(engine);
  const before = engine.getMessages();
  expect(await engine.compact()).toMatchObject({ reason: "refusal" });
  expect(engine.getMessages()).toEqual(before);
});

/** A few single calls, then one turn of many. */
async function batchAfter(singles, count, options) {
  const steps = [...Array(singles).fill(call("Big")), calls(...Array(count).fill(["Big"]))];
  const next = (body) => (asksForSummary(body) ? say("SUMMARY") : (steps.shift() ?? say("Done.")));
  const api = await fakeApi(next, { contextWindow: 20_000, ...options });
  const engine = await engineOn(api, { tools: [big], contextWindow: 20_000 });
  return { api, run: await drain(engine, attached("ATTACHED")) };
}

test("a large last turn stays whole", async () => {
  const { api, run } = await batchAfter(5, 5);
  expect([run.of("compaction").length, codes(run), api.overflows]).toEqual([1, [], 0]);
  expect(resultsOf(api.requests.at(-1))).toEqual(Array(5).fill("lorem ipsum ".repeat(700)));
  expect(textsOf(api.requests.find(asksForSummary))).toContain("ATTACHED");
});

test.each([true, false])("a turn past the window is cut (counts: %s)", async (canCount) => {
  const { api, run } = await batchAfter(0, 16, { canCount });
  expect([run.text, codes(run), api.overflows]).toEqual(["Done.", ["history_cut"], 0]);
  expect(resultsOf(api.requests.at(-1))).toHaveLength(16);
});

test.each([
  [40_000, 20_000, true, "context"],
  [40_000, 20_000, false, "context"],
  [15_000, 20_000, true, "completed"],
  [15_000, 20_000, false, "completed"],
  [200_000, undefined, true, "completed"],
])(
  "%i words in a window of %s (counts: %s): %s",
  async (words, contextWindow, canCount, reason) => {
    const api = await fakeApi(() => say("Done."), { canCount });
    const engine = await engineOn(api, { contextWindow });
    expect((await drain(engine, attached("word ".repeat(words)))).ending.reason).toBe(reason);
    expect(api.requests).toHaveLength(reason === "context" ? 0 : 1);
  },
);

test.each([
  ["stays whole", "SKILL-BODY", "SKILL-BODY"],
  ["is named if it is too long", "step ".repeat(4000), "Load or read it again"],
])("through many compactions, a loaded skill %s", async (_, body, expected) => {
  const work = working(25);
  const api = await fakeApi((it, index) => (index ? work(it) : call("Skill", { name: "s" })));
  const tools = [big, tool("Skill", () => body)];
  const run = await drain(await engineOn(api, { tools, contextWindow: 20_000 }));
  expect(run.of("compaction").length).toBeGreaterThan(1);
  const given = textsOf(api.requests.at(-1)).filter((text) => text.includes('{"name":"s"}'));
  expect(given).toEqual([expect.stringContaining(expected)]);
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
