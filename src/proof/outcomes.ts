/** What a trial shows of a test, also of one that it does not list. */
import { groupBy } from "../util/group-by.js";
import type { Evidence, Step, Test, Trial } from "./evidence.js";

/** A command takes a test's place where its failure is none of its tests'. */
export function commandAsTest({ command: name, index }: Step): Test {
  return { id: String(index), name, command: index, runner: "", file: undefined, status: "passed" };
}

export const stepOf = ({ steps }: Trial, command: number): Step | undefined =>
  steps.find(({ index }) => index === command);

export const isCommand = ({ runner }: Test): boolean => runner === "";

/** Some runners can be told to exit 0 whatever the tests do. */
export const stepPassed = ({ passed, hasFailedTests }: Step): boolean => passed && !hasFailedTests;

export function trialPassed({ setupFailure, steps }: Trial): boolean {
  return !setupFailure && steps.every(stepPassed);
}

/** The command failed, and its tests do not say why. */
export function failedByItself({ passed, wasStopped, hasFailedTests }: Step): boolean {
  return !passed && (wasStopped || !hasFailedTests);
}

export function testsOf({ tests }: Trial, wanted: (test: Test) => boolean): Test[] {
  const found: Test[] = [];
  for (const test of tests.values()) if (wanted(test)) found.push(test);
  return found;
}

export const hasRun = ({ status, isStandIn }: Test): boolean => status !== "skipped" && !isStandIn;
export const hasFailed = ({ status }: Test): boolean => status === "failed";
export const wasRetried = (test: Test): boolean => test.wasRetried === true;
export const hasPassed = (test: Test): boolean => hasRun(test) && !hasFailed(test);

/** The tests that failed, and each command whose failure no test explains. */
export function failingIn(trial: Trial): Test[] {
  return [...testsOf(trial, hasFailed), ...trial.steps.filter(failedByItself).map(commandAsTest)];
}

/** Tells whether a crash, or a hook or a load that failed, kept a test from running in this trial. */
export function blockedIn(trial: Trial): (test: Test) => boolean {
  const runnerOf = ({ command, runner }: Test): string => `${command} ${runner}`;
  const files = new Map<string, Set<string | undefined>>();
  for (const standIn of testsOf(trial, (test) => hasFailed(test) && test.isStandIn === true)) {
    files.set(runnerOf(standIn), (files.get(runnerOf(standIn)) ?? new Set()).add(standIn.file));
  }
  return (test) => {
    if (trial.tests.has(test.id)) return false;
    if (stepOf(trial, test.command)?.problem) return true;
    const failed = files.get(runnerOf(test));
    return failed !== undefined && (!test.file || failed.has(test.file) || failed.has(undefined));
  };
}

/** Tells whether a test passed in this trial. Nothing, if the trial shows neither. */
export function outcomesIn(trial: Trial): (test: Test) => boolean | undefined {
  const isBlocked = blockedIn(trial);
  return (test) => {
    const step = stepOf(trial, test.command);
    if (!step) return false;
    if (isCommand(test)) return stepPassed(step);
    const own = trial.tests.get(test.firstTryOf ?? test.id);
    if (own?.wasRetried && test.firstTryOf) return false;
    if (own) return own.status === "skipped" ? undefined : own.status === "passed";
    const hasStarted = step.runners.includes(test.runner);
    if (isBlocked(test) || (!hasStarted && !step.passed)) return false;
    // A runner lists a hook only when it fails.
    return test.isStandIn && hasStarted ? true : undefined;
  };
}

/** The commands of `trial` that fail in `other`, or lose a test there that is not `flaky`. */
export function worseIn(other: Trial, trial: Trial, flaky: Test[]): Step[] {
  const outcomeOf = outcomesIn(other);
  const lacking = without(testsOf(trial, hasPassed), flaky).filter((test) => !outcomeOf(test));
  const commands = new Set(lacking.map(({ command }) => command));
  return trial.steps.filter(({ index }) => {
    const step = stepOf(other, index);
    return !step || failedByItself(step) || commands.has(index);
  });
}

/** The parts of a test that fail now, and did not when it failed before. */
export function newlyFailedParts(before: Test | undefined, now: Test): string[] {
  if (!before || !hasFailed(before) || !hasFailed(now)) return [];
  const known = groupBy(before.failedParts ?? [""], (part) => part);
  return (now.failedParts ?? [""]).filter((part) => known.get(part)?.pop() === undefined);
}

/** By its new id, the old self of each test that has moved to another file unedited, and `is` so on both sides. */
export function movedTests(evidence: Evidence, is: (test: Test) => boolean) {
  const { baseline, patched, edits, changedTests } = evidence;
  const isEdited = among(edits.flatMap(({ oldTests }) => oldTests));
  const keyOf = ({ command, name }: Test): string => `${command} ${name}`;
  const onlyIn = (trial: Trial, other: Trial) =>
    groupBy(
      testsOf(trial, ({ id }) => !other.tests.has(id)),
      keyOf,
    );
  const arrived = onlyIn(patched, baseline);
  const moved = new Map<string, Test>();
  for (const [key, [old, twin]] of onlyIn(baseline, patched)) {
    const [now, rival] = arrived.get(key) ?? [];
    if (!old || !now || twin || rival || !changedTests.includes(old.file ?? "")) continue;
    if (is(old) && is(now) && !isEdited(old)) moved.set(now.id, old);
  }
  return moved;
}

export function distinct(tests: Test[]): Test[] {
  return [...new Map(tests.map((test) => [test.id, test])).values()];
}

export function among(tests: Test[]): (test: Test) => boolean {
  const ids = new Set(tests.map(({ id }) => id));
  return ({ id }) => ids.has(id);
}

/** As `among`, where a command stands for all its tests. */
export function within(tests: Test[] = []): (test: Test) => boolean {
  const isAmong = among(tests);
  const commands = new Set(tests.filter(isCommand).map(({ command }) => command));
  return (test) => isAmong(test) || commands.has(test.command);
}

export function without(tests: Test[], others: Test[]): Test[] {
  const isOther = among(others);
  return distinct(tests).filter((test) => !isOther(test));
}
