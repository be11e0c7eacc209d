/** Does the patch pass with the test files as they were? */

import { join } from "node:path";
import { fileKind } from "../../util/disk.js";
import { changeOf } from "../chance.js";
import type { Test } from "../evidence.js";
import { assess } from "../judge/assess.js";
import {
  among,
  commandAsTest,
  distinct,
  failedByItself,
  failingIn,
  hasFailed,
  hasRun,
  movedTests,
  outcomesIn,
  testsOf,
  without,
} from "../outcomes.js";
import { isCode } from "../source/syntax.js";
import type { Selection } from "../trials.js";
import type { Inquiry } from "./inquiry.js";
import { compare } from "./repeats.js";
import { runUntilPassing } from "./whole-runs.js";

export async function tryOldTests(inquiry: Inquiry): Promise<void> {
  const { trials, patch, reading, evidence, rules, signal } = inquiry;
  const { baseline, patched, changedTests, harness } = evidence;
  if (changedTests.length === 0) return;
  const { withoutTests } = reading.tests;
  const tree = { patch, ...withoutTests };
  const isStart = withoutTests.paths.length === 0;
  const only = isStart ? undefined : selectionFor(inquiry);
  if (only && only.tests.length + (only.files?.length ?? 0) === 0) return;
  const trial = isStart ? baseline : await trials.run(tree, { purpose: "old_tests", signal, only });

  const { fixed, varying } = assess(evidence);
  const [outcomeOf, outcomeNow] = [outcomesIn(trial), outcomesIn(patched)];
  const expected = (only?.tests ?? testsOf(baseline, hasRun)).filter(
    ({ status }) => status !== "skipped",
  );
  const broke = trial.setupFailure ? patched.steps : trial.steps.filter(failedByItself);
  const candidates = [
    ...expected.filter((test) => outcomeOf(test) !== true),
    ...testsOf(trial, hasFailed),
    ...broke.map(commandAsTest),
    // One pass of the old form could be luck, and the edit the real fix.
    ...fixed.filter(among(reading.touched)),
  ];
  const doubtful = without(candidates, [
    ...varying,
    ...movedTests(evidence, hasFailed).values(),
  ]).filter((test) => outcomeNow(test) !== false);

  const side = isStart ? inquiry.before : inquiry.side(tree, only ? undefined : trial);
  if (only) for (const way of ["warm", "alone"] as const) side.record(way, trial, doubtful);
  const failures = await compare(inquiry.before, side, doubtful);
  evidence.oldTests = { trial, failures };
  const oneOffs = failures.filter((it) => it.before.failed === 0 && changeOf(it) === "flaky");
  if (oneOffs.length > 0) {
    // An edit to the tests could hide what the patch makes one test leave for the next.
    const isJudged = among(failures.flatMap((it) => (oneOffs.includes(it) ? [] : it.test)));
    const isExcused = (test: Test, isOld: boolean) => isOld || isJudged(test);
    evidence.oldTests.redRuns = await runUntilPassing(inquiry.before, side, isExcused);
  }

  if (rules.allowTestUpdates && harness.length > 0 && assess(evidence).outdated.length > 0) {
    const withoutHarness = { patch, ...reading.withoutHarness };
    evidence.oldHarness = await trials.run(withoutHarness, { purpose: "old_harness", signal });
  }
}

/** Nothing, where a changed file may sway any test: then the whole suite must run. */
function selectionFor({ trials, reading, evidence }: Inquiry): Selection | undefined {
  const { baseline, changedTests, support, harness } = evidence;
  const existed = (path: string) => fileKind(join(trials.snapshot.start, path)) !== undefined;
  if (harness.length > 0 || support.some((path) => isCode(path) || existed(path))) return undefined;
  if (baseline.setupFailure) return undefined;
  const failed = failingIn(baseline);
  const unloaded = failed.flatMap(({ isStandIn, file }) => (isStandIn && file) || []);
  const files = [...changedTests.filter(existed), ...unloaded];
  return { tests: distinct([...reading.touched, ...failed]), ...(files.length > 0 && { files }) };
}
