import { expect, test } from "vitest";
import { CostTracker } from "../../../src/engine/budget/cost-tracker.js";
import { TokenBudget } from "../../../src/engine/budget/token-budget.js";
import { modelInfo } from "../../../src/model/catalogue.js";
import { drain, engineOn, quickClock, tool } from "../../support/engine.js";
import { call, drop, fakeApi, say } from "../../support/fake-api.js";

const look = tool("Look", () => "seen", { readOnly: true });
const costly = () => call("Look", {}, { usage: { output_tokens: 9000 } });
const usage = (input, output, read, write) => ({
  input_tokens: input,
  output_tokens: output,
  cache_read_tokens: read,
  cache_write_tokens: write,
});

test("a run uses most of its cost cap, and never more", async () => {
  const api = await fakeApi(costly);
  const cost = new CostTracker(0.2);
  const run = await drain(await engineOn(api, { tools: [look], cost }));
  expect(run.ending.reason).toBe("max_cost");
  expect(cost.totalUsd).toBeLessThanOrEqual(0.2);
  expect(cost.totalUsd).toBeGreaterThan(0.17);
  expect(api.requests.findLast((body) => body.tools).max_tokens).toBeLessThan(9000);
});

test("the same holds for the token cap", async () => {
  const api = await fakeApi(costly);
  const budget = new TokenBudget(100_000);
  const run = await drain(await engineOn(api, { tools: [look], budget }));
  expect(run.ending.reason).toBe("max_total_tokens");
  expect(budget.spent).toBeLessThanOrEqual(100_000);
  expect(budget.spent).toBeGreaterThan(85_000);
});

test("a call whose prompt alone could pass the cap is not made", async () => {
  const api = await fakeApi([]);
  const run = await drain(await engineOn(api, { cost: new CostTracker(0.01) }), "x".repeat(50_000));
  expect(run.ending.reason).toBe("max_cost");
  expect(api.requests).toEqual([]);
});

test("engines that share a cap hold it together", async () => {
  const api = await fakeApi(() => ({ ...costly(), delayMs: 10 }));
  const cost = new CostTracker(0.5);
  const engines = await Promise.all([1, 2, 3, 4].map(() => engineOn(api, { tools: [look], cost })));
  const runs = await Promise.all(engines.map((engine) => drain(engine)));
  expect(runs.map((run) => run.ending.reason)).toEqual(Array(4).fill("max_cost"));
  expect(cost.totalUsd).toBeLessThanOrEqual(0.5);
  expect(cost.totalUsd).toBeGreaterThan(0.45);
});

test("a broken stream is charged", async () => {
  const api = await fakeApi([drop(say("word ".repeat(4000))), say("Done.")]);
  const cost = new CostTracker();
  const run = await drain(await engineOn(api, { cost, clock: quickClock }));
  expect(cost.totalUsd - run.of("assistant")[0].cost_usd).toBeGreaterThan(0.02);
});

test("a cap refuses a model that has no price", async () => {
  const api = await fakeApi([]);
  const engine = await engineOn(api, { cost: new CostTracker(1), getModel: () => "mystery" });
  expect((await drain(engine)).ending.message).toContain("prices");
});

test("each kind of token has its price, and an unknown one makes the total null", () => {
  const cost = new CostTracker();
  const sonnet = modelInfo("claude-sonnet-5-6").price;
  const million = { usage: usage(1e6, 1e6, 1e6, 2e6), cacheWrite1hTokens: 1e6 };
  expect(cost.record("sonnet", million, sonnet)).toBe(2 + 10 + 0.1 + 2.5 + 4);
  expect(cost.record("sonnet", { usage: usage(1e6, 0, 0, 0), priceFactor: 1.1 }, sonnet)).toBe(2.2);
  const haiku = modelInfo("claude-haiku-5-5").price;
  expect(cost.record("haiku", { usage: usage(100_000, 0, 0, 0) }, haiku)).toBe(0.01);
  expect(cost.record("haiku", { usage: usage(200_000, 0, 0, 0) }, haiku)).toBe(0.1);
  expect(cost.totalUsd).toBe(20.91);
  expect(cost.record("mystery", million, null)).toBeNull();
  expect(cost.totalUsd).toBeNull();
});

test("the model keeps its id, and so its price, though the id looks like a secret", async () => {
  const api = await fakeApi([say("Done.")]);
  const mask = (text) => text.replaceAll("claude-sonnet-5-6", "***");
  const run = await drain(await engineOn(api, { mask, cost: new CostTracker(1) }));
  expect(run.of("assistant")[0].cost_usd).toBeGreaterThan(0);
});

test("a cap that is no number is refused, and so is a spend that would void one", async () => {
  expect(() => new CostTracker(Number.NaN)).toThrow("The cap is NaN");
  expect(() => new TokenBudget("many")).toThrow("of type string");
  await expect(engineOn(await fakeApi([]), { maxRounds: Number.NaN })).rejects.toThrow("maxRounds");
  const charge = { usage: usage(1, 1, 0, 0) };
  expect(() => new CostTracker(1).record("m", charge, { input: 3, output: 15 })).toThrow("price");
});
