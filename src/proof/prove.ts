/**
 * Gathers the evidence on a patch: one whole run without it and one with it, and then runs of the
 * few tests that each further question concerns. It reads no live tree, and knows no model.
 */

import type { Patch } from "../protocol/workspace.js";
import { groupBy } from "../util/group-by.js";
import type { Evidence, Rules } from "./evidence.js";
import { compareFailures, compareWritten, lookForFix } from "./gather/differences.js";
import { findUnneeded } from "./gather/hunks.js";
import type { Inquiry } from "./gather/inquiry.js";
import { openInquiry } from "./gather/inquiry.js";
import { tryOldTests } from "./gather/old-tests.js";
import { tryPatch } from "./gather/patched.js";
import { readPatch } from "./gather/reading.js";
import { compareFirstTries } from "./gather/retries.js";
import { seeWholePass } from "./gather/whole-runs.js";
import { judge } from "./judge/judge.js";
import { changedDependencies } from "./source/dependencies.js";
import { withoutSuppressions } from "./source/suppressions.js";
import type { TestChangesFinder } from "./source/test-files.js";
import type { Trials } from "./trials.js";

export interface ProveOptions {
  rules: Rules;
  findTests: TestChangesFinder;
  /** Until the run's time limit. */
  timeLeftMs(): number;
  signal: AbortSignal;
}

export async function prove(trials: Trials, patch: Patch, options: ProveOptions) {
  const { rules, findTests, timeLeftMs, signal } = options;
  const { start, repository } = trials.snapshot;
  const { setup, commands } = trials.options;
  const isEmpty = patch.paths.length === 0;
  const [baseline, first] = await Promise.all([
    trials.baseline(signal),
    isEmpty ? undefined : tryPatch(trials, patch, signal),
  ]);
  const { trial: patched = baseline, folder = start, stale = [], shadowed = [] } = first ?? {};
  const sides = { start, patched: folder, before: baseline, after: patched };
  const reading = readPatch(patch.paths, findTests, sides);
  const isTest = new Set(reading.tests.changed);
  const evidence: Evidence = {
    ...reading.evidence,
    prefix: repository.prefix,
    commands,
    isEmpty,
    baseline,
    patched,
    wrote: first?.wrote ?? [],
    gaps: trials.snapshot.gaps,
    stale: stale.filter((path) => !isTest.has(path)),
    shadowed: shadowed.filter((path) => !isTest.has(path)),
    dependencies: changedDependencies(patch.paths, reading.textsOf, [...setup, ...commands]),
    failures: [],
    written: [],
    checks: [],
  };
  const inquiry = openInquiry({ trials, patch, reading, evidence }, options);
  const commandsPass = (): boolean => judge(evidence, rules)[0]?.passed === true;

  await compareFailures(inquiry);
  if (commandsPass()) await compareFirstTries(inquiry);
  if (evidence.stale.length > 0 && commandsPass()) {
    const tree = { patch, withoutOutput: true };
    evidence.withoutOutput = await trials.run(tree, { purpose: "without_output", signal });
  }
  if (!commandsPass()) return evidence;
  await Promise.all([
    tryOldTests(inquiry),
    compareWritten(inquiry),
    evidence.suppressions.length > 0 && tryUnsuppressed(inquiry),
  ]);
  // The old tests have shown which others the patch has rewritten, as through a snapshot.
  if (evidence.oldTests?.failures.length) await compareWritten(inquiry);
  if (rules.requireFix) await lookForFix(inquiry);
  if (commandsPass()) await seeWholePass(inquiry);
  if (!judge(evidence, rules).every(({ passed }) => passed)) return evidence;
  return { ...evidence, hunks: await findUnneeded(inquiry, timeLeftMs()) };
}

async function tryUnsuppressed({ trials, patch, reading, evidence, signal }: Inquiry) {
  const texts = new Map<string, string>();
  for (const [path, found] of groupBy(evidence.suppressions, ({ path }) => path)) {
    texts.set(path, withoutSuppressions(reading.textsOf(path).after, found));
  }
  evidence.unsuppressed = await trials.run({ patch, texts }, { purpose: "unsuppressed", signal });
}
