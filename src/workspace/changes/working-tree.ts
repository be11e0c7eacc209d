import { lstatSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Repository } from "../../protocol/workspace.js";
import { asText, folderOf, foldersAbove, type Name, onDisk } from "../git/names.js";
import { hashAlgorithm, isPrivateFolder } from "../git/private-git.js";
import { repositoryAt } from "../git/repository.js";
import { type FileState, isFresh, stateOf, UNREADABLE, unlessOutOfReach } from "./file-state.js";
import { StartIndex } from "./git-index.js";
import { IgnoreRules } from "./ignore-rules.js";

/** A scan lets the event loop run after this many folders. */
const FOLDERS_PER_TICK = 500;

/** A folder's name ends in a slash. */
type Entry = [name: Name, stats: Stats];

/**
 * The files that git tracked or did not ignore when the run began, and all that have come since
 * and that it would not have ignored then. Files in submodules and nested repositories count as
 * any others. Only the first scan looks at the user's index, config and `.gitignore` files.
 */
export class WorkingTree {
  readonly index = new StartIndex();
  /** The repository, and those nested in it. */
  readonly repositories: Repository[] = [];
  /** The names in each folder that git does not watch, good while the folder stays as it was. */
  private readonly listings = new Map<Name, { changedAt: number; inode: number; names: Name[] }>();
  readonly rules: IgnoreRules;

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

  /** Whether no scan will visit this file, because git ignores it or a folder above it. */
  async isIgnored(name: Name): Promise<boolean> {
    const way = [...foldersAbove([name]), name].filter((each) => each !== "");
    await this.rules.judge(way.filter((each) => this.isIncluded(each) === undefined));
    return way.some((each) => !this.isIncluded(each));
  }

  /** Visits each file; of those that git watches, only the `suspects`. */
  async scan(visit: (name: Name, state: FileState) => void, suspects = new Set<Name>()) {
    const first = this.repositories.length === 0;
    if (first) await this.addRepository("", this.repository);
    for (const name of suspects) this.listings.delete(folderOf(name));
    const folders: Entry[] = [["", lstatSync(this.repository.root)]];
    const take = ([name, stats]: Entry) => {
      const state = stateOf(stats);
      if (state) visit(name, state);
      else if (stats.isDirectory()) folders.push([name, stats]);
    };
    let seen = 0;
    // Git is asked once a round, about all new names together.
    while (folders.length > 0) {
      const unknown: Entry[] = [];
      for (let next = folders.pop(); next; next = folders.pop()) {
        const [folder, stats] = next;
        try {
          const names = this.listed(folder, stats) ?? readFolder(this.repository.root, folder);
          if (first && names.some((name) => name.includes(".git")))
            await this.readGitFiles(folder, names);
          for (const entry of this.entriesOf(next, names, suspects)) {
            const isIncluded = this.isIncluded(entry[0]);
            if (isIncluded === undefined) unknown.push(entry);
            else if (isIncluded) take(entry);
          }
        } catch (error) {
          const { code } = error as NodeJS.ErrnoException;
          if (folder === "" || (code !== "EACCES" && code !== "ENOENT")) throw error;
          if (code === "EACCES") visit(folder.slice(0, -1), UNREADABLE);
        }
        if (++seen % FOLDERS_PER_TICK === 0) await setImmediate();
      }
      await this.rules.judge(unknown.map(([name]) => name));
      for (const entry of unknown) if (!this.rules.isIgnored(entry[0])) take(entry);
    }
  }

  private listed(folder: Name, { ctimeMs, ino }: Stats): Name[] | undefined {
    const known = this.listings.get(folder);
    return known?.changedAt === ctimeMs && known.inode === ino ? known.names : undefined;
  }

  private entriesOf([folder, own]: Entry, all: Name[], suspects: Set<Name>): Entry[] {
    const names = all.filter(
      (name) => !this.index.entries.get(name)?.watched || suspects.has(name),
    );
    const unwatched = names.filter((name) => !suspects.has(name));
    if (!isFresh(own)) {
      this.listings.set(folder, { changedAt: own.ctimeMs, inode: own.ino, names: unwatched });
    }
    return names.flatMap((name): Entry[] => {
      const stats = lstatSync(onDisk(this.repository.root, name), { throwIfNoEntry: false });
      return stats ? [[stats.isDirectory() ? `${name}/` : name, stats]] : [];
    });
  }

  /** Nothing if git must be asked. */
  private isIncluded(name: Name): boolean | undefined {
    if (this.index.folders.has(name) || this.index.entries.has(name)) return true;
    if (/(?:^|\/)\.git\/?$/.test(name)) return false;
    const ignored = this.rules.isIgnored(name);
    if (ignored !== undefined) return !ignored;
    const path = join(this.repository.root, asText(name.replace(/\/$/, "")));
    // A scratch folder is entered all the same: a deny may cover a file in it.
    const passedOver = name.endsWith("/") ? isPrivateFolder(path) : this.isScratch(path);
    return passedOver ? false : undefined;
  }

  private async readGitFiles(folder: Name, names: Name[]): Promise<void> {
    if (folder !== "" && names.includes(`${folder}.git`)) {
      const root = join(this.repository.root, asText(folder.slice(0, -1)));
      const found = unlessOutOfReach(() => repositoryAt(root));
      const nested = found && { ...found, git: this.repository.git };
      if (nested && (await hashAlgorithm(nested)) === (await hashAlgorithm(this.repository))) {
        await this.addRepository(folder, nested);
      }
    }
    if (names.includes(`${folder}.gitignore`)) this.rules.addGitignore(folder);
  }

  private async addRepository(folder: Name, repository: Repository): Promise<void> {
    this.repositories.push(repository);
    await this.rules.addRepository(folder, repository);
    await this.index.add(folder, repository);
  }
}

function readFolder(root: string, folder: Name): Name[] {
  return readdirSync(onDisk(root, folder), "latin1").map((entry) => folder + entry);
}
