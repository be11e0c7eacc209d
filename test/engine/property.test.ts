import fc from "fast-check";
import { expect, test } from "vitest";
import { CostTracker } from "../../src/engine/budget/cost-tracker.js";
import { TokenBudget } from "../../src/engine/budget/token-budget.js";
import { run } from "../../src/run.js";
import { API_KEY } from "../support/agent.js";
import { drain, engineOn, quickClock, tool } from "../support/engine.js";
import { startFakeApi } from "../support/fake-api/server.js";
import * as steps from "../support/fake-api.js";
import { folder } from "../support/project.js";
import { share } from "../support/runs.js";

const { calls, say, reply, httpError } = steps;
const NOW = { headers: { "retry-after": "0" } };

const batchOf = (...pairs) =>
  fc.array(fc.constantFrom(...pairs), { minLength: 1, maxLength: 4 }).map((list) => calls(...list));

function scriptOf(batch, faults) {
  const whole = fc.oneof(
    { weight: 3, arbitrary: batch },
    { weight: 1, arbitrary: fc.constant(say("Done.")) },
  );
  const stopReason = fc.constantFrom(
    ...["max_tokens", "pause_turn", "end_turn", "tool_use", "refusal", "novel"],
    ...["schema_enforcement_failed", "model_context_window_exceeded"],
  );
  const output = fc.integer({ min: 1, max: 40_000 });
  const error = fc.constantFrom(
    httpError(429, NOW),
    httpError(529, NOW),
    httpError(401),
    httpError(400, { message: "prompt is too long: 9 tokens > 8 maximum" }),
    httpError(400, { message: "The block is bound to a different conversation" }),
    httpError(400, { code: "media_processing_failed" }),
    httpError(400, { message: "max_tokens is too large" }),
    httpError(404),
    reply({ content: [] }),
    reply({ content: [{ type: "tool_use", name: "Look", json: "{" }] }),
  );
  const step = fc.oneof(
    { weight: 8, arbitrary: whole },
    {
      weight: 2,
      arbitrary: fc.tuple(whole, output).map(([s, n]) => ({ ...s, usage: { output_tokens: n } })),
    },
    {
      weight: 2,
      arbitrary: fc.tuple(whole, stopReason).map(([s, stop_reason]) => ({ ...s, stop_reason })),
    },
    { weight: 2, arbitrary: error },
    {
      weight: 2,
      arbitrary: fc.tuple(whole, fc.constantFrom(...faults)).map(([s, fault]) => fault(s)),
    },
  );
  return fc.array(step, { minLength: 1, maxLength: 20, size: "max" });
}

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const limits = fc.record({
  maxCost: sometimes(fc.integer({ min: 1, max: 60 }).map((cents) => cents / 100)),
  maxTokens: sometimes(fc.integer({ min: 3000, max: 90_000 })),
  maxTurns: fc.integer({ min: 1, max: 30 }),
  window: sometimes(fc.integer({ min: 4000, max: 12_000 })),
  abortAt: sometimes(fc.integer({ min: 0, max: 60 })),
  steerAt: sometimes(fc.integer({ min: 0, max: 30 })),
});

function checkInvariants({ api, events, reason, spent, given }) {
  const of = (type) => events.filter((event) => event.type === type);
  expect(api.rejected).toEqual([]);
  expect(of("tool_result").map(({ id }) => id)).toEqual(of("tool_call").map(({ id }) => id));
  expect(of("assistant").length).toBeLessThanOrEqual(given.maxTurns);

  const billed = (price) => api.billed.reduce((sum, usage) => sum + price(usage), 0);
  const usd =
    billed(
      (u) =>
        u.input_tokens * 2 +
        u.output_tokens * 10 +
        u.cache_read_tokens * 0.1 +
        u.cache_write_tokens * 2.5,
    ) / 1e6;
  expect(Math.max(usd, spent)).toBeLessThanOrEqual(given.maxCost ?? Infinity);
  expect(steps.tokensBilled(api)).toBeLessThanOrEqual(given.maxTokens ?? Infinity);

  if (reason === "completed") {
    expect(of("assistant").at(-1)).toMatchObject({ stop_reason: "end_turn", text: "Done." });
  }
}

