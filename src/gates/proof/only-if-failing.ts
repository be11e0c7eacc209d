/** `--only-if-failing`: learns what fails at the start, and since when, before any model call. */

import { join } from "node:path";
import { bisect, commitsSince, filesOf } from "../../proof/bisect.js";
import { isMixed, MOST_RUNS, MOST_WHOLE_RUNS, STEADY_RUNS } from "../../proof/chance.js";
import type { Test, Trial } from "../../proof/evidence.js";
import { sidesOf, timeForRepeats } from "../../proof/gather/inquiry.js";
import { abortAfter, compare, type Side } from "../../proof/gather/repeats.js";
import { proofOfStart } from "../../proof/judge/result.js";
import {
  cutShort,
  describeFailures,
  describeRun,
  lines,
  namerFor,
} from "../../proof/judge/verdict.js";
import * as outcomes from "../../proof/outcomes.js";
import { messageOf, refuse } from "../../protocol/ending.js";
import type { RunResult } from "../../protocol/events.js";
import { listOf, oneLine, shellWord } from "../../util/text.js";
import type { Gate, GateContext, Opening } from "../gate.js";
import type { GateFlags } from "../options.js";
import type { Prover } from "./prover.js";

const SEARCH_SHARE = 1 / 4;
const RUNS_IN_DOUBT = 16;
const RUNS_BY_ITSELF = 32;
const MAX_SHOWN_FILES = 100;
const TAKE_TURNS =
  "No whole run passed, though each of these tests passes at times. Look for state that tests share.";

const quoted = (commands: string[]) => listOf(commands.map((it) => `\`${oneLine(it, Infinity)}\``));

