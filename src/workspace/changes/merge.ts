/** Finds a merge that the run made, and takes git's own result of it for the run's start. */

import * as fs from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { HIDDEN_TEXT, type Work } from "../../protocol/workspace.js";
import { textOrEmpty } from "../../util/disk.js";
import { gitIn, headCommit, MERGE_TREE, resolveRevision } from "../git/git.js";
import { asText, type Name, recordsOf } from "../git/names.js";
import { type PrivateGit, withPrivateGit } from "../git/private-git.js";
import type { Baseline, Differences } from "./baseline.js";
import { statsOf } from "./file-state.js";
import { SUBMODULE } from "./git-index.js";

/** The first line of a merge's patch. `git apply` passes over it, and `--apply` reads it. */
export const MERGE_LINE = /^Merge: ([\da-f]{40,64})\n/;

/** A merge of the base. */
export interface Merge {
  commit: string;
  /** The files that git could not merge. For these, the run's start stays as it was. */
  conflicts: Name[];
  /** A patch of all else that the base brought. */
  patchFile: string;
  /** The files in that patch. */
  names: Set<Name>;
  /** Those of them that git has not updated in the checkout. */
  keptOut: string[];
  /** The commit where the run began, and the tree of git's own merge. */
  trees: [string, string];
}

const CHANGE = /:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g;
const PATCH = ["-r", "--no-renames", "--binary", "--full-index"];

const pathspecs = (names: readonly Name[], magic = "") =>
  names.map((name) => `:(top,literal${magic})${asText(name)}`);

/**
 * Appends the base's part of the run's patch to `file`. A patch should name a file once, so each of
 * `overlap`, which the run changed further, goes straight from the start to its form in git's index.
 */
export async function appendMerge(git: PrivateGit, merge: Merge, overlap: Name[], file: string) {
  const part = join(git.dir, "part");
  const append = async (command: string[], rest: string[]) => {
    await git.run([...command, ...PATCH, `--output=${part}`, ...rest]);
    await pipeline(fs.createReadStream(part), fs.createWriteStream(file, { flags: "a" }));
  };
  fs.appendFileSync(file, `Merge: ${merge.commit}\n`);
  const others = pathspecs([...merge.conflicts, ...overlap], ",exclude");
  await append(["diff-tree"], [...merge.trees, "--", ...others]);
  if (overlap.length === 0) return;
  await append(["diff-index", "--cached"], [merge.trees[0], "--", ...pathspecs(overlap)]);
}

export class MergeWatch {
  merge: Merge | undefined;
  /** The run merged something that is not its base, so all that came with it is the run's change. */
  isFlattened = false;
  /** The commit that a patch had merged, if one was applied. */
  applied: string | undefined;
  /** The commit where the work began. */
  begin: string | null = null;
  /** The hidden files that the run's commits have changed. Git leaves those alone on the disk. */
  hiddenInCommits: Name[] = [];
  #base = "";
  #leftOver = "";
  #heads = "";
  #startIndexTime: number | undefined;
  #found = Promise.resolve();
  #undo: (() => void)[] = [];

  constructor(
    private readonly baseline: Baseline,
    private readonly canWrite: (name: Name) => boolean,
  ) {}

  /** The ref is resolved now, since the run can move it. */
  async start(base: string | undefined): Promise<void> {
    const { repository } = this.baseline;
    this.#leftOver = this.#mergeHead();
    this.#startIndexTime = this.#indexTime();
    this.begin = await headCommit(repository);
    if (base === undefined) return;
    this.#base = await resolveRevision(repository, "--end-of-options", `${base}^{commit}`);
  }

  /** Begins where an earlier run did. Tells whether the merge that it made is still open. */
  goOnFrom({ commit, merged }: Work): boolean {
    this.begin = commit;
    const isOpen = merged === this.#leftOver;
    if (isOpen) this.#leftOver = "";
    return isOpen;
  }

