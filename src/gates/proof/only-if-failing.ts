/** `--only-if-failing`: learns what fails at the start, and since when, before any model call. */

import { join } from "node:path";
import { bisect, commitsSince, filesOf } from "../../proof/bisect.js";
import { isMixed, STEADY_RUNS } from "../../proof/chance.js";
import type { Test, Trial } from "../../proof/evidence.js";
import { sidesOf, timeForRepeats } from "../../proof/gather/inquiry.js";
import { abortAfter, compare } from "../../proof/gather/repeats.js";
import { proofOfStart } from "../../proof/judge/result.js";
import { describeFailures, describeRun, lines, namerFor } from "../../proof/judge/verdict.js";
import * as outcomes from "../../proof/outcomes.js";
import { messageOf } from "../../protocol/ending.js";
import type { RunResult } from "../../protocol/events.js";
import { listOf, oneLine, shellWord } from "../../util/text.js";
import type { Gate, GateContext, Opening } from "../gate.js";
import type { GateFlags } from "../options.js";
import type { Prover } from "./prover.js";

const SEARCH_SHARE = 1 / 4;
const RUNS_IN_DOUBT = 16;
const MAX_SHOWN_FILES = 100;

const quoted = (commands: string[]) => listOf(commands.map((it) => `\`${oneLine(it, Infinity)}\``));

export function onlyIfFailing(flags: GateFlags, context: GateContext, prover: Prover): Gate {
  const { prove: commands = [], setup = [], lastGood, failedStep = [] } = flags;
  const { trials, signal } = prover;
  const { repository } = trials.snapshot;
  const fields: Partial<RunResult> = {};
  const namer = (trial: Trial) => namerFor(repository.prefix, trial);

  async function diagnose(): Promise<Opening> {
    const unproved = failedStep.filter((step) => !isAmong([...setup, ...commands], step));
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
    const side = sidesOf(trials, signal, time)({}, baseline);
    const count = () => compare(side, side, outcomes.failingIn(baseline), STEADY_RUNS);
    // A pass on a used copy may be owed to the run before it, so only a new copy can confirm it.
    const doubtful = (await count()).flatMap(({ test, before }) =>
      before.passed === 0 && isMixed(side.tally(test, "warm")) ? test : [],
    );
    await side.fill("alone", doubtful, RUNS_IN_DOUBT);
    const tallies = await count();
    const steady = tallies.flatMap(({ test, before }) => (before.passed === 0 ? test : []));
    const flaky = tallies.flatMap(({ test, before }) => (before.passed > 0 ? test : []));
    if (flaky.length > 0 && steady.length === 0) {
      const names = namer(baseline).tests(flaky);
      fields.cause = "flaky";
      fields.proof = proofOfStart(commands, baseline, names);
      const message = `On a clean copy of this commit, ${listOf(names)} both failed and passed. Nothing fails each time.`;
      return { ending: { reason: "flaky", message } };
    }
    // A test that fails only within its suite is looked for with the whole command.
    const alone = steady.filter((test) => !side.differsAlone(test));
    const whole = baseline.steps.filter(({ index }) => index === steady[0]?.command);
    const tests = alone.length > 0 ? alone : whole.map(outcomes.commandAsTest);
    const history = lastGood && (await findCulprit(lastGood, baseline, tests));
    return { text: lines(...(await describeStart(baseline, flaky)), history).join("\n\n") };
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
      if (!failures) return describeRun(step);
      return `${step.what}, in: ${name.listOfTests(steady)}.\n\n${failures}`;
    });
    if (trial.setupFailure) told.push(describeRun(trial.setupFailure));
    return lines(
      "The commands were run on a clean copy of the start, where they fail.",
      ...(told.length > 0 ? told : ["That shows only with the files that the policy hides."]),
      !hides && flaky.length > 0 && `These fail only at times: ${name.listOfTests(flaky)}.`,
    );
  }

  async function findCulprit(good: string, baseline: Trial, tests: Test[]) {
    const time = abortAfter(context.timeLeftMs() * SEARCH_SHARE);
    const found = await commitsSince(repository, good).then(
      (commits) => bisect(trials, commits, { baseline, tests, signal, time }),
      (error: unknown) => ({ why: `${messageOf(error)} The search needs \`fetch-depth: 0\`.` }),
    );
    if ("why" in found) {
      context.warn("no_culprit", `No commit is blamed. ${found.why}`);
      return undefined;
    }
    fields.culprit = found.culprit;
    return `The first commit that fails is ${found.culprit}.\n\n${await show(found.culprit)}`;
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

/** A step may have several commands, and either side may add a folder or flags to one. */
function isAmong(commands: string[], step: string): boolean {
  const parts = step.split(/[;\n]/).flatMap((part) => part.trim() || []);
  const has = (whole: string, words: string) =>
    ` ${whole.replaceAll(";", " ")} `.includes(` ${words} `);
  return parts.some((part) => commands.some((it) => has(it, part) || has(part, it)));
}