test("whatever the model, the network and the limits do, the engine keeps its contracts", async () => {
  const reasons = new Set();
  const tools = [
    tool("Look", () => "word ".repeat(1500), { readOnly: true }),
    tool("Change", () => "ok"),
    tool("Banned", () => "ran"),
    tool("Throws", () => Promise.reject(new Error("kaput"))),
  ];
  const batch = batchOf(["Look"], ["Look"], ["Change"], ["Banned"], ["Throws"], ["Invented"]);
  // What an overload may cost rests on the time that passed, which no seed fixes.
  const fails = (step) => steps.errorEvent(step, "api_error");
  const faults = [steps.drop, steps.closeEarly, fails, steps.garbage];
  const property = fc.asyncProperty(scriptOf(batch, faults), limits, async (script, given) => {
    const api = await startFakeApi((_, index) => script[index] ?? say("Done."));
    const stop = new AbortController();
    const cost = new CostTracker(given.maxCost ?? null);
    const engine = await engineOn(api, {
      tools,
      cost,
      budget: new TokenBudget(given.maxTokens ?? null),
      maxRounds: given.maxTurns,
      maxRetries: 2,
      fallbackModel: given.maxTurns % 2 ? "claude-sonnet-5-5" : undefined,
      maxDenials: 4,
      contextWindow: given.window,
      clock: quickClock,
      signal: stop.signal,
      canUseTool: (name) => ({ decision: name === "Banned" ? "deny" : "allow" }),
    });
    const events = [];
    const { ending } = await engine.run("Do the task.", (event) => {
      if (events.length === given.abortAt) stop.abort();
      if (events.length === given.steerAt) engine.steer("Also this.");
      events.push(event);
    });
    await api.close();
    reasons.add(ending.reason);
    checkInvariants({ api, events, reason: ending.reason, spent: cost.totalUsd, given });

    // Whatever the ending, the history that it leaves can be carried on.
    const next = await startFakeApi(() => say("Done."));
    const heir = await engineOn(next, { tools });
    heir.restore(engine.snapshot());
    expect((await drain(heir)).text).toBe("Done.");
    await next.close();
  });
  await fc.assert(property, { seed: 20261225, numRuns: share(400) });
  const expected = [
    "completed",
    "control",
    "max_cost",
    "max_total_tokens",
    "max_turns",
    "auth",
    "refusal",
  ];
  expect([...reasons]).toEqual(expect.arrayContaining(expected));
});

test("a whole run always ends with exactly one result", async () => {
  const project = folder({ "a.txt": "word ".repeat(1500) });
  const batch = batchOf(["Read", { file_path: "a.txt" }], ["Read", {}], ["Write"], ["Invented"]);
  const property = fc.asyncProperty(
    scriptOf(batch, [steps.drop]),
    limits,
    async (script, given) => {
      const api = await startFakeApi((_, index) => script[index] ?? say("Done."));
      const stop = new AbortController();
      const events = [];
      const result = await run({
        task: "Do the task.",
        cwd: project.dir,
        env: { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url },
        maxCost: given.maxCost,
        maxTotalTokens: given.maxTokens,
        maxTurns: given.maxTurns,
        maxRetries: 0,
        contextWindow: given.window,
        signal: stop.signal,
        onEvent: (event) => void (events.push(event) === given.abortAt && stop.abort()),
      });
      await api.close();
      expect(events.filter((event) => event.type === "result")).toEqual([result]);
      expect(events.at(-1)).toBe(result);
      expect(result.status).not.toBe("internal_error");
      checkInvariants({ api, events, reason: result.reason, spent: result.cost_usd, given });
    },
  );
  await fc.assert(property, { seed: 20261226, numRuns: share(40) });
});
