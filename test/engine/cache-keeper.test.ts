import { expect, test } from "vitest";
import { CostTracker } from "../../src/engine/budget/cost-tracker.js";
import { createModel } from "../../src/model/anthropic.js";
import { API_KEY } from "../support/agent.js";
import { drain, engineOn, tool } from "../support/engine.js";
import { call, fakeApi, hang, httpError, say } from "../support/fake-api.js";

const MINUTE = 60_000;

/** Runs a job whose commands take these minutes, on a clock that moves only while they run. */
async function job(minutes, { cacheTtl = "auto", model = "claude-sonnet-5-6", ...more } = {}) {
  const { cap = null, checkMinutes = 0, refresh, reply = {} } = more;
  const timers = new Set();
  let now = 0;
  const clock = {
    now: () => now,
    after(ms, due) {
      const timer = { at: now + ms, due };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  const script = [...minutes.map((length) => call("Test", { length }, reply)), say("Done.")];
  const api = await fakeApi(script, { now: clock.now });
  const real = await createModel({
    env: { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url },
  });
  const failing = refresh && (await fakeApi(() => refresh));
  const other =
    failing &&
    (await createModel({ env: { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: failing.url } }));
  let calling;
  const send = (request, options) => {
    const fails = other && request.purpose === "refresh";
    calling = fails
      ? other.call({ ...request, maxTokens: 2 }, options)
      : real.call(request, options);
    return calling;
  };
  async function pass(length) {
    const end = now + length * MINUTE;
    for (;;) {
      await new Promise(setImmediate);
      await calling.catch(() => {});
      await new Promise(setImmediate);
      const [next] = [...timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      timers.delete(next);
      now = next.at;
      next.due();
    }
    now = end;
  }
  const cost = new CostTracker(cap);
  const check = () => pass(checkMinutes).then(() => ({ passed: true, detail: "" }));
  const engine = await engineOn(api, {
    model: { ...real, call: send },
    getModel: () => model,
    tools: [tool("Test", ({ length }) => pass(length).then(() => "word ".repeat(1000)))],
    stopChecks: [{ name: "slow", repairs: { left: 0 }, check }],
    ...{ toolTimeout: 120 * MINUTE, clock, cost, cacheTtl },
  });
  const run = await drain(engine, "Fix it. ".repeat(1500));
  return { ...run, api, failing, usd: cost.totalUsd };
}

const turns = (count, length) => Array.from({ length: count }, (_, turn) => length(turn));

test.each([
  ["no long command", turns(10, () => 1), {}],
  ["one long command early", turns(12, (turn) => (turn === 0 ? 8 : 0)), {}],
  ["one in ten long", turns(20, (turn) => (turn % 10 === 9 ? 7 : 0)), {}],
  ["only long commands", turns(16, () => 10), {}],
  ["only long commands, and dear reads", turns(12, () => 10), { model: "claude-opus-5" }],
  ["a long last check", turns(2, () => 0), { checkMinutes: 25 }],
])("with %s, auto costs at most 1.15 times the cheaper setting", async (_, minutes, options) => {
  const usd = {};
  for (const cacheTtl of ["5m", "1h", "auto"]) {
    const run = await job(minutes, { ...options, cacheTtl });
    expect(run.text).toBe("Done.");
    if (cacheTtl !== "auto") expect(run.api.refreshes).toBe(0);
    usd[cacheTtl] = run.usd;
  }
  expect(usd["5m"]).not.toBe(usd["1h"]);
  expect(usd.auto / Math.min(usd["5m"], usd["1h"])).toBeLessThanOrEqual(1.15);
});

test("each refresh is an event, is billed, and is no turn", async () => {
  const run = await job([10]);
  const paid = [...run.of("assistant"), ...run.of("cache_refresh")];
  expect([run.turns, run.of("cache_refresh").length, run.api.refreshes]).toEqual([2, 2, 2]);
  expect(paid.reduce((sum, event) => sum + event.cost_usd, 0)).toBeCloseTo(run.usd, 8);
  expect(run.api.billed.at(-1).cache_read_tokens).toBe(run.api.billed[0].cache_write_tokens);
});

test("a refresh that could pass the cap is not sent", async () => {
  const run = await job([10], { cap: 0.045, reply: { usage: { output_tokens: 3000 } } });
  expect([run.api.refreshes, run.ending.reason]).toEqual([0, "max_cost"]);
  expect(run.usd).toBeLessThanOrEqual(0.045);
});

test("a service that caches nothing is not refreshed", async () => {
  const run = await job([10], { reply: { usage: { input_tokens: 3000 } } });
  expect([run.text, run.api.refreshes]).toEqual(["Done.", 0]);
});

test("a refresh that fails is not tried again, and the run goes on", async () => {
  const run = await job([20], { refresh: httpError(529) });
  expect([run.text, run.failing.requests.length, run.of("retry")]).toEqual(["Done.", 1, []]);
});

test("the next turn does not wait for a refresh that gets no answer", async () => {
  const api = await fakeApi([call("Test", {}), say("Done.")]);
  const silent = await fakeApi([hang()]);
  const [real, other] = await Promise.all(
    [api, silent].map(({ url }) =>
      createModel({ env: { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: url } }),
    ),
  );
  const send = (request, options) =>
    request.purpose === "refresh"
      ? other.call({ ...request, maxTokens: 2 }, options)
      : real.call(request, options);
  // Waits of under five minutes pass at once, and the tool's own limit never does.
  const clock = {
    now: () => 0,
    after(ms, due) {
      const timer = setTimeout(due, ms < 5 * MINUTE ? 0 : ms);
      return () => clearTimeout(timer);
    },
  };
  const work = () =>
    expect
      .poll(() => silent.requests.length)
      .toBe(1)
      .then(() => "ok");
  const cost = new CostTracker(5);
  const engine = await engineOn(api, {
    ...{ model: { ...real, call: send }, tools: [tool("Test", work)] },
    ...{ clock, cost, cacheTtl: "auto" },
  });
  const run = await drain(engine, "Fix it. ".repeat(1500));
  expect([run.text, silent.requests.length, cost.inDoubt > 0]).toEqual(["Done.", 1, true]);
});
