import * as fs from "node:fs";
import { join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import type { Repository } from "../../protocol/workspace.js";
import type { TreeEntry } from "../git/git.js";
import { asText, folderOf, foldersAbove, type Name, onDisk } from "../git/names.js";
import {
  hashAlgorithm,
  privateFolder,
  removePrivateFolder,
  withFilter,
  withPrivateGit,
} from "../git/private-git.js";
import { blobId, convertedId, copyFileOrLink, type FileState } from "./file-state.js";
import { IndexEntry, stagedFiles } from "./git-index.js";
import { WorkingTree } from "./working-tree.js";

/** Uncommitted files that no rule lets the run write are copied too, for a revert, up to this many. */
const SPARE_COPIES = 200;
/** A larger file is not read again to see whether only its line ends have changed. */
const MAX_TEXT_BYTES = 2 ** 20;
const MAX_POINTER_BYTES = 1024;

/** Each file that is not as it was at the start, with its state now: none, if it is gone. */
export type Differences = Map<Name, FileState | undefined>;

/** The working tree at the start of a run, and how it differs now. */
export class Baseline {
  readonly tree: WorkingTree;
  /** All but the files that git watches. */
  readonly files = new Map<Name, FileState>();
  /** Holds the earlier content that git lacks: that of modified and untracked files. */
  copies: string | undefined;
  readonly copied = new Set<Name>();
  /** The files last seen with the content of their Git LFS pointer, which may take long to read. */
  private readonly fetched: Differences = new Map();
  private staged: Name[] = [];
  /** The files whose start is not what was on disk. Git does not watch them for us. */
  private readonly pinned = new Set<Name>();
  private readonly folders: string[] = [];
  private algorithm = "sha1";

  constructor(
    readonly repository: Repository,
    private readonly paths: PathRules,
  ) {
    this.tree = new WorkingTree(repository, (path) => paths.isScratch(path));
  }

  /** `keepContent` is for a patch or a revert. */
  async take(keepContent: boolean): Promise<void> {
    this.algorithm = await hashAlgorithm(this.repository);
    // The staged files only serve a warning, and a partial clone may lack the trees.
    const staging = keepContent ? stagedFiles(this.repository).catch(() => []) : [];
    const { filtered } = this.tree.index;
    await this.tree.scan((name, state) => {
      this.files.set(name, state);
      const entry = this.entryOf(name);
      if (state.fresh || !entry?.clean || filtered.has(name)) this.fingerprint(name, state);
      if (entry && filtered.has(name) && this.isBlob(entry, name, state, ["eol"]))
        filtered.delete(name);
      if ((entry?.clean && !filtered.has(name)) || !keepContent || !state.hash) return;
      // Without the user's filters, git takes an LFS file with new times for a modified one.
      if (entry?.mode === state.mode && this.isBlob(entry, name, state, ["lfs"]))
        entry.clean = true;
      else if (this.isWorthKeeping(this.pathOf(name))) this.keep(name);
    });
    this.staged = await staging;
    for (const { folder, repository, commit } of keepContent ? this.tree.index.submodules : []) {
      // A shallow submodule that was moved lacks the commit: then the folder as a whole is named.
      const names = await stagedFiles(repository, commit).catch(() => [""]);
      this.staged = this.staged.concat(names.map((name) => folder + name));
    }
  }

  /** Takes this blob, or no file, for how a file was at the start. Gives what takes that back. */
  pin(name: Name, blob: TreeEntry | undefined): () => void {
    const { entries, folders } = this.tree.index;
    const put = (entry: IndexEntry | undefined, state?: FileState): void => {
      if (entry) entries.set(name, entry);
      else entries.delete(name);
      if (state) this.files.set(name, state);
      else this.files.delete(name);
    };
    const [entry, state] = [entries.get(name), this.files.get(name)];
    const wasPinned = this.pinned.has(name);
    put(blob && new IndexEntry(`H ${blob.mode} ${blob.id} 0`, 0, true));
    this.pinned.add(name);
    if (blob) for (const folder of foldersAbove([name])) folders.add(folder);
    return () => {
      put(entry, state);
      if (!wasPinned) this.pinned.delete(name);
    };
  }

  /** A folder of our own that lasts until `discard`. */
  newFolder(): string {
    const folder = privateFolder();
    this.folders.push(folder);
    return folder;
  }

  entryOf(name: Name): IndexEntry | undefined {
    return this.tree.index.entries.get(name);
  }

  /** Whether the file was on disk at the start. */
  had(name: Name): boolean {
    return this.files.has(name) || this.entryOf(name)?.watched === true;
  }

  /** Whether the file was this blob at the start. Git writes zeros for no file. */
  beganAs(name: Name, blob: string): boolean {
    if (!this.had(name)) return /^0+$/.test(blob);
    const entry = this.entryOf(name);
    return blob === (entry?.clean ? entry.id : this.files.get(name)?.hash);
  }

  isStaged(name: Name): boolean {
    return this.staged.includes(name);
  }

  /** Nothing for a file that was untracked or staged at the start. */
  committedId(name: Name): string | undefined {
    return this.isStaged(name) ? undefined : this.entryOf(name)?.id;
  }

  /** What a fresh checkout of the commit would not have had as it was at the start. */
  uncommitted(): Name[] {
    const { entries } = this.tree.index;
    const names = new Set(this.staged.filter((name) => !this.pinned.has(name)));
    for (const name of this.files.keys()) if (!entries.has(name)) names.add(name);
    for (const [name, entry] of entries) {
      const state = this.files.get(name);
      if (entry.clean || (entry.isSparse && !state)) continue;
      if (state?.hash !== entry.id || state.mode !== entry.mode) names.add(name);
    }
    return [...names];
  }

  isHidden(name: Name): boolean {
    return this.paths.isHidden(this.pathOf(name), false);
  }

  async differences(): Promise<Differences> {
    const found: Differences = new Map();
    const suspects = await this.tree.index.suspects();
    for (const name of this.pinned) suspects.add(name);
    const missing = new Set([...this.files.keys(), ...suspects].filter((name) => this.had(name)));
    await this.tree.scan((name, now) => {
      missing.delete(name);
      // A file that a sparse checkout left out is not new: a patch must start from the commit's.
      const entry = this.entryOf(name);
      if (entry?.isSparse && !this.had(name)) this.pin(name, entry);
      if (!this.isUnchanged(name, now)) found.set(name, now);
    }, suspects);
    for (const name of await this.fetchedIn(found)) found.delete(name);
    for (const name of missing) found.set(name, undefined);
    return found;
  }

  /** `before` is known by its fingerprint, or else as `blob`. */
  same(name: Name, before?: FileState, now?: FileState, blob?: IndexEntry): boolean {
    if (!before || !now) return before === now;
    if (before.mode !== now.mode || before.size !== now.size) return false;
    const isUntouched = before.changedAt === now.changedAt && before.inode === now.inode;
    if (isUntouched && !(before.fresh && before.hash)) return true;
    this.fingerprint(name, now);
    if (before.hash) return before.hash === now.hash;
    return blob !== undefined && this.isBlob(blob, name, now, ["lfs", "eol"]);
  }

  /** Whether only the file's mode or line ends have changed. Git may store neither. */
  isAlike(name: Name, now: FileState | undefined): boolean {
    if (!now || !this.had(name) || now.size > MAX_TEXT_BYTES) return false;
    this.fingerprint(name, now);
    const [entry, before] = [this.entryOf(name), this.files.get(name)];
    if (entry?.clean) return this.isBlob(entry, name, now, ["eol"]);
    if (!before || !this.copies || !this.copied.has(name)) return false;
    const id = convertedId("eol", onDisk(this.copies, name), before, this.algorithm);
    return id !== undefined && this.isBlob({ id }, name, now, ["eol"]);
  }

  /** Reads the files now, so that a later state can be compared with them. */
  hashed(differences: Differences): Differences {
    for (const [name, state] of differences) this.fingerprint(name, state);
    return differences;
  }

  fingerprint(name: Name, state: FileState | undefined): void {
    if (state) state.hash ??= blobId(this.fileOf(name), state, this.algorithm);
  }

  /** For opening the file. `pathOf` is for judging and showing it. */
  fileOf(name: Name): fs.PathLike {
    return onDisk(this.repository.root, name);
  }

  pathOf(name: Name): string {
    return join(this.repository.root, asText(name));
  }

  discard(): void {
    this.tree.index.discard();
    for (const folder of this.folders.splice(0)) removePrivateFolder(folder);
    this.copies = undefined;
  }

  /** The Git LFS pointers that have given way to the content that they name. */
  private async fetchedIn(found: Differences): Promise<Name[]> {
    const names = [...found].flatMap(([name, now]) => {
      const [entry, before] = [this.entryOf(name), this.files.get(name)];
      if (!now || !entry?.clean || !before) return [];
      if (before.mode !== now.mode || before.size > MAX_POINTER_BYTES) return [];
      const isKnown = this.same(name, this.fetched.get(name), now);
      if (!isKnown && convertedId("lfs", this.fileOf(name), now, this.algorithm) !== entry.id)
        return [];
      this.fetched.set(name, now);
      return name;
    });
    if (names.length === 0) return [];
    return withPrivateGit(this.repository, [], (git) =>
      withFilter(git, names, (it) => it === "lfs"),
    );
  }

  private isUnchanged(name: Name, now: FileState): boolean {
    const entry = this.entryOf(name);
    if (!entry?.watched) {
      return this.same(name, this.files.get(name), now, entry?.clean ? entry : undefined);
    }
    // Git has compared the content, but without the LFS filter.
    this.fingerprint(name, now);
    if (entry.mode !== now.mode) return false;
    return this.isBlob(entry, name, now, this.pinned.has(name) ? ["lfs", "eol"] : ["lfs"]);
  }

  private isBlob({ id }: { id: string }, name: Name, state: FileState, ways: ("lfs" | "eol")[]) {
    if (state.hash === id) return true;
    return ways.some((by) => convertedId(by, this.fileOf(name), state, this.algorithm) === id);
  }

  private isWorthKeeping(path: string): boolean {
    if (this.paths.canWrite(path)) return true;
    return this.copied.size < SPARE_COPIES && !this.paths.isHidden(path, false);
  }

  private keep(name: Name): void {
    this.copies ??= this.newFolder();
    fs.mkdirSync(onDisk(this.copies, folderOf(name)), { recursive: true });
    copyFileOrLink(this.fileOf(name), onDisk(this.copies, name));
    this.copied.add(name);
  }
}
