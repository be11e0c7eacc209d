/** Sorts the tests by what the evidence shows of each. */

import { type Change, changeOf, runsOf } from "../chance.js";
import type { Comparison, Evidence, Test } from "../evidence.js";
import {
  among,
  distinct,
  hasFailed,
  hasRun,
  movedTests,
  newlyFailedParts,
  outcomesIn,
  stepOf,
  testsOf,
  wasRetried,
  without,
} from "../outcomes.js";

export type Assessment = ReturnType<typeof assess>;

export function assess(evidence: Evidence) {
  const { baseline, patched, failures, written, checks, oldTests, firstTries = [] } = evidence;
  const whose = (comparisons: Comparison[], ...changes: Change[]): Test[] =>
    comparisons.filter((each) => changes.includes(changeOf(each))).map(({ test }) => test);
  const moved = movedTests(evidence, hasFailed);
  const atStart = ({ id }: Test) => baseline.tests.get(id) ?? moved.get(id);
  const failsAnew = (test: Test): boolean => newlyFailedParts(atStart(test), test).length > 0;
  const failedAtStart = (test: Test) => atStart(test)?.status === "failed" && !failsAnew(test);
  const passedAtStart = ({ id }: Test): boolean => baseline.tests.get(id)?.status === "passed";

  const alwaysFailedBefore = ({ before }: Comparison): boolean =>
    before.failed > 0 && before.passed === 0;
  const neverPassed = failures.filter(alwaysFailedBefore).map(({ test }) => test);
  const failsFirstTry = firstTries.flatMap(({ test, after }) => (after.passed > 0 ? [] : test));
  const failing = [
    ...whose(failures, "failing"),
    // A retry is no fix.
    ...failsFirstTry.filter(among(neverPassed)).filter(failedAtStart),
  ];
  const known = failing.filter(failedAtStart);
  const broken = distinct([
    ...without(failing, known),
    ...whose([...failures, ...firstTries], "broken", "unsteady"),
    // A new test that fails at times is the patch's own doing.
    ...written
      .filter(({ test, after }) => after.failed > 0 && !baseline.tests.has(test.id))
      .map(({ test }) => test),
    ...whose(written, "broken", "unsteady"),
    ...(evidence.redRuns?.fresh ?? []),
  ]);
  const old = oldTests?.failures ?? [];
  const retried = [
    ...[baseline, patched].flatMap((trial) => testsOf(trial, wasRetried)),
    ...firstTries.map(({ test }) => test),
  ];
  const varying = whose([...failures, ...checks, ...old], "flaky");
  const upset = oldTests?.redRuns?.fresh ?? [];
  const flaky = without([...varying, ...without(retried, neverPassed)], [...broken, ...upset]);
  const failingOld = old.filter(
    (each) =>
      runsOf(each.after) === 0 || ["failing", "broken", "unsteady"].includes(changeOf(each)),
  );
  const editedToPass = failingOld.filter(alwaysFailedBefore).map(({ test }) => test);
  const ran = patched.steps.reduce((sum, { testCount }) => sum + testCount, 0);
  const isCounted = [baseline, patched].some(({ tests }) => tests.size > 0);
  const outdated = distinct([
    ...failingOld.filter((each) => !alwaysFailedBefore(each)).map(({ test }) => test),
    ...upset,
    ...(oldTests ? without(testsOf(oldTests.trial, failsAnew), flaky) : []),
  ]);
  const shown = without(whose([...failures, ...written], "fixed"), [
    ...flaky,
    ...broken,
    ...known,
    ...editedToPass,
  ]);
  const renamed = evidence.edits.flatMap(({ oldTests, newTests }) =>
    oldTests.some((test) => !patched.tests.has(test.id) && passedAtStart(test)) ? newTests : [],
  );
  const fixed = without(shown, [...outdated.filter(passedAtStart), ...renamed]);
  const fixedChecks = without(whose(checks, "fixed"), [...flaky, ...editedToPass]);
  const inDoubt = whose([...failures, ...written], "unconfirmed");
  const hasNoneInDoubt = (check: Test) => inDoubt.every(({ command }) => command !== check.command);
  return {
    /** How many tests ran with the patch. Null, if no runner told. */
    ran: isCounted && patched.steps.some(({ runners }) => runners.length > 0) ? ran : null,
    fixed,
    /** Tests whose old form fails with the change, and whose new form fails without it, as after a rename. */
    following: without(shown, fixed),
    /** Commands that are fixed as a whole, each as itself or as one of its tests. */
    fixedChecks,
    /** `fixed`, `following` and `fixedChecks` together. */
    showingFix: [...shown, ...fixedChecks],
    /** Tests that failed without the change and pass with it, in too few runs to rule out chance. */
    unconfirmed: distinct([...inDoubt, ...whose(checks, "unconfirmed").filter(hasNoneInDoubt)]),
    flaky,
    /** The tests that repeats have shown to be flaky, whatever their runner's retries did. */
    varying,
    /** Tests that fail without the patch and with it. */
    known,
    /** Tests that fail with the patch, always or at times, and did not without it. */
    broken,
    added: addedTests(evidence),
    /** Tests that ran at the start, or in their old form, and do not run with the patch. */
    lost: lostTests(evidence),
    /** Tests whose old form passed at the start, and does not pass with the patch. */
    outdated,
    /** Tests that failed at the start, and pass only in their new form. */
    editedToPass,
  };
}

function addedTests(evidence: Evidence): Test[] {
  const { baseline, patched, edits } = evidence;
  const moved = movedTests(evidence, hasRun);
  const kinds = new Map(
    edits.flatMap(({ kind, newTests }) => newTests.map(({ id }) => [id, kind] as const)),
  );
  const outcomeThen = outcomesIn(baseline);
  return testsOf(patched, (test) => {
    if (!hasRun(test) || baseline.tests.has(test.id) || moved.has(test.id)) return false;
    if (kinds.has(test.id)) return kinds.get(test.id) === "added";
    const step = stepOf(baseline, test.command);
    return outcomeThen(test) === undefined && !step?.bailed && !step?.blocked;
  });
}

/** Where the start could not even load its tests, the trial of the old tests still lists them. */
function lostTests({ baseline, patched, oldTests }: Evidence): Test[] {
  const isLost = (test: Test): boolean => {
    const [step, now] = [stepOf(patched, test.command), patched.tests.get(test.id)];
    const stillRuns = now && hasRun(now) && (!now.isOnlyCompiled || test.isOnlyCompiled);
    if (!step || !hasRun(test) || stillRuns) return false;
    // A command that failed before its tests began has lost none.
    return step.passed || step.hasFailedTests || (now !== undefined && !hasFailed(now));
  };
  const earlier = oldTests ? [baseline, oldTests.trial] : [baseline];
  return distinct(earlier.flatMap((trial) => testsOf(trial, isLost)));
}
