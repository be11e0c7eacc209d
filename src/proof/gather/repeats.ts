/** Runs tests again on two trees until chance is ruled out, or the time is up. */
import {
  changeOf,
  isMixed,
  isSettled,
  MOST_RUNS,
  RUNS_BEFORE_BLAME,
  runsOf,
  STEADY_RUNS,
} from "../chance.js";
import type { Comparison, Tally, Test, Trial } from "../evidence.js";
import { distinct, failingIn, outcomesIn } from "../outcomes.js";

/** The numbers of runs on each side at which the tallies are looked at. */
const LOOKS = [STEADY_RUNS, 8, 12, 16, 24, 32, 48, 64, MOST_RUNS];

/**
 * `whole`: with the whole suite. `alone`: a few tests, each time on a new copy. `warm`: the same,
 * but one run after another on one copy, which is quickest but lets one run sway the next.
 */
type Way = "whole" | "alone" | "warm";

/** `time` counts the runs on one copy, from 0. */
export type TakeTrial = (trial: Trial, time: number) => void;

/** Runs these tests, or all, up to `times` times on one new copy. It stops when the time is up. */
type Repeat = (only: Test[] | undefined, times: number, take: TakeTrial) => Promise<void>;

type Seen = Record<Way, Map<string, Tally>> & { runs: Test[][] };

/** By a tree's first trial, so that what is known of the start serves every patch. */
const seenAfter = new WeakMap<Trial, Seen>();

/** One tree, and how each test has ended on it. */
export class Side {
  /** The ids of the tests that passed on their runner's retry in a repeat. */
  readonly retried = new Set<string>();
  /** The ids of the tests that an assertion failed in a repeat. */
  readonly asserted = new Set<string>();
  readonly #seen: Seen;
  readonly #inSuite: (test: Test) => boolean | undefined;

