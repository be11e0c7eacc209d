/** What two tallies of one test show, once chance is taken into account. */
import type { Comparison, Tally } from "./evidence.js";

/** No test that is a coin, however bent, fails this often and then passes this often once in 1,000. */
export const STEADY_RUNS = 5;
/** A patch is blamed only for a test that has passed this often without it. */
export const RUNS_BEFORE_BLAME = 9;
/** No test is run more often on one side. */
export const MOST_RUNS = 96;
/** Nor is a whole suite, in the hope that it passes. */
export const MOST_WHOLE_RUNS = 16;
/** Where only old flaky tests fail, a pass is a matter of patience. */
export const mostWholeRuns = (hasNewFailure: boolean): number =>
  hasNewFailure ? MOST_WHOLE_RUNS : MOST_RUNS;
/** One failure in this many runs says nothing about the patch. */
const ONE_OFF_RUNS = 24;
const SIGNIFICANCE = 0.002;
/** A test that fails on both sides is known to vary, so a difference takes more to show. */
const SIGNIFICANCE_IF_BOTH_FAIL = 0.0001;

/**
 * `unconfirmed`: it failed before and passes now, in too few runs to tell. `unsteady`: it fails at
 * times, and did not before. `failing`: it failed before too.
 */
export type Change =
  "passing" | "fixed" | "unconfirmed" | "flaky" | "unsteady" | "broken" | "failing";

type Tallies = Pick<Comparison, "before" | "after">;

export const runsOf = ({ passed, failed }: Tally): number => passed + failed;
export const isMixed = ({ passed, failed }: Tally): boolean => passed > 0 && failed > 0;

export function changeOf({ before, after }: Tallies): Change {
  if (after.failed === 0) {
    if (before.failed === 0) return "passing";
    if (failsMore(before, after)) return "fixed";
    return before.passed > 0 ? "flaky" : "unconfirmed";
  }
  if (before.failed === 0 || failsMore(after, before)) {
    if (after.passed === 0) return "broken";
    return before.passed > 0 && isOneOff({ before, after }) ? "flaky" : "unsteady";
  }
  return isMixed(before) && isMixed(after) ? "flaky" : "failing";
}

/** More runs would not change what is said of this test. */
export function isSettled({ before, after }: Tallies): boolean {
  const isSteady = [before, after].every((side) => !isMixed(side));
  if (isSteady && Math.min(runsOf(before), runsOf(after)) >= STEADY_RUNS) return true;
  return (
    (isMixed(before) && isMixed(after)) ||
    isOneOff({ before, after }) ||
    failsMore(before, after) ||
    failsMore(after, before)
  );
}

/** Of a `failing` test: time ran out before it was shown that the start's failure was no accident. */
export function mayHaveFailedByChance({ before }: Tallies): boolean {
  return runsOf(before) < (before.passed > 0 ? MOST_RUNS : 2);
}

function isOneOff({ before, after }: Tallies): boolean {
  const runs = Math.min(runsOf(before), runsOf(after));
  return before.failed + after.failed === 1 && runs >= ONE_OFF_RUNS;
}

/** Whether `worse` fails more often than `better`, beyond chance. */
function failsMore(worse: Tally, better: Tally): boolean {
  const isClearCut = worse.passed === 0 && better.failed === 0;
  if (isClearCut && Math.min(worse.failed, better.passed) >= STEADY_RUNS) return true;
  // Fisher's exact test, one-sided.
  const failures = worse.failed + better.failed;
  let ways = 0;
  for (let onWorse = worse.failed; onWorse <= failures; onWorse++) {
    ways += choose(runsOf(worse), onWorse) * choose(runsOf(better), failures - onWorse);
  }
  const chance = ways / choose(runsOf(worse) + runsOf(better), failures);
  return chance <= (better.failed > 0 ? SIGNIFICANCE_IF_BOTH_FAIL : SIGNIFICANCE);
}

function choose(all: number, some: number): number {
  let ways = 1;
  for (let each = 0; each < some; each++) ways *= (all - each) / (each + 1);
  return ways;
}
