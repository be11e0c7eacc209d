/** Which tests and commands end differently with the patch, beyond chance. */

import { changeOf, STEADY_RUNS } from "../chance.js";
import type { Evidence, Step, Test, Trial } from "../evidence.js";
import { assess } from "../judge/assess.js";
import { cutShort } from "../judge/verdict.js";
import {
  blockedIn,
  commandAsTest,
  distinct,
  failedByItself,
  failingIn,
  hasFailed,
  hasRun,
  isCommand,
  movedTests,
  outcomesIn,
  stepOf,
  stepPassed,
  testsOf,
  without,
} from "../outcomes.js";
import type { Inquiry } from "./inquiry.js";
import { compare } from "./repeats.js";

/** A test that fails half the time ends all of these early, and the first, once in 256 proofs. */
const MAX_WHOLE_RERUNS = 7;
/** A test that fails half the time passes all of these, and the baseline, once in 256 runs. */
const SEARCHES_FOR_FLAKES = 7;
const LEAST_SEARCH_MS = 30_000;

/** What further whole runs of the start have found, by its first. */
const flakesAfter = new WeakMap<Trial, Test[]>();

export async function compareFailures(inquiry: Inquiry): Promise<void> {
  const { trials, patch, evidence, before, after, signal, time } = inquiry;
  let tests = failingOnEitherSide(evidence);
  for (let reruns = 0; ; reruns++) {
    const { setupFailure, steps } = evidence.patched;
    const isHopeless = setupFailure !== undefined || steps.some(failedByItself);
    evidence.failures = await (isHopeless
      ? compare(before, after, tests, 0)
      : compare(before, after, tests));
    const moved = movedTests(evidence, hasFailed);
    if (!isHopeless) await before.fill("warm", [...moved.values()], STEADY_RUNS);
    for (const each of evidence.failures) {
      const old = moved.get(each.test.id);
      if (old) each.before = before.tally(old, "whole", "warm");
    }
    if (isHopeless || reruns === MAX_WHOLE_RERUNS || !wasCutShortByFlake(evidence)) return;
    const again = await trials.runInTime({ patch }, { purpose: "patched", signal, time });
    if (!again) return;
    evidence.patched = again;
    tests = distinct([...tests, ...failingOnEitherSide(evidence)]);
    after.record("whole", again, tests);
  }
}

function failingOnEitherSide({ baseline, patched, edits }: Evidence): Test[] {
  const [wasBlocked, outcomeNow] = [blockedIn(baseline), outcomesIn(patched)];
  const added = new Set(edits.flatMap(({ kind, newTests }) => (kind === "added" ? newTests : [])));
  const failed = testsOf(baseline, (test) => hasFailed(test) && outcomeNow(test) === true);
  // To repeat a hang would take all the time that the failures before it need.
  const mayHang = ({ command }: Test) =>
    stepOf(baseline, command)?.wasStopped && failed.some((test) => test.command === command);
  const isUnblocked = (test: Test) => hasRun(test) && wasBlocked(test) && !mayHang(test);
  const tests = [
    ...failed.filter(({ isStandIn }) => !isStandIn),
    ...testsOf(patched, (test) => isUnblocked(test) && !added.has(test)),
  ];
  // A hook or a load that no longer fails is shown by its tests, where it has some.
  const files = new Set(tests.map(({ file }) => file));
  const hooks = failed.filter(({ isStandIn, file }) =>
    file === undefined ? isStandIn && tests.length === 0 : isStandIn && !files.has(file),
  );
  return distinct([...tests, ...hooks, ...testsOf(patched, hasFailed)]);
}

/** A flaky test's failure kept other tests, or later steps of its command, from running. */
function wasCutShortByFlake(evidence: Evidence): boolean {
  const { flaky, broken, lost } = assess(evidence);
  const outcomeOf = outcomesIn(evidence.patched);
  const cut = new Set(cutShort(evidence.patched).map(({ index }) => index));
  const cuts = ({ command }: Test): boolean => lost.length > 0 || cut.has(command);
  return broken.length === 0 && flaky.some((test) => outcomeOf(test) === false && cuts(test));
}

