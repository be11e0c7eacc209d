/** What the run does through git's index, and which of its changes no patch can hold. */

import { join } from "node:path";
import { textOrEmpty } from "../../util/disk.js";
import { folderOf, type Name } from "../git/names.js";
import type { Baseline, Differences } from "./baseline.js";
import { statsOf } from "./file-state.js";
import { type IndexEntry, SUBMODULE } from "./git-index.js";

const OFF_DISK = "the run's sparse checkout has taken it off the disk";
const NO_GITLINKS = "a patch cannot add, move or remove a submodule";
const NOT_CHECKED_OUT = "in a submodule that was not checked out";
export const FILTERED = "git stores it through a filter, which is not run here";

export class IndexWatch {
  #obstacles = new Map<Name, string>();
  /** The files that git skipped at the start, and whether each was on disk all the same. */
  readonly #skipped = new Map<Name, boolean>();
  #patterns = "";

  constructor(private readonly baseline: Baseline) {}

  /** Comes before any file is pinned. */
  start(): void {
    const { tree, files } = this.baseline;
    for (const [name, entry] of tree.index.entries) {
      if (entry.isSparse) this.#skipped.set(name, files.has(name));
    }
    this.#patterns = this.#readPatterns();
  }

  /** `merged` are the paths that a merge of the base has brought. */
  async differences(merged = new Set<Name>()): Promise<Differences> {
    const { baseline } = this;
    const { index } = baseline.tree;
    const isPlain = this.#skipped.size === 0 && index.pinned.size === 0 && !index.isRewritten;
    if (isPlain) return baseline.differences();
    const now = await index.now();
    const isAsAtStart = (name: Name) => now.get(name)?.id === baseline.entryOf(name)?.id;
    const isOffDisk = (name: Name) => now.get(name)?.isSparse && !statsOf(baseline.fileOf(name));
    const newlyOff = (found: Differences) =>
      [...found.keys()].filter((name) => !this.#skipped.has(name) && isOffDisk(name));

    let found = await baseline.differences();
    // These are no deletions. They come back, or a gate could pass for the lack of them.
    const leftOut = newlyOff(found).filter(isAsAtStart);
    if (leftOut.length > 0) {
      const { revert } = await import("./revert.js");
      await revert(baseline, new Map(leftOut.map((name) => [name, undefined])));
      found = await baseline.differences();
    }
    this.#judgeAbsent(found, now, merged);

    const obstacles = new Map(newlyOff(found).map((name) => [name, OFF_DISK]));
    for (const [name, entry] of now) {
      if (!entry.isSparse || entry.mode === SUBMODULE || merged.has(name)) continue;
      if (!isAsAtStart(name) && isOffDisk(name)) obstacles.set(name, OFF_DISK);
    }
    for (const name of this.#submoduleChanges(found, now, merged)) obstacles.set(name, NO_GITLINKS);
    this.#obstacles = obstacles;
    return found;
  }

  /** The changes of which no right patch can be made, with the cause. Some are not in `differences`. */
  obstaclesIn(differences: Differences): Map<Name, string> {
    const { baseline } = this;
    const { filtered, pinned, submodules } = baseline.tree.index;
    const empty = [...pinned.keys()].filter(
      (it) => !submodules.some(({ folder }) => folder === it),
    );
    const found = new Map<Name, string>();
    for (const [name, now] of differences) {
      const entry = baseline.entryOf(name);
      const needsNoFilter = entry?.clean && (!now || now.hash === entry.id);
      if (filtered.has(name) && !needsNoFilter) found.set(name, FILTERED);
      if (!baseline.had(name) && empty.some((folder) => name.startsWith(folder))) {
        found.set(name, NOT_CHECKED_OUT);
      }
    }
    return new Map([...found, ...this.#obstacles]);
  }

  /** Of a file that is off the disk as it was at the start, only git knows if it was deleted. */
  #judgeAbsent(found: Differences, now: Map<Name, IndexEntry>, merged: Set<Name>): void {
    const { baseline } = this;
    const mayHaveCome = this.#readPatterns() !== this.#patterns;
    for (const [name, wasOnDisk] of this.#skipped) {
      if (wasOnDisk || found.get(name)) continue;
      const [before, entry] = [baseline.entryOf(name), now.get(name)];
      if (entry?.isSparse) found.delete(name);
      // `git read-tree` clears every mark, and deletes nothing.
      else if (before?.isSparse && !merged.has(name) && (mayHaveCome || !entry)) {
        baseline.pin(name, before);
        found.set(name, undefined);
      }
    }
  }

  /** The submodules that have come or gone, with their files and `.gitmodules`: half is no use. */
  #submoduleChanges(found: Differences, now: Map<Name, IndexEntry>, merged: Set<Name>): Name[] {
    const { pinned } = this.baseline.tree.index;
    const lists = [...found.keys()].filter((name) => name === `${folderOf(name)}.gitmodules`);
    const isRelisted = (name: Name) => lists.some((list) => name.startsWith(folderOf(list)));
    const isRemoved = (name: Name) =>
      now.get(name)?.mode !== SUBMODULE ||
      (isRelisted(name) && !now.get(name)?.isSparse && !statsOf(this.baseline.fileOf(name)));
    const paths = [...pinned.keys()].map((folder) => folder.slice(0, -1)).filter(isRemoved);
    for (const [name, entry] of lists.length > 0 ? now : []) {
      if (entry.mode === SUBMODULE && !pinned.has(`${name}/`) && isRelisted(name)) paths.push(name);
    }
    const own = paths.filter((name) => !merged.has(name));
    const isPart = (name: Name) => own.some((path) => name.startsWith(`${path}/`));
    return own.length > 0 ? [...own, ...lists, ...[...found.keys()].filter(isPart)] : [];
  }

  #readPatterns(): string {
    return textOrEmpty(join(this.baseline.repository.gitDir, "info/sparse-checkout"));
  }
}
