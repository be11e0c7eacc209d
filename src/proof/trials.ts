/** Runs the commands on a clean copy with some of a patch. */

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { Emit } from "../protocol/events.js";
import type { Shell } from "../protocol/shell.js";
import { resolveLinks } from "../util/links.js";
import { isInside } from "../util/paths.js";
import { gitName } from "../workspace/git/names.js";
import { findBuildOutput } from "./build-output.js";
import { lacksOf, updateGit } from "./copy-git.js";
import type { CommandRun, Step, Test, Trial } from "./evidence.js";
import type { TakeTrial } from "./gather/repeats.js";
import { untilTimeIsUp } from "./gather/repeats.js";
import { failedByItself, hasFailed, hasRun, isCommand, trialPassed } from "./outcomes.js";
import { watchTests } from "./runners/watch.js";
import type { CleanCopy, Snapshot } from "./snapshot.js";
import { laterSteps } from "./source/command-files.js";

/** The start with a part of a patch. Paths are from the repository's root. */
export interface Tree {
  patch?: { paths: string[]; save(file: string, paths?: readonly string[]): Promise<unknown> };
  paths?: readonly string[];
  /** A patch that the start has, and that is taken out first. `fault` says why there is none. */
  undo?: { paths: string[]; file: string; fault?: string | undefined };
  /** The commit that these patches lead to. Git in the copy has it checked out. */
  commit?: string;
  /** The commands run even if the copy lacks part of that commit, as a pass shows as much there. */
  mayLack?: boolean;
  /** Files that get this text once the patch is applied. */
  texts?: ReadonlyMap<string, string>;
  /** The build output that the start has is removed. Under `--setup` it always is. */
  withoutOutput?: boolean;
}

/** Some of the tests. A command among `tests` runs in full. */
export interface Selection {
  tests: readonly Test[];
  /** Every test in these files too, whichever command runs them. */
  files?: readonly string[];
}

export interface TrialRequest {
  purpose: string;
  signal: AbortSignal;
  only?: Selection | undefined;
  /** A shorter time limit for the command with this index. */
  limitOf?(command: number): number;
  /** Called once the patch is applied. What it gives is called after the commands. */
  watch?(copy: CleanCopy): Promise<() => void>;
}

export interface TrialOptions {
  commands: string[];
  setup: string[];
  testReport: string | undefined;
  /** The files that git did not ignore at the start. */
  tracked: string[];
  /** Committed files that the policy hides are whole in the copies. */
  whole: boolean;
  runCommand(
    shell: Shell,
    text: string,
    signal: AbortSignal,
    prelude?: string,
    limitMs?: number,
  ): Promise<CommandRun>;
  emit: Emit;
}

const NOT_WHOLE = "The commit cannot be checked out";
/** A check builds nothing that a later command needs, so a run of a few tests goes without it. */
const ONLY_CHECKS =
  /^(?!.*(?:build|install|generate|&&|;|\n)).*(?:lint|biome|prettier|ruff|mypy|pyright|flake8|type-?check|clippy|go vet|fmt|format|black|isort|rubocop|--noEmit)/s;

/** The number in `--shard=1/2`, `--partition count:1/2` or `--splits 2 --group 1`. */
const SHARD = /(?<=(?:shard|partition|--group)\D{0,8})\d+/gi;

export class Trials {
  #baseline: Promise<Trial> | undefined;
  #output: string[] | undefined;
  #patches = 0;

  constructor(
    readonly snapshot: Snapshot,
    readonly options: TrialOptions,
  ) {}

  /** The ignored files and folders of the start that a build has written. */
  get buildOutput(): string[] {
    this.#output ??= findBuildOutput(this.snapshot.start, this.options.tracked);
    return this.#output;
  }

  /** The start, taken back to an older commit. It is good until the next call. */
  async treeAt(commit: string): Promise<Tree> {
    return { undo: await this.snapshot.patchSince(commit), commit };
  }

  /** The start as it is. It runs once. */
  baseline(signal: AbortSignal): Promise<Trial> {
    this.#baseline ??= this.run({}, { purpose: "baseline", signal });
    return this.#baseline;
  }