  /** Starts no process while HEAD stays where it was. */
  async update(): Promise<void> {
    const head = await headCommit(this.baseline.repository).catch(() => null);
    const known = [this.begin, this.#leftOver];
    const heads = [head, this.#mergeHead(), this.applied].flatMap((id) =>
      id && !known.includes(id) ? id : [],
    );
    if (heads.join() !== this.#heads) this.#found = this.#found.then(() => this.#find(heads, head));
    this.#heads = heads.join();
    return this.#found;
  }

  /**
   * The conflicts that git marks only in its index, as of a binary or a deleted file. An edit of
   * the file resolves one too, unless it was git that brought the file back.
   */
  async unmarked(differences: Differences): Promise<Name[]> {
    const isAsGitLeftIt = (name: Name) => differences.has(name) !== this.baseline.had(name);
    const doubtful = this.merge?.conflicts.filter(isAsGitLeftIt) ?? [];
    if (doubtful.length === 0) return [];
    const unmerged = await this.#tagged("M");
    return doubtful.filter((name) => unmerged.has(name));
  }

  /** A stash, a cherry-pick or a three-way patch leaves its conflicts with no sign of a merge. */
  async mayHaveConflicts(): Promise<boolean> {
    if (this.merge || this.isFlattened) return true;
    if (this.#indexTime() === this.#startIndexTime) return false;
    // An index that the run has broken shows no conflict, and the patch does not need it.
    return (await this.#tagged("M").catch(() => new Set())).size > 0;
  }

  /** The files that the user's index now has as unmerged (M), or as left out by a sparse checkout (S). */
  async #tagged(tag: "M" | "S"): Promise<Set<Name>> {
    const list = ["-c", "core.fsmonitor=false", "ls-files", "-z", "-t"];
    const { stdout } = await gitIn(this.baseline.repository, list);
    return new Set(recordsOf(stdout).flatMap((row) => (row[0] === tag ? row.slice(2) : [])));
  }

  #indexTime(): number | undefined {
    return statsOf(join(this.baseline.repository.gitDir, "index"))?.ctimeMs;
  }

  #mergeHead(): string {
    const text = textOrEmpty(join(this.baseline.repository.gitDir, "MERGE_HEAD"));
    return /^[\da-f]{40,64}/.exec(text)?.[0] ?? "";
  }

  async #find(heads: string[], head: string | null): Promise<void> {
    const { repository, tree } = this.baseline;
    const start = this.begin;
    if (!start) return;
    await withPrivateGit(repository, tree.repositories, async (git) => {
      const shallow = textOrEmpty(join(repository.commonDir, "shallow"));
      fs.writeFileSync(join(git.dir, "shallow"), shallow);
      const ask = async (...args: string[]) =>
        String((await git.run(args, { accept: 1 })).stdout).trim();
      const shared = this.#base && (await ask("merge-base", this.#base, start, ...heads));
      const commit = shared && (await ask("rev-list", "-1", shared, `^${start}`));
      const hasMerged = async () =>
        heads.some((id) => id !== head) ||
        (await ask("rev-list", "--ignore-missing", "-1", "--merges", ...heads, `^${start}`)) !== "";
      this.isFlattened = !commit && (await hasMerged());
      if (commit !== (this.merge?.commit ?? "")) {
        for (const undo of this.#undo.splice(0)) undo();
        this.merge = commit ? await this.#take(git, start, commit) : undefined;
      }
      this.hiddenInCommits = head ? await this.#hiddenBetween(git, start, head) : [];
    });
  }

  async #hiddenBetween(git: PrivateGit, start: string, head: string): Promise<Name[]> {
    const { stdout } = await git.run(["diff-tree", "-r", "-z", "--name-only", start, head]);
    const hidden = recordsOf(stdout).filter((name) => this.baseline.isHidden(name));
    if (hidden.length === 0) return [];
    const others = new Set([...this.baseline.uncommitted(), ...(this.merge?.names ?? [])]);
    return hidden.filter((name) => !others.has(name));
  }

  async #take(git: PrivateGit, start: string, commit: string): Promise<Merge> {
    git.takeAttributes();
    const merged = await git.run([...MERGE_TREE, start, commit], { accept: 1 });
    const [tree = "", ...conflicts] = recordsOf(merged.stdout);
    const range = [start, tree, "--", ...pathspecs(conflicts, ",exclude")];
    // The merged blobs must outlive this git folder, as the run's patch is made against them.
    const folder = this.baseline.newFolder();
    fs.cpSync(join(git.dir, "objects"), join(folder, "objects"), { recursive: true });
    this.baseline.tree.repositories.push({ ...this.baseline.repository, commonDir: folder });
    const patchFile = join(folder, "base.patch");
    await git.run(["diff-tree", ...PATCH, `--output=${patchFile}`, ...range]);

    const touched = await this.baseline.differences();
    const listed = (await git.run(["diff-tree", "-r", "-z", ...range])).stdout.toString("latin1");
    const sparse = await this.#tagged("S");
    const names = new Set<Name>();
    const keptOut: string[] = [];
    for (const [, was, mode = "", oldId, id = "", status, name = ""] of listed.matchAll(CHANGE)) {
      names.add(name);
      // Git updates no protected file, and none outside a sparse checkout. The patch has them all the same.
      const isKeptOut = !touched.has(name) && (!this.canWrite(name) || sparse.has(name));
      const idOnDisk = this.baseline.files.get(name)?.hash ?? this.baseline.entryOf(name)?.id;
      const isOld = this.baseline.had(name) ? idOnDisk === oldId : status === "A";
      if (isKeptOut && isOld) keptOut.push(asText(name));
      if (isKeptOut || [was, mode].includes(SUBMODULE)) continue;
      // In the sandbox, git has a stand-in for a hidden file, and checks that out.
      const state = touched.get(name);
      const isStandIn =
        state?.size === HIDDEN_TEXT.length &&
        textOrEmpty(this.baseline.pathOf(name)) === HIDDEN_TEXT;
      if (isStandIn) this.baseline.fingerprint(name, state);
      const blob = { mode, id: (isStandIn && state.hash) || id };
      this.#undo.push(this.baseline.pin(name, status === "D" ? undefined : blob));
    }
    return { commit, conflicts, patchFile, names, keptOut, trees: [start, tree] };
  }
}
