/** Runs the commands on a clean copy with some of the patch. No tree is tried twice. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf } from "../protocol/ending.js";
import type { Shell } from "../protocol/shell.js";
import type { Patch, Repository } from "../protocol/workspace.js";
import { resolveLinks } from "../util/links.js";
import { orUndefined } from "../util/or-undefined.js";
import { isInside } from "../util/paths.js";
import { listOf } from "../util/text.js";
import { blobId, stateOf } from "../workspace/changes/file-state.js";
import type { CleanCopies, CleanCopy } from "./clean-copy.js";
import type { Selection } from "./source/test-files.js";
import { findReports, readReports, type TestReport } from "./test-report.js";

export interface CommandRun {
  command: string;
  passed: boolean;
  /** Such as "`npm test` exited 1". */
  what: string;
  output: string;
  notes: string[];
}

export interface Trial {
  /** In order. Only the baseline goes on after a failure. */
  runs: CommandRun[];
  failure: CommandRun | undefined;
  report: TestReport | undefined;
  /** The files of the repository that the commands changed. */
  wrote: string[];
  /** Of the part of the patch that was applied. */
  sha256: string;
  /** It was tried before, and this is what came of it then. */
  repeated?: true;
}

export interface TrialOptions {
  repository: Repository;
  commands: string[];
  testReport: string | undefined;
  /** From the repository's root. */
  tracked: string[];
  runCommand(shell: Shell, command: string, signal: AbortSignal): Promise<CommandRun>;
}

const NO_FILTERS =
  "Git's filters do not run in the copy, so a change to a Git LFS or git-crypt file cannot be proved.";

export const NO_PATCH = createHash("sha256").digest("hex");

export class Trials {
  private readonly known = new Map<string, Trial>();
  private first: Promise<Trial> | undefined;

  constructor(
    private readonly copies: CleanCopies,
    private readonly options: TrialOptions,
  ) {}

  baseline(signal: AbortSignal): Promise<Trial> {
    this.first ??= this.copies.use(signal, (copy) => this.run(copy, NO_PATCH, [], signal));
    return this.first;
  }

  async of(patch: Patch, { paths, texts }: Selection, signal: AbortSignal): Promise<Trial> {
    const baseline = await this.baseline(signal);
    const file = join(this.copies.folder, "try.patch");
    const sha256 = await patch.save(file, paths);
    if (sha256 === NO_PATCH) return baseline;
    const key = createHash("sha256")
      .update(JSON.stringify([sha256, ...texts]))
      .digest("hex");
    const known = this.known.get(key);
    if (known) return { ...known, repeated: true };

    const refused = (what: string, output: string, notes: string[] = []): Trial => {
      const failure = { command: "git apply", passed: false, what, output, notes };
      return { runs: [failure], failure, report: undefined, wrote: [], sha256 };
    };
    const bound = paths.filter((path) => linksByFullPath(this.options.repository.root, path));
    if (bound.length > 0) {
      const cause =
        "A link by an absolute path leads nowhere in another checkout. Make it relative";
      return refused("`git apply` gave a broken link", `${cause}: ${listOf(bound)}`);
    }

    const trial = await this.copies.use(signal, async (copy) => {
      try {
        await copy.apply(file);
      } catch (error) {
        signal.throwIfAborted();
        return refused("`git apply` failed", messageOf(error), [NO_FILTERS]);
      }
      for (const [path, text] of texts) fs.writeFileSync(join(copy.written, path), text);
      return this.run(copy, sha256, paths, signal);
    });
    this.known.set(key, trial);
    return trial;
  }

  private async run(
    copy: CleanCopy,
    sha256: string,
    patched: string[],
    signal: AbortSignal,
  ): Promise<Trial> {
    const { repository, commands, testReport, runCommand } = this.options;
    const inWorkspace = (root: string): string => resolve(root, repository.prefix);
    const workspace = inWorkspace(copy.written);
    const stale = testReport === undefined ? undefined : findReports(testReport, workspace);
    const wrote = this.watch(copy, patched);
    const runs: CommandRun[] = [];
    for (const command of commands) {
      const run = await runCommand(copy.shell, command, signal);
      signal.throwIfAborted();
      runs.push(run);
      if (!run.passed && sha256 !== NO_PATCH) break;
    }
    const [shownAs, start] = [inWorkspace(copy.shownAt), inWorkspace(this.copies.start)];
    const report =
      testReport === undefined || !stale
        ? undefined
        : readReports(testReport, { workspace, stale, shownAs, start });
    return { runs, failure: runs.find(({ passed }) => !passed), report, wrote: wrote(), sha256 };
  }

  /** Gives the tracked and patched files that have changed in the copy since this call. */
  private watch({ written, isWhole }: CleanCopy, patched: string[]): () => string[] {
    const statsOf = (file: string) =>
      orUndefined(() => fs.lstatSync(file, { throwIfNoEntry: false }));
    const contentOf = (file: string): string | undefined => {
      const stats = statsOf(file);
      const state = stats && stateOf(stats);
      return state && `${state.mode} ${blobId(file, state, "sha1")}`;
    };
    const applied = new Map(patched.map((path) => [path, contentOf(join(written, path))]));
    const hasChanged = (path: string): boolean => {
      const file = join(written, path);
      if (applied.has(path)) return applied.get(path) !== contentOf(file);
      const now = statsOf(file);
      if (!now && !isWhole) return false;
      const original = join(this.copies.start, path);
      return now?.mtimeMs !== statsOf(original)?.mtimeMs && contentOf(file) !== contentOf(original);
    };
    return () => [...new Set([...this.options.tracked, ...patched])].filter(hasChanged);
  }
}

/** Such a link works in the copy, which stands at or beside this checkout's path, and nowhere else. */
function linksByFullPath(root: string, path: string): boolean {
  const target = orUndefined(() => fs.readlinkSync(join(root, path))) ?? "";
  return isAbsolute(target) && isInside(root, resolveLinks(target));
}