  /** `whole` is the tree's first trial with the whole suite, if it had one. */
  constructor(
    private readonly repeat: Repeat,
    whole?: Trial,
  ) {
    this.#inSuite = whole ? outcomesIn(whole) : () => undefined;
    const known = whole && seenAfter.get(whole);
    const runs = whole && !whole.setupFailure ? [failingIn(whole)] : [];
    this.#seen = known ?? { whole: new Map(), alone: new Map(), warm: new Map(), runs };
    if (whole) seenAfter.set(whole, this.#seen);
  }

  /** What failed in each run of the whole suite. */
  get wholeRuns(): readonly Test[][] {
    return this.#seen.runs;
  }

  runWhole(): Promise<void> {
    return this.repeat(undefined, 1, (trial) => this.record("whole", trial, []));
  }

  hasSeen(test: Test): boolean {
    return runsOf(this.tally(test, "whole", "warm")) > 0;
  }

  /** The test itself was seen to fail, in whatever company. */
  hasFailed(test: Test): boolean {
    const inSuite = this.#seen.runs.some((failed) => failed.some(({ id }) => id === test.id));
    return inSuite || this.tally(test, "alone", "warm").failed > 0;
  }

  tally(test: Test, ...ways: Way[]): Tally {
    const first = ways.includes("whole") ? this.#inSuite(test) : undefined;
    const sum = { passed: Number(first === true), failed: Number(first === false) };
    for (const way of ways) {
      sum.passed += this.#seen[way].get(test.id)?.passed ?? 0;
      sum.failed += this.#seen[way].get(test.id)?.failed ?? 0;
    }
    return sum;
  }

  record(way: Way, trial: Trial, tests: Test[]): void {
    const outcomeOf = outcomesIn(trial);
    const isWhole = way === "whole" && !trial.setupFailure;
    if (isWhole) this.#seen.runs.push(failingIn(trial));
    for (const test of isWhole ? distinct([...trial.tests.values(), ...tests]) : tests) {
      const outcome = outcomeOf(test);
      if (outcome === undefined) continue;
      const { wasRetried, failure } = trial.tests.get(test.id) ?? {};
      if (wasRetried) this.retried.add(test.id);
      if (failure?.kind === "assertion") this.asserted.add(test.id);
      const tally = this.#seen[way].get(test.id) ?? { passed: 0, failed: 0 };
      tally[outcome ? "passed" : "failed"]++;
      this.#seen[way].set(test.id, tally);
    }
  }

  /** Runs the tests in this way until each has had `runs` runs, whole ones included. */
  async fill(way: Way, wanted: Test[], runs: number): Promise<void> {
    const counted: Way[] = way === "whole" ? [way] : ["whole", way];
    const lackOf = (test: Test): number => runs - runsOf(this.tally(test, ...counted));
    const tests = wanted.filter((test) => lackOf(test) > 0);
    const times = tests.reduce((most, test) => Math.max(most, lackOf(test)), 0);
    const repeat = (onOneCopy: number) =>
      this.repeat(way === "whole" ? undefined : tests, onOneCopy, (trial, time) => {
        this.record(way, trial, tests);
        if (way === "warm" && time === 0) this.record("alone", trial, tests);
      });
    if (way === "warm" && times > 0) await repeat(times);
    else await Promise.all(Array.from({ length: times }, () => repeat(1)));
  }

  /** Run without the rest of the suite, the test never ended as it does within it. */
  differsAlone(test: Test): boolean {
    const [whole, warm] = [this.tally(test, "whole"), this.tally(test, "warm")];
    if (runsOf(warm) === 0) return runsOf(whole) < STEADY_RUNS;
    const agrees = (whole.passed && warm.passed) || (whole.failed && warm.failed);
    return runsOf(whole) > 0 && !agrees;
  }
}

/**
 * `most` is the greatest number of runs on each side; with 0, nothing is repeated. Nor is a test
 * that one side lacks or skips.
 */
export async function compare(before: Side, after: Side, all: Test[], most = Infinity) {
  const sides = [...new Set([before, after])];
  const tests = all.filter((test) => most > 0 && sides.every((side) => side.hasSeen(test)));
  const onBoth = (work: (side: Side) => Promise<unknown>) => Promise.all(sides.map(work));
  await onBoth((side) => side.fill("warm", tests, STEADY_RUNS));
  const seenIn = (test: Test, ...ways: Way[]): Comparison => {
    return { test, before: before.tally(test, ...ways), after: after.tally(test, ...ways) };
  };
  const looksBroken = (test: Test) => changeOf(seenIn(test, "whole", "warm")) === "broken";
  await before.fill("warm", tests.filter(looksBroken), RUNS_BEFORE_BLAME);
  // One more whole run tells a flaky test from one that depends on the others.
  await onBoth((side) => {
    const doubtful = tests.filter((test) => side.differsAlone(test));
    return side.fill("whole", doubtful, 2);
  });

  const wayOf = (test: Test): Way => {
    if (sides.some((side) => side.differsAlone(test))) return "whole";
    return sides.some((side) => isMixed(side.tally(test, "whole", "warm"))) ? "alone" : "warm";
  };
  const ways = new Map(tests.map((test) => [test, wayOf(test)]));
  const comparisonOf = (test: Test): Comparison => {
    return seenIn(test, ...new Set<Way>(["whole", ways.get(test) ?? "warm"]));
  };
  let open = tests.filter((test) => ways.get(test) !== "warm");
  for (const runs of LOOKS.filter((each) => each <= most)) {
    // A test that has been unsteady once must not be called steady after a few more runs.
    const mayStop = (test: Test): boolean => ways.get(test) === "whole" || runs > 12;
    open = open.filter((test) => !(mayStop(test) && isSettled(comparisonOf(test))));
    for (const way of ["whole", "alone"] as const) {
      const these = open.filter((test) => ways.get(test) === way);
      await onBoth((side) => side.fill(way, these, runs));
    }
  }
  return all.map(comparisonOf).map((found) => {
    // A few whole runs that fail on both sides do not outweigh a test that the patch breaks alone.
    const isOpen = changeOf(found) === "failing" && !isSettled(found);
    const breaksAlone = isOpen && changeOf(seenIn(found.test, "warm")) === "broken";
    return breaksAlone ? seenIn(found.test, "whole", "warm") : found;
  });
}

export function abortAfter(ms: number): AbortSignal {
  return AbortSignal.timeout(Math.max(0, Math.floor(ms)));
}

/** Gives nothing if `time` aborts first. If `signal` does, it throws. */
export async function untilTimeIsUp<T>(
  signal: AbortSignal,
  time: AbortSignal,
  work: (stop: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  try {
    return time.aborted ? undefined : await work(AbortSignal.any([signal, time]));
  } catch (error) {
    if (signal.aborted || !time.aborted) throw error;
    return undefined;
  }
}