/** The new, rewritten and moved tests, without the rest of the patch and with it. */
export async function compareWritten(inquiry: Inquiry): Promise<void> {
  const { evidence, withoutFix, after } = inquiry;
  if (evidence.changedTests.length === 0) return;
  const { added, outdated } = assess(evidence);
  const rewritten = evidence.edits.flatMap(({ newTests }) => newTests);
  const moved = movedTests(evidence, hasRun);
  const mended = testsOf(evidence.patched, ({ id }) => moved.get(id)?.status === "failed");
  const tests = distinct([...added, ...rewritten, ...outdated, ...mended]).filter(
    ({ id }) => evidence.patched.tests.get(id)?.status === "passed",
  );
  await Promise.all(
    [...new Set([withoutFix, after])].map((side) => side.fill("warm", tests, STEADY_RUNS)),
  );
  evidence.written = await compare(withoutFix, after, tests);
  for (const edit of evidence.edits) {
    const rejects = ({ id }: Test) => withoutFix.asserted.has(id);
    edit.rejectsOldCode = edit.newTests.length > 0 && edit.newTests.every(rejects);
  }
}

/** Where no test has shown a fix, a command as a whole may, or a test that passed at the start by luck. */
export async function lookForFix(inquiry: Inquiry): Promise<void> {
  const { evidence, before, after, withoutFix } = inquiry;
  const { baseline, patched } = evidence;
  const isShown = (): boolean => evidence.isEmpty || assess(evidence).showingFix.length > 0;
  if (isShown()) return;
  const passing = patched.steps.filter(stepPassed);
  const failed = passing.filter(({ index }) => {
    const step = stepOf(baseline, index);
    return !step || failedByItself(step);
  });
  // Where a command failed before its tests began, one of them shows as much as all.
  const checks = failed.map((step) => {
    const [test] = testsOf(patched, (each) => each.command === step.index && hasRun(each));
    return test && !stepOf(baseline, step.index)?.runners.length ? test : commandAsTest(step);
  });
  evidence.checks = await compare(before, after, checks);

  if (!isShown() && evidence.changedTests.length > 0 && withoutFix !== after) {
    const uncounted = passing.filter(({ testCount }) => testCount === 0).map(commandAsTest);
    await withoutFix.fill("warm", uncounted, 1);
    const failing = uncounted.filter((test) => withoutFix.tally(test, "warm").failed > 0);
    evidence.checks.push(...(await compare(withoutFix, after, failing)));
  }
  if (!isShown()) evidence.checks.push(...(await fixedAsWhole(inquiry, passing)));
  if (isShown() || assess(evidence).unconfirmed.length > 0) return;
  const known = [...evidence.failures, ...evidence.checks].map(({ test }) => test);
  const flakes = without(await findFlakes(inquiry), known);
  for (const each of await compare(before, after, flakes)) {
    (isCommand(each.test) ? evidence.checks : evidence.failures).push(each);
  }
}

/** Where its tests took turns to fail, none of them shows the fix, but the command does. */
async function fixedAsWhole({ evidence, before, after }: Inquiry, passing: Step[]) {
  const { varying } = assess(evidence);
  const alwaysFailed = passing.filter(
    ({ index }) =>
      varying.some(({ command }) => command === index) &&
      before.wholeRuns.every((failed) => failed.some(({ command }) => command === index)),
  );
  const found = await compare(before, after, alwaysFailed.map(commandAsTest), STEADY_RUNS);
  return found.filter((each) => changeOf(each) === "fixed");
}

async function findFlakes({ trials, evidence, before, signal, time }: Inquiry): Promise<Test[]> {
  const { baseline } = evidence;
  const known = flakesAfter.get(baseline);
  if (known) return known;
  const passedFirst = outcomesIn(baseline);
  const waves = Math.floor(Math.max(LEAST_SEARCH_MS / baseline.durationMs, 2));
  const search = async (): Promise<Test[]> => {
    const trial = await trials.runInTime({}, { purpose: "repeat_before", signal, time });
    if (!trial) return [];
    const failed = failingIn(trial).filter(passedFirst);
    before.record("whole", trial, failed);
    return failed;
  };
  const length = Math.min(SEARCHES_FOR_FLAKES, waves * trials.snapshot.width);
  const flakes = distinct((await Promise.all(Array.from({ length }, search))).flat());
  flakesAfter.set(baseline, flakes);
  return flakes;
}