  /** For a later trial of the start, which got further than the first. */
  replaceBaseline(trial: Trial): void {
    this.#baseline = Promise.resolve(trial);
  }

  async run(tree: Tree, request: TrialRequest): Promise<Trial> {
    const trials: Trial[] = [];
    await this.repeat(tree, request, 1, (trial) => trials.push(trial));
    return trials[0] as Trial;
  }

  /** Gives nothing if `time` aborts first. */
  runInTime(tree: Tree, { signal, time, ...request }: TrialRequest & { time: AbortSignal }) {
    return untilTimeIsUp(signal, time, (stop) => this.run(tree, { ...request, signal: stop }));
  }

  /** Runs the commands so many times on one copy. */
  repeat(tree: Tree, request: TrialRequest, times: number, take: TakeTrial): Promise<void> {
    const { purpose, signal, watch } = request;
    const touched = touchedBy(tree);
    return this.snapshot.use({ signal, whole: this.options.whole, touched }, async (copy) => {
      let began = performance.now();
      let setupFailure = await this.#buildTree(tree, copy, signal);
      const gitFault = setupFailure ? undefined : await this.#updateGit(tree, copy, signal);
      const finish = setupFailure ? undefined : await watch?.(copy);
      for (const command of this.options.setup) {
        const run = setupFailure ?? (await this.options.runCommand(copy.shell, command, signal));
        if (!run.passed) setupFailure = run;
      }
      for (let time = 0; time < times; time++) {
        const trial: Trial = { steps: [], tests: new Map(), durationMs: 0, gitFault };
        if (tree.mayLack) trial.lacks = lacksOf(copy.changes);
        if (setupFailure) trial.setupFailure = setupFailure;
        else await this.#runCommands(trial, copy, request, time > 0);
        signal.throwIfAborted();
        trial.durationMs = Math.round(performance.now() - began);
        began = performance.now();
        const passed = trialPassed(trial);
        const timed_out = [setupFailure, ...trial.steps].some((run) => run?.timedOut);
        this.options.emit({
          type: "trial",
          purpose,
          passed,
          timed_out,
          duration_ms: trial.durationMs,
        });
        if (!passed && !tree.patch) this.#refuseIfLacking();
        take(trial, time);
      }
      finish?.();
    });
  }

