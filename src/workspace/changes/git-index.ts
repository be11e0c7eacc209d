import {
  copyFileSync,
  lstatSync,
  type PathLike,
  readdirSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../protocol/workspace.js";
import { orUndefined } from "../../util/or-undefined.js";
import { headCommit, resolveRevision } from "../git/git.js";
import { folderOf, type Name, onDisk, recordsOf } from "../git/names.js";
import {
  customFilters,
  type PrivateGit,
  privateFolder,
  removePrivateFolder,
  withFilter,
  withPrivateGit,
} from "../git/private-git.js";
import { MODE, statsOf } from "./file-state.js";

export const SUBMODULE = "160000";
/** About 1,500 files. From here on git checks files quicker than we do, though it must start first. */
const LARGE_INDEX_BYTES = 128 * 1024;
const LIST = ["ls-files", "-z", "-v", "--stage"];
/** The name, time and size in what `git ls-files -z --debug` prints. */
const STAT_RECORD = /([^\0]+)\0.*\n {2}mtime: (\d+):(\d+)\n.*\n.*\n {2}size: (\d+).*\n/g;

/** A record "H 100644 ID 0\tNAME" of a listing, which is cut up only if the file changes. */
export class IndexEntry {
  /** The file on disk was this blob at the start, so its content need not be read or kept. */
  clean: boolean;
  /** Git tells if it changes: we do not look at it until then. */
  watched: boolean;

  constructor(
    private readonly listing: string,
    private readonly start: number,
    watched: boolean,
  ) {
    // Any other letter is for a file that is modified, unmerged or taken on trust.
    this.clean = listing[start] === "H";
    this.watched = watched && this.clean;
  }

  /** A sparse checkout leaves it off the disk. */
  get isSparse(): boolean {
    return this.listing[this.start]?.toUpperCase() === "S";
  }

  get mode(): string {
    return this.listing.slice(this.start + 2, this.start + 8);
  }

  get id(): string {
    return this.listing.slice(this.start + 9, this.listing.indexOf(" ", this.start + 9));
  }
}

interface Listing {
  folder: Name;
  repository: Repository;
  stamp: string | undefined;
  text: string;
  isNew?: boolean;
}

/** What the indexes of a repository and of those in it held at the start. They are only read. */
export class StartIndex {
  readonly entries = new Map<Name, IndexEntry>();
  /** The folders that hold a tracked file or are a submodule. */
  readonly folders = new Set<Name>([""]);
  /** The commit that each submodule should be at, by its folder. */
  readonly pinned = new Map<Name, string>();
  /** The files that a filter other than Git LFS may store in another form than the disk's. */
  readonly filtered = new Set<Name>();
  readonly submodules: { folder: Name; repository: Repository; commit: string }[] = [];
  private readonly copies: { folder: Name; repository: Repository; dir: string }[] = [];
  /** Each index as it was last read. */
  private readonly latest: Listing[] = [];

  /** Adds the index of the repository that lies in `folder`. */
  async add(folder: Name, repository: Repository): Promise<void> {
    const commit = this.pinned.get(folder);
    if (commit) this.submodules.push({ folder, repository, commit });
    const index = join(repository.gitDir, "index");
    const stats = statSync(index, { throwIfNoEntry: false });
    if (!stats) return;
    const stamp = stampOf(repository);
    return withPrivateGit(repository, [repository], async (git) => {
      linkSharedIndexes(repository.gitDir, git);
      const list = async (watched: boolean, ...flags: string[]) => {
        const { stdout } = await git.run([...LIST, ...flags], { index });
        const text = stdout.toString("latin1");
        this.addRecords(folder, text, watched);
        this.latest.push({ folder, repository, stamp, text });
      };
      if (stats.size < LARGE_INDEX_BYTES) {
        await list(false, "--modified");
        return this.noteFiltered(git, folder, repository);
      }

      const dir = privateFolder();
      this.copies.push({ folder, repository, dir });
      const copy = join(dir, "index");
      copyFileSync(index, copy);
      // By its index's time git knows which files are too new to be judged by theirs.
      utimesSync(copy, stats.atime, Math.floor(stats.mtimeMs / 1000));
      const refresh = ["update-index", "--no-split-index", "--ignore-submodules", "--refresh"];
      const dirty = git
        .run(refresh, { index: copy, accept: 1 })
        .then(({ stdout }) => (stdout.length === 0 ? [] : modified(git, dir)));
      const [, changed] = await Promise.all([list(true), dirty]);
      for (const name of changed) {
        const entry = this.entries.get(folder + name);
        if (entry) entry.clean = entry.watched = false;
      }
      await this.noteFiltered(git, folder, repository);
    });
  }

  get isRewritten(): boolean {
    return this.latest.some((it) => it.isNew || stampOf(it.repository) !== it.stamp);
  }

  /** What the indexes hold now. One that the run has broken or removed counts as it was before. */
  async now(): Promise<Map<Name, IndexEntry>> {
    const entries = new Map<Name, IndexEntry>();
    for (const listing of this.latest) {
      const { folder, repository } = listing;
      const stamp = stampOf(repository);
      if (stamp && stamp !== listing.stamp) {
        listing.text = await readIndex(repository, LIST).then(
          (output) => output.toString("latin1"),
          () => listing.text,
        );
        listing.stamp = stamp;
        listing.isNew = true;
      }
      for (const [name, entry] of entriesIn(listing.text, false)) entries.set(folder + name, entry);
    }
    return entries;
  }

  /** The watched files that git finds changed or gone. */
  async suspects(): Promise<Set<Name>> {
    const found = new Set<Name>();
    for (const { folder, repository, dir } of this.copies) {
      const names = await withPrivateGit(repository, [repository], (git) => modified(git, dir));
      for (const name of names)
        if (this.entries.get(folder + name)?.watched) found.add(folder + name);
    }
    return found;
  }

  /** The entries of these files, as `git update-index --index-info` takes them. */
  recordsOf(names: Name[]): string[] {
    return names.flatMap((name) => {
      const entry = this.entries.get(name);
      return entry ? `${entry.mode} ${entry.id}\t${name}` : [];
    });
  }

  discard(): void {
    for (const { dir } of this.copies) removePrivateFolder(dir);
  }

  /** Without its filter, git misjudges such a file. It is clean if it is as git last saw it. */
  private async noteFiltered(git: PrivateGit, folder: Name, repository: Repository): Promise<void> {
    const filters = await customFilters(repository);
    if (filters.length === 0) return;
    const index = join(repository.gitDir, "index");
    const { stdout } = await git.run(["ls-files", "-z", "--debug"], { index });
    const rows = stdout.toString("latin1").matchAll(STAT_RECORD);
    const seen = new Map(Array.from(rows, ([, name = "", ...stat]) => [name, stat.join()]));
    for (const name of await withFilter(git, [...seen.keys()], (it) => filters.includes(it))) {
      const entry = this.entries.get(folder + name);
      if (!entry) continue;
      this.filtered.add(folder + name);
      entry.watched = false;
      entry.clean ||= statRecord(onDisk(repository.root, name), entry.mode) === seen.get(name);
    }
  }

  private addRecords(folder: Name, listing: string, watched: boolean): void {
    for (const [below, entry] of entriesIn(listing, watched)) {
      const name = folder + below;
      if (entry.mode === SUBMODULE) {
        this.folders.add(`${name}/`);
        this.pinned.set(`${name}/`, entry.id);
      } else this.entries.set(name, entry);
      for (let above = folderOf(name); !this.folders.has(above); above = folderOf(above)) {
        this.folders.add(above);
      }
    }
  }
}

function* entriesIn(listing: string, watched: boolean): Generator<[Name, IndexEntry]> {
  for (let start = 0, end = 0; start < listing.length; start = end + 1) {
    end = listing.indexOf("\0", start);
    const name = listing.slice(listing.indexOf("\t", start) + 1, end);
    yield [name, new IndexEntry(listing, start, watched)];
  }
}

/** Nothing if the file is gone or has another mode. */
function statRecord(path: PathLike, mode: string): string | undefined {
  const stats = orUndefined(() => lstatSync(path, { bigint: true }));
  if (!stats || mode !== (stats.mode & 0o100n ? MODE.program : MODE.file)) return undefined;
  return [stats.mtimeNs / 10n ** 9n, stats.mtimeNs % 10n ** 9n, stats.size].join();
}

/** Differs once git has written the index anew. */
function stampOf({ gitDir }: Repository): string | undefined {
  const stats = statsOf(join(gitDir, "index"));
  return stats?.isFile() ? `${stats.ino} ${stats.ctimeMs}` : undefined;
}

function readIndex(repository: Repository, args: string[]): Promise<Buffer> {
  return withPrivateGit(repository, [repository], async (git) => {
    linkSharedIndexes(repository.gitDir, git);
    return (await git.run(args, { index: join(repository.gitDir, "index") })).stdout;
  });
}

/** The files that differ between a commit and the index. None, where there is no commit yet. */
export async function stagedFiles(repository: Repository, commit?: string): Promise<Name[]> {
  const head = await (commit ? resolveRevision(repository, commit) : headCommit(repository));
  if (!head) return [];
  const args = ["diff-index", "--cached", "--name-only", "-z", "--no-renames", head];
  return recordsOf(await readIndex(repository, args));
}

/** Git seeks the other half of a split index in the git directory. */
export function linkSharedIndexes(gitDir: string, git: PrivateGit): void {
  for (const name of readdirSync(gitDir)) {
    if (name.startsWith("sharedindex.")) symlinkSync(join(gitDir, name), join(git.dir, name));
  }
}

/** Git must not enter a submodule: there it would read the submodule's own config. */
async function modified(git: PrivateGit, dir: string): Promise<Name[]> {
  const index = join(dir, "index");
  // Git would take a missing index for an empty one, and find nothing changed.
  statSync(index);
  const args = ["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all"];
  return recordsOf((await git.run(args, { index })).stdout);
}
