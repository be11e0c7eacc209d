/** Sorts the tests by what the evidence shows of each. */

import { type Change, changeOf, runsOf } from "../chance.js";
import type { Comparison, Edit, Evidence, Test } from "../evidence.js";
import {
  among,
  distinct,
  hasFailed,
  hasPassed,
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
    /** The failed old forms of those whose new form passes with the change and without it. */
    unpinned: unpinnedTests(evidence, outdated),
    /** Tests that failed at the start, and pass only in their new form. */
    editedToPass,
  };
}

/** Tells whether a test's new form fails on the old code. Nothing, if no such run came to an end. */
export function failsWithoutFix({ written }: Evidence): (test: Test) => boolean | undefined {
  const tallies = new Map(written.map(({ test, before }) => [test.id, before]));
  return ({ id }) => {
    const tally = tallies.get(id);
    return tally && runsOf(tally) > 0 ? tally.failed > 0 : undefined;
  };
}

function unpinnedTests(evidence: Evidence, outdated: Test[]): Test[] {
  const fails = failsWithoutFix(evidence);
  const newForms = new Map(
    evidence.edits.flatMap(({ oldTests, newTests }) => oldTests.map(({ id }) => [id, newTests])),
  );
  return outdated.flatMap((test) => {
    const old = evidence.oldTests?.trial.tests.get(test.id);
    const now = newForms.get(test.id)?.filter(hasRun) ?? [test];
    const passesAnyway = now.length > 0 && now.every((each) => fails(each) === false);
    return old && hasFailed(old) && old.failure?.kind !== "load" && passesAnyway ? old : [];
  });
}

function addedTests(evidence: Evidence): Test[] {
  const { baseline, patched, edits } = evidence;
  const moved = movedTests(evidence, hasRun);
  // Where all the old cases of a test go on, a further one takes the place of none.
  const hasOnlyGrown = ({ oldTests }: Edit): boolean =>
    oldTests.length > 0 && oldTests.every((test) => hasPassed(test) && patched.tests.has(test.id));
  const isNew = new Map(
    edits.flatMap((edit) => {
      const adds = edit.kind === "added" || hasOnlyGrown(edit);
      return edit.newTests.map(({ id }) => [id, adds] as const);
    }),
  );
  const outcomeThen = outcomesIn(baseline);
  return testsOf(patched, (test) => {
    if (!hasRun(test) || baseline.tests.has(test.id) || moved.has(test.id)) return false;
    if (isNew.has(test.id)) return isNew.get(test.id) === true;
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
