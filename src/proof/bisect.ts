/** Finds the commit that broke some tests, by running only those on copies of older commits. */

import type { Repository } from "../protocol/workspace.js";
import { oneLine } from "../util/text.js";
import { gitIn } from "../workspace/git/git.js";
import { asText, recordsOf } from "../workspace/git/names.js";
import { commitOf } from "../workspace/git/trusted-ref.js";
import { isMixed, STEADY_RUNS } from "./chance.js";
import type { Test, Trial } from "./evidence.js";
import { sidesOf } from "./gather/inquiry.js";
import { commandAsTest, isCommand, outcomesIn, stepOf, trialPassed } from "./outcomes.js";
import { changedDependencies, listsPackages } from "./source/dependencies.js";
import type { Selection, Trials } from "./trials.js";

/** `absent`: the commit lacks one of the tests, and no other fails. */
type Mark = "good" | "bad" | "absent" | "unknown";

const NO_TIME = { why: "The time for the search ran out. Raise --timeout." };

export interface Search {
  baseline: Trial;
  /** Each fails in the baseline, and also when it is run alone. */
  tests: Test[];
  signal: AbortSignal;
  time: AbortSignal;
}

/** From `lastGood` to `HEAD`, by first parents. Throws if the clone has no such line of commits. */
export async function commitsSince(repository: Repository, lastGood: string): Promise<string[]> {
  const good = await commitOf(repository, lastGood, "--last-good");
  const list = async (...args: string[]) =>
    String((await gitIn(repository, ["rev-list", ...args, "--"])).stdout).split("\n");
  if ((await list("-1", good, "^HEAD"))[0]) {
    throw new Error(`--last-good ${lastGood} is not an ancestor of HEAD in this clone.`);
  }
  const rows = await list("--first-parent", "--parents", "--reverse", "HEAD", `^${good}`);
  const pairs = rows.filter(Boolean).map((row) => row.split(" "));
  return [pairs[0]?.[1] ?? good, ...pairs.map(([commit = ""]) => commit)];
}

/** The files that have changed up to a commit, from the root. */
export async function filesOf(repository: Repository, commit: string, since = `${commit}^`) {
  const list = ["diff-tree", "-r", "-z", "--name-only", since, commit];
  return recordsOf((await gitIn(repository, list)).stdout).map(asText);
}

/** A commit is blamed only if it was seen to fail, and its parent to pass. Otherwise this says why not. */
export async function bisect(
  trials: Trials,
  commits: string[],
  search: Search,
): Promise<{ culprit?: string; broken?: Test[]; why?: string }> {
  const { baseline, tests: failing, signal, time } = search;
  const [good = "", head = ""] = [commits[0], commits.at(-1)];
  const treeOf = (commit: string) => trials.treeAt(commit);
  const runAt = async (commit: string, only?: Selection) =>
    trials.runInTime(await treeOf(commit), { purpose: "bisect", signal, time, only });
  const first = good === head ? baseline : await runAt(good, { tests: failing });
  if (!first) return NO_TIME;
  // What fails at the last good commit too would hide the commit that broke the rest.
  const tests = failing.filter((test) => markOf(first, [test], baseline) !== "bad");
  if (tests.length === 0 && markOf(first, failing, baseline) === "bad") {
    // A test may need those before it, and so fail alone at any commit.
    const steps = baseline.steps.filter(({ index }) => failing.some((it) => it.command === index));
    if (!failing.every(isCommand))
      return bisect(trials, commits, { ...search, tests: steps.map(commandAsTest) });
    return {
      why: `It fails at ${good} too, so the cause may lie outside the code, or be uncommitted.`,
    };
  }
  const seen = new Map([[good, first]]);
  let [bad, open] = [head, commits.slice(1, -1)];
  // The strides grow from the newest commit, as an older break may have been mended since.
  for (let stride = 1; open.length > 0; stride *= 2) {
    const middle = Math.max(open.length - stride, open.length >> 1);
    const commit = open[middle] as string;
    const trial = await runAt(commit, { tests });
    if (!trial) return NO_TIME;
    seen.set(commit, trial);
    const mark = markOf(trial, tests, baseline);
    if (mark === "bad") [bad, open] = [commit, open.slice(0, middle)];
    else open = mark === "unknown" ? open.toSpliced(middle, 1) : open.slice(middle + 1);
  }
  const parent = commits[commits.indexOf(bad) - 1] ?? good;
  const mark = markOf(seen.get(parent) ?? first, tests, baseline);
  // A test that the parent lacks may be failing there under another name.
  const whole = mark === "absent" && (await runAt(parent));
  if (mark !== "good" && !(whole && trialPassed(whole))) {
    const { command, output = "" } = (seen.get(parent) ?? first).setupFailure ?? {};
    // The output of a user's command may hold what the policy hides.
    const cause = command === "git apply" ? ` ${oneLine(output, 500)}` : "";
    return { why: `It fails at ${bad}, but the commit before that could not be judged.${cause}` };
  }
  // A flaky test ends a search at any commit.
  const outcomeOf = outcomesIn(seen.get(bad) ?? baseline);
  let broken = tests.filter((test) => outcomeOf(test) === false);
  for (const commit of broken.length > 0 ? [parent, bad].filter((it) => it !== head) : []) {
    const side = sidesOf(trials, signal, time)(await treeOf(commit), seen.get(commit));
    await side.fill("warm", broken, STEADY_RUNS);
    broken = broken.filter((test) => !isMixed(side.tally(test, "whole", "warm")));
    if (broken.length === 0) return { why: `At ${commit} it both failed and passed.` };
  }
  const [upgraded] = await upgradesSince(bad, trials);
  if (!upgraded) return { culprit: bad, broken };
  return {
    why: `With today's packages it fails from ${bad} on, but ${upgraded} has changed since. To tell which is the cause, have --setup install them.`,
  };
}

async function upgradesSince(commit: string, { snapshot: { repository }, options }: Trials) {
  const commands = [...options.setup, ...options.commands];
  const read = async (at: string, path: string) =>
    String(
      (await gitIn(repository, ["cat-file", "blob", `${at}:${path}`], { accept: 128 })).stdout,
    );
  const upgraded: string[] = [];
  for (const path of (await filesOf(repository, "HEAD", commit)).filter(listsPackages)) {
    const texts = { path, before: await read(commit, path), after: await read("HEAD", path) };
    upgraded.push(...changedDependencies([path], () => texts, commands));
  }
  return upgraded;
}

function markOf(trial: Trial, tests: Test[], { setupFailure }: Trial): Mark {
  if (trial.setupFailure) {
    const { command, wasStopped } = trial.setupFailure;
    return command === setupFailure?.command && !wasStopped ? "bad" : "unknown";
  }
  if (setupFailure) return "good";
  const outcomeOf = outcomesIn(trial);
  const failed = tests.filter((test) => outcomeOf(test) === false);
  // A test that a crash or a broken build kept from running has not failed.
  const hasFailed = (test: Test): boolean =>
    isCommand(test) ? !stepOf(trial, test.command)?.wasStopped : trial.tests.has(test.id);
  if (failed.length > 0) return failed.some(hasFailed) ? "bad" : "unknown";
  return tests.every(outcomeOf) ? "good" : "absent";
}
