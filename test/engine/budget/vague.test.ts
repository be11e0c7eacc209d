import { expect, test } from "vitest";
import { CostTracker } from "../../../src/engine/budget/cost-tracker.js";
import { TokenBudget } from "../../../src/engine/budget/token-budget.js";
import { drain, engineOn, quickClock, tool } from "../../support/engine.js";
import {
  call,
  drop,
  errorEvent,
  fakeApi,
  hang,
  httpError,
  reply,
  say,
  stall,
  tokensBilled,
} from "../../support/fake-api.js";

const look = tool("Look", () => "word ".repeat(1000), { readOnly: true });
const codes = (run) => run.of("warning").map(({ code }) => code);

test.each(["zero", "low", "none"])(
  "with %s for counts, the cap holds on an estimate",
  async (counts) => {
    const api = await fakeApi(() => call("Look", { at: "x".repeat(900) }, { counts }));
    const budget = new TokenBudget(30_000);
    const run = await drain(await engineOn(api, { tools: [look], budget }));
    expect(run.ending.reason).toBe("max_total_tokens");
    expect(tokensBilled(api)).toBeLessThanOrEqual(budget.spent);
    expect(tokensBilled(api)).toBeGreaterThan(15_000);
    expect(budget.spent).toBeLessThanOrEqual(30_000);
    expect(codes(run).filter((code) => code === "usage_estimated")).toHaveLength(1);
  },
);

test("an estimate stays under the cap where the service counts prompts but not replies", async () => {
  const tools = [tool("Look", () => "word ".repeat(5400), { readOnly: true })];
  for (let cap = 27_000; cap <= 31_000; cap += 1000) {
    const api = await fakeApi(() => call("Look", {}, { counts: "zero" }));
    const budget = new TokenBudget(cap);
    await drain(await engineOn(api, { tools, budget }));
    expect(budget.spent).toBeLessThanOrEqual(cap);
    expect(budget.spent).toBeGreaterThanOrEqual(tokensBilled(api));
  }
});

test("a service that counts only some replies is estimated for the others", async () => {
  const api = await fakeApi([call("Look"), call("Look", {}, { counts: "zero" }), say("Done.")]);
  const run = await drain(await engineOn(api, { tools: [look] }));
  const prompts = run
    .of("assistant")
    .map(({ usage: u }) => u.input_tokens + u.cache_write_tokens + u.cache_read_tokens);
  expect(prompts[1]).toBeGreaterThan(1250);
  expect(run.of("assistant")[2].usage.output_tokens).toBe(api.billed[2].output_tokens);
});

const THINKING = reply({ content: [{ type: "thinking", thinking: "" }] });

test.each([
  ["stall in hidden thinking", stall(THINKING)],
  ["are dropped in it", drop(THINKING)],
  ["are dropped before any block", drop(say("", { content: [], thinking: false }))],
  ["fail in it", errorEvent(THINKING, "api_error")],
  ["are never answered", hang()],
  ["time out in a gateway", httpError(504)],
])("calls that %s count at their worst against the cap", async (_, step) => {
  const api = await fakeApi(() => step);
  const cost = new CostTracker(0.4);
  const run = await drain(await engineOn(api, { cost, clock: quickClock, idleTimeoutMs: 300 }));
  expect(run.ending.reason).toBe("max_cost");
  expect(run.ending.message).toContain("broken calls may have taken");
  const couldBill = api.requests.reduce((sum, body) => sum + body.max_tokens * 10e-6, 0);
  expect(couldBill).toBeLessThanOrEqual(0.4);
  expect(cost.totalUsd).toBeLessThan(0.01);
  expect(codes(run)).toContain("usage_unknown");
});

test("overloads in the first seconds of thinking do not use up a small cap", async () => {
  const api = await fakeApi([errorEvent(THINKING), errorEvent(THINKING), say("Done.")]);
  const cost = new CostTracker(0.4);
  const run = await drain(await engineOn(api, { cost, clock: quickClock }));
  expect([run.text, cost.inDoubt > 0]).toEqual(["Done.", true]);
});

test("a refused request, or a break in plain text, puts nothing in doubt", async () => {
  const api = await fakeApi([
    httpError(529),
    drop(say("Half.", { thinking: false })),
    say("Done."),
  ]);
  const cost = new CostTracker(0.4);
  const run = await drain(await engineOn(api, { cost, clock: quickClock }));
  expect([run.text, cost.inDoubt, codes(run)]).toEqual(["Done.", 0, []]);
});