export function onlyIfFailing(flags: GateFlags, context: GateContext, prover: Prover): Gate {
  const { prove: commands = [], setup = [], lastGood, failedStep = [] } = flags;
  const { trials, signal } = prover;
  const { repository } = trials.snapshot;
  if (flags.verify?.length) {
    refuse("--only-if-failing would pass a start on which --verify fails. Use --prove for it.");
  }
  const fields: Partial<RunResult> = {};
  const namer = (trial: Trial) => namerFor(repository.prefix, trial);

  async function diagnose(): Promise<Opening> {
    const unproved = failedStep.filter((step) => !isRun(step, commands, setup));
    if (unproved.length > 0) {
      const message = `In CI, ${quoted(unproved)} failed, which is not among the commands that are run here. If it is a check, add it to --prove.`;
      context.warn("step_not_proved", message);
    }
    const baseline = await prover.baseline();
    if (outcomes.trialPassed(baseline)) {
      fields.cause = "not_reproduced";
      fields.text = `On a clean copy of this commit, ${quoted(commands)} passed.`;
      return { ending: { reason: "completed" } };
    }
    const time = timeForRepeats(baseline, context.timeLeftMs());
    const { trial, steady, alone, flaky, takeTurns } = await sortFailures(baseline, time);
    if (steady.length === 0 && !trial.setupFailure) {
      const names = namer(baseline).tests(flaky);
      fields.cause = "flaky";
      fields.proof = proofOfStart(commands, baseline, names);
      const subject = listOf(names) || quoted(setup);
      const rest =
        cutShort(trial).length > 0 ? "What follows never ran." : "No test fails each time.";
      const message = `On a clean copy of this commit, ${subject} both failed and passed. ${rest}`;
      return { ending: { reason: "flaky", message } };
    }
    trials.replaceBaseline(trial);
    // A test that fails only within its suite is looked for with the whole command.
    const whole = trial.steps.filter(({ index }) => index === steady[0]?.command);
    const tests = alone.length > 0 ? alone : whole.map(outcomes.commandAsTest);
    const history = lastGood ? await lookBack(lastGood, trial, tests, steady) : [];
    const told = await describeStart(trial, flaky);
    return { text: lines(...told, takeTurns && TAKE_TURNS, ...history).join("\n\n") };
  }

  /** A flake can keep a real failure from running, so the trial is made anew until it gets past. */
  async function sortFailures(baseline: Trial, time: AbortSignal) {
    const flaky: Test[] = [];
    let canPass = false;
    const sides = sidesOf(trials, signal, time);
    for (let trial = baseline, runs = 1; ; runs++) {
      const side = sides({}, trial);
      const failing = outcomes.without(outcomes.failingIn(trial), flaky);
      // Each repeat of a hang would take a whole --tool-timeout from the model.
      const quick = failing.filter(({ command }) => !outcomes.stepOf(trial, command)?.timedOut);
      const passing = async () =>
        (await compare(side, side, quick, STEADY_RUNS)).flatMap(({ test, before }) =>
          before.passed > 0 ? test : [],
        );
      const red = outcomes.without(quick, await passing());
      // The more tests are flaky, the likelier it is that one of them fails many times in a row.
      const flakes = flaky.length + quick.length - red.length;
      const patience = Math.min(MOST_RUNS, STEADY_RUNS * (1 + flakes));
      const doubtful = await varying(side, "warm", red, patience);
      // A pass on a used copy may be owed to the run before it, so only a new copy can confirm it.
      await varying(side, "alone", doubtful, Math.max(RUNS_IN_DOUBT, patience));
      flaky.push(...(await passing()));
      const steady = outcomes.without(failing, flaky);
      // Tests that each pass at times may take turns to fail, so that no run can pass.
      const tests = outcomes.testsOf(trial, outcomes.hasFailed);
      canPass ||= side.wholeRuns.some(({ length }) => length === 0);
      const solo = tests.length > 1 ? sides({}) : side;
      const most = runs === 1 ? RUNS_BY_ITSELF : STEADY_RUNS;
      canPass ||= steady.length === 0 && (await eachVaries(solo, tests, most, time));
      const takeTurns = steady.length === 0 && !canPass;
      const goesOn =
        steady.length === 0 && cutShort(trial).length > 0
          ? runs < MOST_WHOLE_RUNS
          : runs < STEADY_RUNS && (takeTurns || trial.setupFailure?.timedOut === false);
      const next = goesOn && (await trials.runInTime({}, { purpose: "repeat", signal, time }));
      if (!next) {
        if (takeTurns) return { trial, steady: tests, flaky: [], alone: [], takeTurns };
        return { trial, steady, flaky, alone: steady.filter((it) => !side.differsAlone(it)) };
      }
      trial = next;
    }
  }

  async function describeStart(baseline: Trial, flaky: Test[]): Promise<string[]> {
    // A test could print a hidden file, so the words come from a copy in which it is blank.
    const hides = await context.shell.hidesCommitted();
    const trial = hides ? await prover.blanked.baseline(signal) : baseline;
    const name = namer(trial);
    const failed = trial.steps.filter((step) => !outcomes.stepPassed(step));
    const told = failed.flatMap((step) => {
      const tests = outcomes.failingIn(trial).filter(({ command }) => command === step.index);
      const steady = outcomes.without(tests, flaky);
      if (steady.length === 0) return [];
      const failures = describeFailures(steady, name);
      const stopped = step.timedOut && step.problem;
      if (!failures) return lines(describeRun(step), stopped);
      return lines(`${step.what}, in: ${name.listOfTests(steady)}.`, failures, stopped);
    });
    if (trial.setupFailure) told.push(describeRun(trial.setupFailure));
    return lines(
      "The commands were run on a clean copy of the start, where they fail.",
      ...(told.length > 0 ? told : ["That shows only with the files that the policy hides."]),
      !hides && flaky.length > 0 && `These fail only at times: ${name.listOfTests(flaky)}.`,
    );
  }

  async function lookBack(good: string, baseline: Trial, tests: Test[], steady: Test[]) {
    const blameNone = (why: string) => context.warn("no_culprit", `No commit is blamed. ${why}`);
    const commits = await commitsSince(repository, good).catch((error: unknown) =>
      blameNone(`${messageOf(error)} A shallow clone needs \`fetch-depth: 0\`.`),
    );
    if (!commits) return [];
    const time = abortAfter(context.timeLeftMs() * SEARCH_SHARE);
    const {
      culprit,
      broken = [],
      why,
    } = await bisect(trials, commits, { baseline, tests, signal, time });
    if (culprit) fields.culprit = culprit;
    else blameNone(`${why}`);
    const regressions = [...broken];
    const isOpen = flags.allowKnownFailures && !steady.every(outcomes.within(broken));
    if (isOpen) regressions.push(...(await passingAt(commits[0] ?? good, baseline, steady)));
    prover.rules.regressions = regressions;
    const due = flags.allowKnownFailures ? steady.filter(outcomes.within(regressions)) : [];
    return lines(
      due.length > 0 &&
        `These broke since the last good commit, so they must pass all the same: ${namer(baseline).listOfTests(due)}.`,
      culprit && `The first commit that fails is ${culprit}.\n\n${await show(culprit)}`,
    );
  }

  /** In a whole run, since a test may need others, or have had another name. */
  async function passingAt(commit: string, baseline: Trial, tests: Test[]): Promise<Test[]> {
    const time = timeForRepeats(baseline, context.timeLeftMs());
    const tree = await trials.treeAt(commit);
    const trial = await trials.runInTime(tree, { purpose: "bisect", signal, time });
    const failed = baseline.steps.filter(({ index }) => tests.some((it) => it.command === index));
    const all = [...tests, ...failed.map(outcomes.commandAsTest)];
    return trial ? all.filter(outcomes.outcomesIn(trial)) : [];
  }

  /** In the model's own shell, which masks and shortens it, and only of the files that it may read. */
  async function show(commit: string): Promise<string> {
    const paths = await filesOf(repository, commit);
    const shown = paths.filter((path) => context.paths.canRead(join(repository.root, path)));
    if (shown.length === 0) return "";
    const words = shown.slice(0, MAX_SHOWN_FILES).map((path) => shellWord(`:(top,literal)${path}`));
    const git = `git show -m --first-parent --no-ext-diff --no-textconv ${commit} -- ${words.join(" ")}`;
    const run = await context.shell.run(git, { signal, timeoutMs: context.toolTimeoutMs });
    return run.exitCode === 0 ? run.output : "";
  }

  let opening: Promise<Opening> | undefined;
  return {
    name: "only-if-failing",
    start: () => (opening ??= diagnose()),
    check: () => undefined,
    conclude: () => ({ fields, ending: undefined }),
  };
}

