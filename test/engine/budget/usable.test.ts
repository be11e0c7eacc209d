import { expect, test } from "vitest";
import { CostTracker } from "../../../src/engine/budget/cost-tracker.js";
import { TokenBudget } from "../../../src/engine/budget/token-budget.js";
import { drain, engineOn, tool } from "../../support/engine.js";
import { call, fakeApi, say, tokensBilled } from "../../support/fake-api.js";
import { asksForSummary, lastText } from "../../support/requests.js";

const reading = (bytes) => tool("Look", () => "word ".repeat(bytes / 5), { readOnly: true });
const report = tool("Report", () => "ok");

/** Works for ever, unless it heeds the notice. With no tools it can only answer. */
const endless = (output_tokens, heeds) => (body) => {
  if (!body.tools) return say("Closing words.");
  if (asksForSummary(body)) return say("SUMMARY");
  if (heeds && lastText(body).includes("Wrap up"))
    return say("Half is done.", { usage: { output_tokens: 800 } });
  return call("Look", {}, { usage: { output_tokens } });
};

const PACES = [
  [0.25, "claude-sonnet-5-6", 4000, 300],
  [0.25, "claude-sonnet-5-6", 28_000, 300],
  [0.25, "claude-sonnet-5-6", 500, 4000],
  [0.25, "claude-opus-5-6", 4000, 500],
  [1, "claude-sonnet-5-6", 28_000, 300],
  [1, "claude-opus-5", 12_000, 2000],
];

test.each(PACES)(
  "under $%d, %s reading %i bytes and writing %i tokens a turn is told in time",
  async (cap, model, bytes, output) => {
    const api = await fakeApi(endless(output, true));
    const cost = new CostTracker(cap);
    const options = { tools: [reading(bytes), report], cost, getModel: () => model };
    const run = await drain(await engineOn(api, options));
    expect(run).toMatchObject({ ending: { reason: "completed" }, text: "Half is done." });
    expect(run.of("user_message")[0].text).toContain("call Report with outcome fail");
    expect(cost.totalUsd).toBeGreaterThan(cap * 0.25);
    expect(cost.totalUsd).toBeLessThanOrEqual(cap);
  },
);

test.each([
  ...PACES.slice(0, 4),
  [0.25, "claude-sonnet-5-6", 500, 30_000],
  [0.25, "claude-fable-5", 4000, 300],
])(
  "under $%d, %s reading %i bytes and writing %i tokens a turn, deaf to the notice, still ends with a text",
  async (cap, model, bytes, output) => {
    const api = await fakeApi(endless(output, false));
    const cost = new CostTracker(cap);
    const run = await drain(
      await engineOn(api, { tools: [reading(bytes)], cost, getModel: () => model }),
    );
    expect(run).toMatchObject({ ending: { reason: "max_cost" }, text: "Closing words." });
    expect(lastText(api.requests.at(-1))).toContain("Do the task.");
    expect(run.of("turn_start").map(({ turn }) => turn)).toEqual(
      run.of("assistant").map(({ turn }) => turn),
    );
    expect(cost.totalUsd).toBeLessThanOrEqual(cap);
  },
);

test.each([
  [true, "Half is done."],
  [false, "Closing words."],
])("the token cap does the same, and leaves the history whole (heeds: %s)", async (heeds, text) => {
  const api = await fakeApi(endless(300, heeds));
  const engine = await engineOn(api, {
    tools: [reading(12_000)],
    budget: new TokenBudget(100_000),
  });
  const run = await drain(engine);
  expect(run.text).toBe(text);
  expect(run.of("user_message")[0].text).not.toContain("Report");
  expect(tokensBilled(api)).toBeLessThanOrEqual(100_000);
  expect(engine.getMessages().length).toBeGreaterThanOrEqual(2 * run.turns - 1);
});

/** 100,000 tokens, which cost $0.25 to write to the cache. */
const LARGE = { data: [{ type: "text", text: "word ".repeat(80_000) }], text: "Review this." };

test.each([
  [0.5, [say("Fine.")]],
  [0.7, [call("Look"), call("Look"), say("Fine.")]],
])("a large attachment is counted, and passes under $%d", async (cap, script) => {
  const api = await fakeApi(script);
  const cost = new CostTracker(cap);
  const run = await drain(await engineOn(api, { tools: [reading(100)], cost }), LARGE);
  expect(run.text).toBe("Fine.");
  expect(run.of("warning").length > 0).toBe(script.length === 1);
  expect(cost.totalUsd).toBeGreaterThan(0.25);
});

test.each([
  ["it is over the cap", 0.24, true],
  ["the service cannot count, and its bytes could pass the cap", 0.7, false],
])("a large attachment is not sent if %s", async (_, cap, canCount) => {
  const api = await fakeApi([], { canCount });
  const run = await drain(await engineOn(api, { cost: new CostTracker(cap) }), LARGE);
  expect(run).toMatchObject({ ending: { reason: "max_cost" }, text: null });
});

test("nothing is counted while the cap is far", async () => {
  const api = await fakeApi([say("Fine.")]);
  await drain(await engineOn(api, { cost: new CostTracker(5) }), LARGE);
  expect(api.received).toHaveLength(1);
});

test("a prompt that is cached for an hour is held at that price", async () => {
  const api = await fakeApi([], { canCount: false });
  const run = await drain(
    await engineOn(api, { cost: new CostTracker(1.5), cacheTtl: "1h" }),
    LARGE,
  );
  expect(run.ending.reason).toBe("max_cost");
});