  /** A failure on a start that lacks part of its commit must excuse nothing, and show no fix. */
  #refuseIfLacking(): void {
    const { lacks } = this.snapshot;
    if (!lacks) return;
    const message = `The commands fail without the patch, but perhaps only as that copy ${lacks}`;
    throw new ConfigError("input", message);
  }

  /** Gives what went wrong, if the patch does not apply. */
  async #buildTree(
    tree: Tree,
    copy: CleanCopy,
    signal: AbortSignal,
  ): Promise<CommandRun | undefined> {
    const { patch, paths, undo, texts, withoutOutput } = tree;
    if (withoutOutput || this.options.setup.length > 0) {
      const touched = touchedBy(tree);
      // Output that git does not ignore may be in the patch.
      const isKept = (output: string) => touched.some((path) => isInside(output, path));
      const output = this.buildOutput.filter((path) => !isKept(path));
      await copy.onFiles(["rm", "-rf"], output);
    }
    if (undo?.fault) return refusedPatch(NOT_WHOLE, undo.fault);
    const file = join(this.snapshot.folder, `${this.#patches++}.patch`);
    try {
      if (undo) await copy.apply(["--reverse", undo.file], isCommitted(tree));
      await patch?.save(file, paths);
      if (patch) await copy.apply([file], isCommitted(tree));
    } catch (error) {
      signal.throwIfAborted();
      return refusedPatch("`git apply` failed", messageOf(error));
    } finally {
      fs.rmSync(file, { force: true });
    }
    const lacks = tree.commit && !tree.mayLack && lacksOf(copy.changes);
    if (lacks) return refusedPatch(NOT_WHOLE, `The copy ${lacks}`);
    try {
      if (texts) await this.#write(texts, copy);
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      return refusedPatch("A file cannot be written", messageOf(error));
    }
  }

  #updateGit(tree: Tree, copy: CleanCopy, signal: AbortSignal) {
    const { mergeBase } = this.snapshot;
    const { patch, texts, commit = patch ? undefined : mergeBase } = tree;
    for (const path of texts && (isCommitted(tree) || mergeBase) ? texts.keys() : []) {
      copy.changes.set(gitName(path), { kind: "create", isCommitted: true });
    }
    return updateGit(this.snapshot, copy, commit, signal);
  }

  async #write(texts: ReadonlyMap<string, string>, copy: CleanCopy): Promise<void> {
    const paths = [...texts.keys()];
    const roots = [this.snapshot.start, copy.root.path];
    const files = roots.flatMap((root) => paths.map((path) => join(root, path)));
    if (files.some((file) => resolveLinks(file) !== file)) throw new Error("It is behind a link.");
    // Under an overlay, these bring each file and its folders to where we can write.
    await copy.onFiles(["touch"], paths).catch(async () => {
      await copy.onFiles(["mkdir", "-p"], paths.map(dirname));
      await copy.onFiles(["touch"], paths);
    });
    for (const [path, text] of texts) fs.writeFileSync(join(copy.root.path, path), text);
  }

  async #runCommands(trial: Trial, copy: CleanCopy, request: TrialRequest, isAgain: boolean) {
    const { commands, testReport, tracked, runCommand } = this.options;
    const { purpose, signal, only, limitOf } = request;
    const { start, repository } = this.snapshot;
    // A new test file can move any test to another shard, so the shards of a suite share their tests.
    const suites = commands.map((command) => command.replace(SHARD, ""));
    const suiteOf = (index: number): number => suites.indexOf(suites[index] ?? "");
    const testsFor = (index: number) =>
      only?.tests.filter(({ command }) => suiteOf(command) === suiteOf(index));
    const wanted = new Set([...commands.keys()].filter((index) => testsFor(index)?.length));
    const last = only && !only.files ? Math.max(...wanted) : Infinity;
    for (const [index, command] of commands.entries()) {
      if (index > last) break;
      if (only && !wanted.has(index) && (isAgain || ONLY_CHECKS.test(command))) continue;
      const own = testsFor(index);
      const isNarrow = own !== undefined && !own.some(isCommand);
      const watch = watchTests({
        tmp: copy.shell.tmp,
        root: copy.root,
        start,
        prefix: repository.prefix,
        testReport,
        ...(isNarrow && { only: own, onlyFiles: only?.files ?? [] }),
      });
      const run = await runCommand(copy.shell, command, signal, watch.prelude, limitOf?.(index));
      signal.throwIfAborted();
      const { tests, ...report } = watch.read();
      const step: Step = { ...run, ...report, index, testCount: 0, hasFailedTests: false };
      for (const reported of tests) {
        const shared = `${suiteOf(index)} ${reported.id}`;
        const id = trial.tests.has(shared) ? `${index} ${reported.id}` : shared;
        const test = Object.assign(reported, { command: index, id });
        trial.tests.set(test.id, test);
        step.testCount += Number(hasRun(test));
        step.hasFailedTests ||= hasFailed(test);
      }
      // With most tests left out, a runner may fail for want of tests or of coverage.
      if (isNarrow && report.runners.length > 0 && !run.wasStopped) step.passed = true;
      if (!step.passed && step.hasFailedTests) {
        const runners = tests.flatMap(({ status, runner }) => (status === "failed" ? runner : []));
        step.laterSteps = laterSteps(
          { prefix: repository.prefix, start, tracked },
          command,
          runners,
        );
      }
      trial.steps.push(step);
      if (purpose === "patched" && failedByItself(step)) break;
    }
  }
}

/** The patch under proof stays as the checkout has it, committed or not. All else is committed. */
const isCommitted = ({ patch, commit }: Tree): boolean => !patch || commit !== undefined;

const touchedBy = ({ patch, undo }: Tree): string[] => [
  ...(patch?.paths ?? []),
  ...(undo?.paths ?? []),
];

export function refusedPatch(what: string, output: string): CommandRun {
  return { command: "git apply", passed: false, wasStopped: false, what, output, notes: [] };
}