/** Runs each test until it has both failed and passed, at most `most` times. Gives those that have. */
async function varying(side: Side, way: "warm" | "alone", tests: Test[], most: number) {
  const varies = (test: Test) => isMixed(side.tally(test, way));
  for (let runs = 2; runs < 2 * most; runs *= 2) {
    const open = tests.filter((test) => !varies(test));
    await side.fill(way, open, Math.min(runs, most));
  }
  return tests.filter(varies);
}

/** Whether the tests vary with no other beside them, as far as there is time to see. */
async function eachVaries(side: Side, tests: Test[], most: number, time: AbortSignal) {
  for (const [index, test] of tests.entries()) {
    const [varies] = await varying(side, "alone", [test], most);
    if (!varies) return index > 0 && time.aborted;
  }
  return true;
}

/** A step may have several commands, and either side may add a folder or flags to one. */
function isRun(step: string, commands: string[], setup: string[]): boolean {
  const parts = step.split(/[;\n]|&&/).flatMap((part) => oneLine(part, Infinity) || []);
  const has = (whole: string, words: string) =>
    ` ${whole.replaceAll(";", " ")} `.includes(` ${words} `);
  const isAmong = (all: string[]) => (part: string) =>
    all.some((it) => has(it, part) || has(part, it));
  return parts.some(isAmong(commands)) || parts.every(isAmong(setup));
}
