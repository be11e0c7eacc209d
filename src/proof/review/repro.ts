/** What the runs of a finding's test show. Paths are from the repository's root. */

import { basename, join } from "node:path";
import { refuse } from "../../protocol/ending.js";
import { textOrEmpty } from "../../util/disk.js";
import { clip, escapeRegExp, firstLine, listOf, tailOf } from "../../util/text.js";
import { STEADY_RUNS } from "../chance.js";
import type { Test, Trial } from "../evidence.js";
import { sidesOf } from "../gather/inquiry.js";
import { watchWrites } from "../gather/patched.js";
import { compare } from "../gather/repeats.js";
import * as outcomes from "../outcomes.js";
import { checksIn } from "../source/checks.js";
import { isCode, languageOf, Source } from "../source/syntax.js";
import type { Tree, TrialRequest, Trials } from "../trials.js";
import type { Base } from "./base.js";

const MAX_OUTPUT_CHARS = 1500;
const READS_FILES =
  /readFile|read_?(?:text|bytes|to_string|String|AllLines|AllBytes)|\bopen\(|include_str!|ifstream|\bgrep\b/i;
const LOCATES_MODULE = /\b(?:require|import\.meta)\.resolve\(|\.__file__\b/;
const IMPORTS = /(?:\b(?:require|import|mock)\(|\bfrom |\bimport |#include )["'].*?["']/g;
const FAILS_OUTRIGHT =
  /\bassert(?=[!( ]+(?:[fF]alse|0)\b)|\b(?:t\.(?:Error|Fatal|Fail)\w*|(?:\w+\.)?fail|panic!)(?=\()/g;
const BRANCH = /\b(?:if(?! __name__)|unless|switch|select|try|catch|match(?= )|else)\b/;

export const FAILS_ON_BASE = "The test fails on the base too, so it shows no fault of this change.";
export const IS_MEANT =
  "The change's own tests fail with the suggestion, as they do on the base. Either the change means to do this, or the suggestion is wrong.";
const FLAKY = "The test does not end the same way each time.";
const NO_RUNNER =
  "No test of the repro was run by a known test runner. If the project has none, use the language's own, such as `node --test`";
/** No run can tell a bug from a wrong expectation, so each verdict says what is left to the reader. */
const REGRESSION =
  "The test fails here, and passes on the base. That is a bug unless the change means to do this.";
const NEW_CODE =
  "The test fails here, in code that the base lacks. The base could not be compared, so check that the test expects the right thing.";
const NEW_LINES =
  "The test fails here and on the base, and altering only this change's lines mends it. Check that it expects the right thing.";

export interface Repro {
  /** Trials that run the repro's command. */
  trials: Trials;
  texts: Map<string, string>;
  /** The finding's file. */
  path: string | undefined;
  signal: AbortSignal;
  warnNotRun(why: string): void;
}

export interface Observation {
  evidence: "confirmed" | "refuted" | null;
  /** A sentence, and below it what the test printed. */
  observed: string;
}

export const unconfirmed = (why: string, output = ""): Observation => ({
  evidence: null,
  observed: `${why}\n${clip(output, MAX_OUTPUT_CHARS)}`.trimEnd(),
});

/** `inNewLines` says that a change to lines that the base lacks mends the test. */
export async function confirm(repro: Repro, base: Base, inNewLines = false): Promise<Observation> {
  const { trials, texts, path, signal } = repro;
  if (searchesSource(repro, base)) {
    return unconfirmed("The test reads the source as text. It must run the code.");
  }
  let written: string[] = [];
  const { trial, own, failing, ending } = await runOn(repro, async (copy) => {
    const look = watchWrites(copy, trials.snapshot.start, sourcesOf(repro, base), []);
    return () => {
      written = look();
    };
  });
  if (trial.setupFailure) repro.warnNotRun(`${trial.setupFailure.what}.`);
  if (written.length > 0) {
    return unconfirmed(`The repro changes ${listOf(written)}. It must test the code as it is.`);
  }
  if (ending) return repeated(ending, repro, trial, own);
  const shown = failing.filter((test) => asserts(test, repro) || blamesProject(test, repro));
  if (shown.length === 0) {
    return unconfirmed(
      "The test fails by an error of its own, not by an assertion.",
      firstFailure(failing),
    );
  }
  const onBase = await trials.run({ ...base.tree, texts }, { purpose: "repro_base", signal });
  if (onBase.setupFailure?.command === "git apply") {
    refuse(`--confirm-findings cannot run a test on the base. ${onBase.setupFailure.output}`);
  }
  const broken = stoppedIn(onBase);
  if (broken) return unconfirmed(`On the base, ${broken.observed}`);
  const passes = outcomes.outcomesIn(onBase);
  const regressions = shown.filter((test) => passes(test));
  const onNewCode = (base.changed.includes(path ?? "") ? shown : [])
    .filter((test) => inNewLines || lacksCode(onBase, test, repro))
    .filter((test) => !asserts(test, repro) || !assertsOnlyConstants(texts));
  if (regressions.length + onNewCode.length === 0) {
    if (onBase.lacks) {
      refuse(`A finding's test fails on the base, but perhaps only as that copy ${onBase.lacks}`);
    }
    const there = outcomes.testsOf(onBase, outcomes.hasFailed);
    return unconfirmed(FAILS_ON_BASE, there.length > 0 ? firstFailure(there) : "");
  }
  const head = side(repro, {}, trial);
  const comparisons = await (regressions.length > 0
    ? compare(side(repro, base.tree, onBase), head, regressions, STEADY_RUNS)
    : compare(head, head, onNewCode, STEADY_RUNS));
  const steady = comparisons
    .filter(({ after }) => after.passed === 0 && after.failed >= STEADY_RUNS)
    .filter(({ before }) => regressions.length === 0 || before.failed === 0)
    .map(({ test }) => test);
  if (steady.length === 0) return unconfirmed(FLAKY);
  const isNew = steady.some((test) => lacksCode(onBase, test, repro));
  const verdict = regressions.length > 0 ? REGRESSION : isNew ? NEW_CODE : NEW_LINES;
  return { evidence: "confirmed", observed: `${verdict}\n${firstFailure(steady)}` };
}

/** A finding that was confirmed on an earlier commit stands until its test passes. */
export async function confirmAgain(repro: Repro): Promise<Observation> {
  const { trial, own, failing, ending } = await runOn(repro);
  if (!ending)
    return { evidence: "confirmed", observed: `The test still fails.\n${firstFailure(failing)}` };
  const observation = await repeated(ending, repro, trial, own);
  return observation.evidence === null ? standing(observation) : observation;
}

/** One pass refutes nothing, as the test may be flaky. */
async function repeated(ending: Observation, repro: Repro, trial: Trial, own: Test[]) {
  if (ending.evidence !== "refuted") return ending;
  const head = side(repro, {}, trial);
  const comparisons = await compare(head, head, own, STEADY_RUNS);
  return comparisons.every(({ after }) => after.failed === 0) ? ending : unconfirmed(FLAKY);
}

export function standing({ observed }: Observation): Observation {
  return { evidence: "confirmed", observed: `It stands until its test passes. ${observed}` };
}

/** Whether the test passes once these files have this text. */
export async function passesWith(repro: Repro, texts: Map<string, string>): Promise<boolean> {
  const all = new Map([...repro.texts, ...texts]);
  return (await runOn({ ...repro, texts: all })).ending?.evidence === "refuted";
}

/** `tried` says whether all that passes in the suite still does. Null if that cannot be told. */
export async function trySuite(suite: Trials, texts: Map<string, string>, signal: AbortSignal) {
  const tried = suite.run({ texts }, { purpose: "suggestion", signal });
  const [baseline, trial] = await Promise.all([suite.baseline(signal), tried]);
  if (baseline.setupFailure || baseline.steps.some(outcomes.failedByItself))
    return { tried: null, broken: [] };
  const [passed, passes] = [outcomes.outcomesIn(baseline), outcomes.outcomesIn(trial)];
  const lost = outcomes.testsOf(baseline, (test) => passed(test) === true && !passes(test));
  const after = sidesOf(suite, signal)({ texts }, trial);
  const again = await compare(after, after, lost, STEADY_RUNS);
  const flaky = again.flatMap(({ test, after }) => (after.passed > 0 ? test : []));
  const broken = again.flatMap(({ test, after }) => (after.passed > 0 ? [] : test));
  return { tried: outcomes.worseIn(trial, baseline, flaky).length === 0, broken };
}

/** Whether one of these tests demands the change: as the change has it, it fails on the base. */
export async function demandsChange(suite: Trials, tests: Test[], base: Base, signal: AbortSignal) {
  const own = base.changed.filter((path) => tests.some(({ file }) => file === path));
  if (own.length === 0) return false;
  const texts = new Map(own.map((path) => [path, textOrEmpty(join(suite.snapshot.start, path))]));
  const trial = await suite.run({ ...base.tree, texts }, { purpose: "suggestion", signal });
  return tests.map(outcomes.outcomesIn(trial)).includes(false);
}

/** `ending` is given unless one of the repro's own tests ran and failed. */
async function runOn({ trials, texts, signal }: Repro, watch?: TrialRequest["watch"]) {
  const trial = await trials.run({ texts }, { purpose: "repro", signal, ...(watch && { watch }) });
  const isOwn = ({ file }: Test) => texts.size === 0 || file === undefined || texts.has(file);
  const own = outcomes.testsOf(trial, (test) => isOwn(test) && outcomes.hasRun(test));
  const failing = own.filter((test) => outcomes.hasFailed(test) && test.failure?.kind !== "load");
  const ending = stoppedIn(trial) ?? (failing.length > 0 ? undefined : withoutFailure(trial, own));
  return { trial, own, failing, ending };
}

function stoppedIn({ setupFailure, steps }: Trial): Observation | undefined {
  const run = setupFailure ?? steps.find(({ wasStopped }) => wasStopped);
  return run && unconfirmed(`${run.what}.`, tailOf(run.output, MAX_OUTPUT_CHARS));
}

function withoutFailure(trial: Trial, own: Test[]): Observation {
  const [step] = trial.steps;
  const unloaded = outcomes.testsOf(trial, (test) => test.failure?.kind === "load");
  if (own.length > 0 && !own.some(outcomes.hasFailed) && !step?.problem) {
    return { evidence: "refuted", observed: "The test passes on this commit." };
  }
  if (unloaded.length > 0) return unconfirmed("The test does not load.", firstFailure(unloaded));
  const why = step?.problem ?? NO_RUNNER;
  return unconfirmed(`${why}.`, tailOf(step?.output ?? "", MAX_OUTPUT_CHARS));
}

function side({ trials, texts, signal }: Repro, tree: Tree, whole: Trial) {
  return sidesOf(trials, signal)({ ...tree, texts }, whole);
}

function sourcesOf({ path }: Repro, { changed }: Base): string[] {
  return [...changed.filter(isCode), path ?? []].flat();
}

function searchesSource(repro: Repro, base: Base): boolean {
  const { texts, trials } = repro;
  const text = [...texts.values(), ...trials.options.commands].join("\n").replace(IMPORTS, "");
  const isNamed = (file: string) =>
    new RegExp(`["'\`/]${escapeRegExp(basename(file))}["'\`]`).test(text);
  const finds = LOCATES_MODULE.test(text) || sourcesOf(repro, base).some(isNamed);
  return /\bgetsource/.test(text) || (finds && READS_FILES.test(text));
}

/** In Rust, an assertion with a message is a panic like any other, so its place must tell. */
function asserts({ failure, file = "" }: Test, { texts }: Repro): boolean {
  const [, path = "", line, column] =
    /panicked at (\S+):(\d+):(\d+)/.exec(failure?.message ?? "") ?? [];
  const source = file.endsWith(path) ? texts.get(file)?.split("\n")[Number(line) - 1] : undefined;
  const isMacro = /^(?:assert\w*|panic)!/.test(source?.slice(Number(column) - 1) ?? "");
  return isMacro || failure?.kind === "assertion";
}

/** An error counts if its trace leads through a file of the project. */
function blamesProject({ failure }: Test, { texts, trials }: Repro): boolean {
  const frames = failure?.message.match(/[\w./@+-]+\.\w+(?=:\d)/g) ?? [];
  const isNamed = (file: string) => frames.some((frame) => `/${file}`.endsWith(`/${frame}`));
  return trials.options.tracked.some((file) => !texts.has(file) && isNamed(file));
}

/** On the base, the test cannot load, or meets an error before it comes to the project's code. */
function lacksCode(onBase: Trial, test: Test, repro: Repro): boolean {
  const there = onBase.tests.get(test.id);
  if (!there?.failure) return outcomes.outcomesIn(onBase)(test) === false;
  const isSame = firstLine(there.failure.message) === firstLine(test.failure?.message ?? "");
  const hasCrashed = there.failure.kind !== "load" && blamesProject(there, repro);
  return !asserts(there, repro) && !hasCrashed && !isSame;
}

/** Such a test fails anywhere, though the base cannot load it to show that. */
function assertsOnlyConstants(texts: Map<string, string>): boolean {
  const sites = [...texts].flatMap(([path, text]) => {
    const branches = BRANCH.test(new Source(languageOf(path), text).code);
    const live = branches ? text : text.replace(FAILS_OUTRIGHT, "nothing");
    const { tests, helpers, rest } = checksIn(path, live);
    return [...tests, ...helpers, rest].flatMap((unit) => unit.sites);
  });
  return texts.size > 0 && !sites.some(({ isAssertion }) => isAssertion);
}

function firstFailure([test]: Test[]): string {
  return `${test?.name}: ${test?.failure?.message ?? ""}`;
}
