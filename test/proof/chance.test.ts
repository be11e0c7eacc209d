import { describe, expect, test } from "vitest";
import { seeded } from "../../soak/random.js";
import { changeOf } from "../../src/proof/chance.js";
import { compare, Side } from "../../src/proof/gather/repeats.js";
import { runUntilPassing } from "../../src/proof/gather/whole-runs.js";
import { share } from "../support/runs.js";

const TEST = { id: "t", name: "t", runner: "r", command: 0, file: "t", status: "passed" };

function trialOf(passed) {
  const step = { index: 0, passed, runners: ["r"], hasFailedTests: !passed };
  const status = passed ? "passed" : "failed";
  return { steps: [step], tests: new Map([["t", { ...TEST, status }]]) };
}

/** `passes` is told whether the whole suite runs, and how many runs this copy has had. */
function side(passes, budget = { runs: Infinity }) {
  const repeat = async (only, times, take) => {
    for (let time = 0; time < times && budget.runs-- > 0; time++) {
      take(trialOf(passes(!only, time)), time);
    }
  };
  return new Side(repeat, trialOf(passes(true, 0)));
}

async function verdict(before, after) {
  const [comparison] = await compare(before, after, [TEST]);
  return changeOf(comparison);
}

async function rateOf(cases, outcome) {
  const runs = share(cases);
  let count = 0;
  for (let run = 0; run < runs; run++) count += Number(await outcome());
  return count / runs;
}

function coins(seed) {
  const { chance } = seeded(seed);
  return (rate) => () => chance(rate);
}

describe.each([0.1, 0.5, 0.9])("a test that passes at a rate of %f", (rate) => {
  test("makes a fix of a comment in far under 1 run of 50, though the model has four tries", async () => {
    const coin = coins(26)(rate);
    const fixes = await rateOf(1000, async () => {
      const before = side(coin);
      for (let attempt = 0; attempt < 4; attempt++) {
        if ((await verdict(before, side(coin))) === "fixed") return true;
      }
      return false;
    });
    expect(fixes).toBeLessThan(1 / 100);
  });

  test("is seldom blamed on the patch", async () => {
    const coin = coins(27)(rate);
    const isBlamed = async () => /broken|unsteady/.test(await verdict(side(coin), side(coin)));
    expect(await rateOf(5000, isBlamed)).toBeLessThan(1 / 1000);
  });
});

test.each([0.1, 0.5, 0.8])(
  "a real fix of a test that passed at a rate of %f counts",
  async (rate) => {
    const coin = coins(28)(rate);
    const isFixed = async () => {
      let isFirst = true;
      const failsFirst = () => {
        const passes = !isFirst && coin();
        isFirst = false;
        return passes;
      };
      return (
        (await verdict(
          side(failsFirst),
          side(() => true),
        )) === "fixed"
      );
    };
    expect(await rateOf(300, isFixed)).toBeGreaterThan(0.9);
  },
);

test("a test that the patch makes unsteady is blamed", async () => {
  const coin = coins(29)(0.5);
  const isBlamed = async () =>
    /broken|unsteady/.test(
      await verdict(
        side(() => true),
        side(coin),
      ),
    );
  expect(await rateOf(300, isBlamed)).toBeGreaterThan(0.9);
});

/** Passes or fails as `tosses` says, and from then on by turns. */
function scripted(tosses) {
  let toss = 0;
  return () => (tosses[toss++] ?? (toss % 2 ? "." : "x")) === ".";
}

test.each([
  ["five passes and then five failures", ".....", "xxxxx"],
  ["a streak of failures with the patch", ".x..........x...", "x.xxxxxxxxxxxx.."],
])("a coin that gives %s does not get the patch blamed", async (_, before, after) => {
  expect(await verdict(side(scripted(before)), side(scripted(after)))).toBe("flaky");
});

test("a test that seldom failed and now always does is blamed", async () => {
  const seldom = scripted(`.x${".".repeat(96)}`);
  expect(await verdict(side(seldom), side(never))).toBe("broken");
});

const [always, never] = [() => true, () => false];
test.each([
  ["a plain fix", never, always, "fixed"],
  ["a plain regression", always, never, "broken"],
  ["a failure on both sides", never, never, "failing"],
  ["a fix that shows only in the whole suite", (whole) => !whole, always, "fixed"],
  ["a regression that shows only in the whole suite", always, (whole) => !whole, "broken"],
  ["a test that can only pass in the whole suite", never, (whole) => whole, "fixed"],
  ["a failure that leaves what makes the next run pass", always, (_, time) => time > 0, "broken"],
  ["a fix whose test passes once on each copy", never, (_, time) => time === 0, "fixed"],
])("%s", async (_, before, after, change) => {
  expect(await verdict(side(before), side(after))).toBe(change);
});

test("a plain fix takes four more runs on each side", async () => {
  const budget = { runs: 100 };
  await verdict(side(never, budget), side(always, budget));
  expect(100 - budget.runs).toBe(8);
});

test("with too little time the claim is weaker, never stronger", async () => {
  const short = () => ({ runs: 2 });
  expect(await verdict(side(never, short()), side(always, short()))).toBe("unconfirmed");
  expect(await verdict(side(always, short()), side(never, short()))).toBe("broken");
});

test("what a test does alone counts against a patch, where whole runs find no time", async () => {
  const [before, after] = [side((whole) => !whole, { runs: 5 }), side(never, { runs: 5 })];
  const [comparison] = await compare(before, after, [TEST]);
  expect(comparison.before).toEqual({ passed: 4, failed: 2 });
});

test.each([
  ["an old flaky test waits for its pass", true, undefined],
  ["a new failure does not", false, { passed: 0, failed: 16 }],
])("of whole runs that pass only the fortieth time, %s", async (_, isOld, tally) => {
  const failing = [{ id: "coin" }];
  const before = { wholeRuns: [], hasFailed: () => isOld, runWhole: async () => {} };
  const wholeRuns = [];
  const runWhole = async () => wholeRuns.push(wholeRuns.length < 40 ? failing : []);
  const red = await runUntilPassing(before, { wholeRuns, runWhole }, () => false);
  expect(red?.tally).toEqual(tally);
});
