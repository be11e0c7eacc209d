import { lstatSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Repository } from "../protocol/workspace.js";
import { type FileState, stateOf, UNREADABLE, unlessOutOfReach } from "./file-state.js";
import { type IndexEntry, readIndex, SUBMODULE } from "./git-index.js";
import { foldersAbove, IgnoreRules } from "./ignore-rules.js";
import { asText, type Name, onDisk } from "./names.js";
import { hashAlgorithm, isPrivateFolder } from "./private-git.js";
import { repositoryAt } from "./repository.js";

/** A scan lets the event loop run after this many files. */
const FILES_PER_TICK = 2000;

type Visit = (name: Name, state: FileState) => void;

/**
 * The files that git tracked or did not ignore when the run began, and all that have come since
 * and that it would not have ignored then. Files in submodules and nested repositories count as
 * any others. Only the first scan looks at an index, a config or a `.gitignore`.
 */
export class WorkingTree {
  readonly index = new Map<Name, IndexEntry>();
  /** The repository, and those nested in it. */
  readonly repositories: Repository[] = [];
  private readonly trackedFolders = new Set<Name>();
  private readonly rules: IgnoreRules;

  constructor(
    private readonly repository: Repository,
    private readonly isScratch: (path: string) => boolean,
  ) {
    this.rules = new IgnoreRules(repository);
  }

  /** Whether the first scan passed over this folder, because git ignores it. */
  ignores(folder: Name): boolean {
    return [...foldersAbove([`${folder}x`])].some((above) => this.rules.isIgnored(above));
  }

  async scan(visit: Visit): Promise<void> {
    const first = this.repositories.length === 0;
    if (first) await this.addRepository("", this.repository);
    const folders: Name[] = [""];
    const take = (name: Name, stats: Stats) => {
      const state = stateOf(stats);
      if (state) visit(name, state);
      else if (stats.isDirectory()) folders.push(name);
    };
    let seen = 0;
    // Git is asked once a round, about all new names together.
    while (folders.length > 0) {
      const unknown = new Map<Name, Stats>();
      for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
        const entries = this.list(folder);
        if (!entries) visit(folder.slice(0, -1), UNREADABLE);
        else if (first) await this.learn(folder, entries);
        for (const [name, stats] of entries ?? []) {
          const counts = this.counts(name);
          if (counts === undefined) unknown.set(name, stats);
          else if (counts) take(name, stats);
          if (++seen % FILES_PER_TICK === 0) await setImmediate();
        }
      }
      await this.rules.judge([...unknown.keys()]);
      for (const [name, stats] of unknown) if (!this.rules.isIgnored(name)) take(name, stats);
    }
  }

  /** Nothing if git must be asked. */
  private counts(name: Name): boolean | undefined {
    if (this.index.has(name) || this.trackedFolders.has(name)) return true;
    if (/(?:^|\/)\.git\/?$/.test(name)) return false;
    const ignored = this.rules.isIgnored(name);
    if (ignored !== undefined) return !ignored;
    const path = join(this.repository.root, asText(name.replace(/\/$/, "")));
    return isPrivateFolder(path) || this.isScratch(path) ? false : undefined;
  }

  /** A folder's entries, those of folders ending in a slash; nothing if it may not be read. */
  private list(folder: Name): Map<Name, Stats> | undefined {
    const { root } = this.repository;
    const entries = new Map<Name, Stats>();
    try {
      for (const entry of readdirSync(onDisk(root, folder), "latin1")) {
        const name = folder + entry;
        const stats = lstatSync(onDisk(root, name), { throwIfNoEntry: false });
        if (stats) entries.set(stats.isDirectory() ? `${name}/` : name, stats);
      }
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (folder !== "" && code === "EACCES") return undefined;
      if (folder === "" || code !== "ENOENT") throw error;
    }
    return entries;
  }

  private async learn(folder: Name, entries: Map<Name, Stats>): Promise<void> {
    if (folder !== "" && (entries.has(`${folder}.git`) || entries.has(`${folder}.git/`))) {
      const root = join(this.repository.root, asText(folder.slice(0, -1)));
      const nested = unlessOutOfReach(() => repositoryAt(root));
      const same = async (other: Repository) =>
        (await hashAlgorithm(other)) === (await hashAlgorithm(this.repository));
      if (nested && (await same(nested))) await this.addRepository(folder, nested);
    }
    if (entries.has(`${folder}.gitignore`)) this.rules.addGitignore(folder);
  }

  private async addRepository(folder: Name, repository: Repository): Promise<void> {
    this.repositories.push(repository);
    await this.rules.addRepository(folder, repository);
    const names: Name[] = [];
    for (const [inner, entry] of await readIndex(repository)) {
      const name = folder + inner;
      if (entry.mode === SUBMODULE) this.trackedFolders.add(`${name}/`);
      else this.index.set(name, entry);
      names.push(name);
    }
    for (const above of foldersAbove(names)) this.trackedFolders.add(above);
  }
}
