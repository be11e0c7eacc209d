/** The repository as it was at the start, and a clean copy of it for each trial. */

import * as fs from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { programFinder, requireProgram, runProgram } from "../process/programs.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { PathRules } from "../protocol/permission.js";
import type { FolderCopy, Shell, WorkingCopy } from "../protocol/shell.js";
import type { GitChanges, Repository } from "../protocol/workspace.js";
import { inCopy } from "../sandbox/copy.js";
import { removeFolder } from "../sandbox/own-folder.js";
import { entriesOf, fileKind, textOrEmpty } from "../util/disk.js";
import { isInside } from "../util/paths.js";
import { firstLine, listOf, oneLine } from "../util/text.js";
import { asText } from "../workspace/git/names.js";
import { type GivenPatch, savePatchSince } from "../workspace/patch/given.js";
import { type FileChanges, lacksOf, noteSubmodules } from "./copy-git.js";
import { type Move, moveCopy, setsAttributes } from "./move.js";
import type { SharedPath } from "./runners/runner.js";

const SPARSE = "If the checkout is sparse, run `git sparse-checkout disable`.";
const LARGE_COPY_MS = 1000;
const PATIENCE_MS = 500;
/** Up to this many files, it takes longer to start the processes that would share the removal. */
const FEW_FILES = 200;

export interface CleanCopy {
  shell: Shell;
  /** Under an overlay, `root.path` holds only the files that were written. */
  root: SharedPath;
  hasOverlay: boolean;
  /** How its files differ from the checkout's. */
  changes: FileChanges;
  /** Takes the arguments of `git apply`. */
  apply(args: string[], isCommitted: boolean): Promise<unknown>;
  /** Runs a system program such as `rm` on these paths, which are from the root. */
  onFiles(command: string[], paths: readonly string[]): Promise<void>;
}

export class Snapshot {
  readonly repository: Repository;
  /** All that the proof keeps on disk lies in here. */
  readonly folder: string;
  /** The repository as it was. No trial writes to it. */
  readonly start: string;
  /** How many copies may be in use at once. */
  readonly width: number;
  /** The commit that the start is, if the patch is a branch's. */
  mergeBase: string | undefined;
  /** Sentences on what the copies do not show of that patch. */
  readonly gaps: string[] = [];
  readonly #free: number[];
  readonly #waiting: ((slot: number) => void)[] = [];
  readonly #open = new Set<Shell>();
  readonly #closed = new AbortController();
  #first: FolderCopy[] | undefined;
  #removal: Promise<void> | undefined;
  #isLarge = false;
  #base: string | undefined;
  /** How the start's files differ from the checkout's. */
  readonly #changes: FileChanges = new Map();

  /** `outside` are the other folders that the model's commands can write. */
  constructor(
    private readonly git: GitChanges,
    private readonly shell: Shell,
    private readonly outside: string[],
    private readonly paths: PathRules,
    sharesServices: boolean,
  ) {
    this.repository = git.repository;
    this.folder = fs.mkdtempSync(join(shell.folder, "proof-"));
    this.start = join(this.folder, "start", "0");
    this.width = sharesServices ? 1 : Math.min(4, Math.max(2, availableParallelism() >> 1));
    this.#free = Array.from({ length: this.width }, (_, slot) => slot);
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /**
   * `undo` is a patch that the checkout has and the start must lack. The first trial's copy is
   * made too, so that a lack of room shows before anything is paid for.
   */
  async take(signal: AbortSignal, undo?: GivenPatch): Promise<void> {
    this.mergeBase = undo?.mergeBase;
    fs.mkdirSync(dirname(this.start));
    const began = performance.now();
    for (const { at, from } of this.#originals()) await this.#copy(at, from, signal);
    this.#isLarge = performance.now() - began > LARGE_COPY_MS;
    for (const path of undo?.untracked ?? []) fs.rmSync(join(this.start, path), { force: true });
    if (undo) await this.#takeOut(undo, signal);
    this.#first = await this.#fresh(0, signal);
  }

  async #takeOut(undo: GivenPatch, signal: AbortSignal): Promise<void> {
    const file = join(this.folder, "undo.patch");
    await undo.save(file);
    const except = (undo.keptOut ?? []).map((path) => `--exclude=${path}`);
    try {
      const missing = await this.#applyToStart(file, ["--reverse", ...except], signal);
      if (missing.length > 0) throw new Error(`It lacks ${listOf(missing.map(asText))}. ${SPARSE}`);
    } catch (error) {
      signal.throwIfAborted();
      const cause = oneLine(messageOf(error), 500);
      throw new ConfigError("input", `The proof cannot take the changes out of its copy. ${cause}`);
    }
    noteSubmodules(this.#changes, undo.unfetched);
    if (this.lacks) this.gaps.push(`The copy without the patch ${this.lacks}`);
    if (undo.untried?.length) this.gaps.push(untriedGap(undo.untried));
  }

  /** What the start lacks of its commit, as the end of a sentence. */
  get lacks(): string | undefined {
    return lacksOf(this.#changes);
  }

  /** The patch from an older commit to HEAD, which is good until the next call. */
  async patchSince(commit: string) {
    const [file, nested] = [join(this.folder, "since.patch"), await this.git.repositories()];
    try {
      const { paths, unfetched } = await savePatchSince(this.repository, nested, commit, file);
      const lacks = lacksOf(noteSubmodules(new Map(), unfetched));
      return { paths, file, fault: lacks && `The copy ${lacks}` };
    } catch (error) {
      return { paths: [], file, fault: messageOf(error) };
    }
  }

  /** Makes the start what git's own merge gives: `base` is its patch, and replaces an earlier one. */
  async merge(base: string | undefined, signal: AbortSignal): Promise<void> {
    if (base === this.#base) return;
    // No copy may be in use: under an overlay, each reads the start itself.
    const slots = await Promise.all(Array.from({ length: this.width }, () => this.#freeSlot()));
    try {
      const applied = join(this.folder, "base.patch");
      await this.#applyToStart(applied, ["--reverse"], signal, false);
      if (base) fs.copyFileSync(base, applied);
      else fs.rmSync(applied, { force: true });
      await this.#applyToStart(applied, [], signal, false);
      this.#base = base;
    } finally {
      this.#first = undefined;
      for (const slot of slots) void this.#release(slot);
    }
  }

  async #applyToStart(file: string, flags: string[], signal: AbortSignal, isCommitted = true) {
    const to = { workTree: this.start, written: this.start };
    const move = { to, changes: this.#changes, isCommitted, readsLfs: true, signal };
    return this.#move([...flags, file], move);
  }

  /** `args` end in the patch's file. */
  async #move(
    args: string[],
    move: Omit<Move, "repository" | "repositories" | "start" | "copyOf">,
  ) {
    if (isEmpty(args.at(-1) ?? "")) return [];
    const { repository, start } = this;
    const repositories = await this.git.repositories();
    const copyOf = (path: string): string => this.copyOf(path);
    return moveCopy({ ...move, repository, repositories, start, copyOf }, args);
  }

  /** Where the start has this path of the repository, or of its git folder. */
  copyOf(path: string): string {
    return inCopy(this.#originals(), path);
  }

  /** A copy for a model to work in, until the next is made. File tools cannot see an overlay. */
  async workingCopy(signal: AbortSignal, patchFile?: string): Promise<WorkingCopy> {
    await this.#remove(this.#slotFolder(this.width));
    const copies = await this.#fresh(this.width, signal, false);
    const folder = copies[0] as FolderCopy;
    const to = { workTree: folder.from, written: folder.from };
    const move = {
      to,
      changes: new Map(this.#changes),
      isCommitted: false,
      readsLfs: false,
      signal,
    };
    if (patchFile) await this.#move([patchFile], move);
    const shell = this.shell.onCopy(copies);
    this.#open.add(shell);
    return { shell, folder };
  }

  /**
   * Waits until a copy is free. Unless `whole`, it hides what the model's own commands cannot see.
   * `touched` are the files that `work` will patch.
   */
  async use<T>(
    { signal, whole, touched }: { signal: AbortSignal; whole: boolean; touched: string[] },
    work: (copy: CleanCopy) => Promise<T>,
  ): Promise<T> {
    const slot = await this.#freeSlot();
    const prepared = this.#first;
    this.#first = undefined;
    let shell: Shell | undefined;
    try {
      AbortSignal.any([signal, this.#closed.signal]).throwIfAborted();
      // On an overlay, a protected path is mounted from the start, which would hide its change.
      // New attributes can change any file.
      const isSealed = (path: string) =>
        this.paths.isSealed(join(this.repository.root, path), false);
      const mayOverlay = !touched.some((path) => isSealed(path) || setsAttributes(path));
      if (prepared && !mayOverlay) await this.#clear(this.#slotFolder(slot));
      const copies = (mayOverlay && prepared) || (await this.#fresh(slot, signal, mayOverlay));
      const [copy] = copies as [FolderCopy];
      const { at, from, overlay } = copy;
      const via = this.#mounted(copy);
      const to = { workTree: from, via, written: overlay?.upper ?? from };
      const changes = new Map(this.#changes);
      shell = this.shell.onCopy(copies, { whole });
      this.#open.add(shell);
      return await work({
        shell,
        root: { path: to.written, seenAs: shell.kind === "bubblewrap" ? at : from },
        hasOverlay: overlay !== undefined,
        changes,
        apply: (args, isCommitted) =>
          this.#move(args, { to, changes, isCommitted, readsLfs: whole || isCommitted, signal }),
        onFiles: async (command, paths) => {
          if (paths.length === 0) return;
          const [file, ...args] = [...via, this.#program("xargs"), "-0", ...command, "--"];
          const input = Buffer.from(paths.join("\0"));
          await runProgram(file as string, args, { cwd: from, env: SYSTEM, input, signal });
        },
      });
    } finally {
      await shell?.close();
      if (shell) this.#open.delete(shell);
      void this.#release(slot);
    }
  }

  /** The folder moves out of the shell's, whose removal would hold up the result for all that time. */
  async close(): Promise<void> {
    this.#closed.abort();
    const aside = `${this.shell.folder}-${basename(this.folder)}`;
    if (!fs.existsSync(this.folder)) return;
    fs.renameSync(this.folder, aside);
    await Promise.all([...this.#open].map((shell) => shell.close()));
    this.#removal = this.#remove(aside);
    // A failure comes out in `removed`.
    this.#removal.catch(() => {});
  }

  /** A large copy may take longer to remove than all else took, so the result does not wait for that. */
  async removed(): Promise<void> {
    const patience = this.#isLarge ? [setTimeout(PATIENCE_MS, undefined, { ref: false })] : [];
    await Promise.race([this.#removal, ...patience]);
  }

  async #freeSlot(): Promise<number> {
    return this.#free.shift() ?? new Promise<number>((go) => this.#waiting.push(go));
  }

  /** A copy that could not be removed makes the slot's next trial fail, with the cause. */
  async #release(slot: number): Promise<void> {
    if (!this.#closed.signal.aborted) await this.#clear(this.#slotFolder(slot)).catch(() => {});
    const next = this.#waiting.shift();
    if (next) next(slot);
    else this.#free.unshift(slot);
  }

  /** Node's own removal follows a link that is swapped in, but no process outlives bubblewrap. */
  async #clear(folder: string): Promise<void> {
    if ((await this.shell.overlays()) && holdsFew(folder)) removeFolder(folder);
    if (fs.existsSync(folder)) await this.#remove(folder);
  }

  #slotFolder(slot: number): string {
    return join(this.folder, `trial-${slot}`);
  }

  #originals(): FolderCopy[] {
    const { root, commonDir } = this.repository;
    const folders = [root, ...this.outside];
    // The git folder of a linked worktree or a submodule lies outside, and takes the model's commits.
    if (!folders.some((folder) => isInside(folder, commonDir))) folders.push(commonDir);
    return folders.map((at, index) => ({ at, from: join(this.folder, "start", String(index)) }));
  }

  async #fresh(slot: number, signal: AbortSignal, mayOverlay = true): Promise<FolderCopy[]> {
    const overlays = mayOverlay && (await this.shell.overlays());
    const copies: FolderCopy[] = [];
    fs.mkdirSync(this.#slotFolder(slot));
    for (const [index, { at, from }] of this.#originals().entries()) {
      const own = join(this.#slotFolder(slot), String(index));
      if (overlays) {
        for (const each of [own, `${own}-work`]) fs.mkdirSync(each);
        fs.chmodSync(own, fs.statSync(from).mode);
        copies.push({ at, from, overlay: { upper: own, work: `${own}-work` } });
      } else {
        await this.#copy(from, own, signal);
        copies.push({ at, from: own });
      }
    }
    if (this.shell.kind === "bubblewrap") return copies;
    for (const each of await this.git.repositories()) relinkGit(each, copies);
    return copies;
  }

  /** The start of a command line that runs a program of ours with the overlay in place. */
  #mounted({ from, overlay }: FolderCopy): string[] {
    const { bwrap } = this.shell;
    if (!overlay || !bwrap) return [];
    const mount = ["--overlay-src", from, "--overlay", overlay.upper, overlay.work, from];
    return [bwrap, "--dev-bind", "/", "/", "--die-with-parent", ...mount, "--chdir", from];
  }

  async #copy(from: string, to: string, signal: AbortSignal, tries = 3): Promise<void> {
    const stop = AbortSignal.any([signal, this.#closed.signal]);
    try {
      await runProgram(this.#program("cp"), ["-a", from, to], { signal: stop, timeoutMs: 0 });
    } catch (error) {
      stop.throwIfAborted();
      // Git's lock files come and go in a folder that other worktrees share.
      if (tries > 1 && messageOf(error).includes("No such file")) {
        await this.#remove(to);
        return this.#copy(from, to, signal, tries - 1);
      }
      const cause = oneLine(firstLine(messageOf(error)), 300);
      throw new ConfigError(
        "input",
        `The proof cannot make its clean copy (${cause}). Every file of ${this.repository.root} must be readable, and TMPDIR must have room for ${this.width + 1} copies of it.`,
      );
    }
  }

  /** Go's cache and an overlay's work folder are read-only. If we are killed, this still ends. */
  async #remove(folder: string): Promise<void> {
    // A disk that discards freed blocks makes each removal wait, so the files go side by side.
    const sideBySide = `{ find "$0" -depth -print0 | xargs -0 -P 16 -n 500 rm -rf; } 2>/dev/null`;
    const script = `${holdsFew(folder) ? "" : sideBySide}
      rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0"; rm -rf "$0"; }`;
    await runProgram(this.#program("sh"), ["-c", script, folder], { env: SYSTEM, timeoutMs: 0 });
  }

  #program(name: string): string {
    return requireProgram(name, programFinder(process.env.PATH ?? "", this.repository.root));
  }
}

const untriedGap = (paths: string[]): string =>
  `The change to the submodule ${listOf(paths)} is not proved, as it is not checked out. Run \`git submodule update --init --recursive\`.`;

const isEmpty = (file: string): boolean => !fs.statSync(file, { throwIfNoEntry: false })?.size;

function holdsFew(top: string): boolean {
  const folders = [top];
  let count = 0;
  for (const folder of folders) {
    const entries = entriesOf(folder);
    count += entries.length;
    if (count > FEW_FILES) return false;
    for (const entry of entries) if (entry.isDirectory()) folders.push(join(folder, entry.name));
  }
  return true;
}

const SYSTEM = { PATH: "/usr/bin:/bin" };

/** With no mounts, the copy's `.git` file and `core.worktree` would name the originals, or nothing. */
function relinkGit({ root, gitDir, commonDir }: Repository, copies: FolderCopy[]): void {
  const [tree, copy] = [inCopy(copies, root), inCopy(copies, gitDir)];
  // A nested repository may keep its data where nothing is copied.
  if (copy === gitDir) return;
  const [dotGit, config] = [join(tree, ".git"), join(copy, "config")];
  if (gitDir !== join(root, ".git") && fileKind(dotGit)) replace(dotGit, `gitdir: ${copy}\n`);
  const text = textOrEmpty(config);
  if (gitDir !== commonDir || !/worktree\s*=/i.test(text)) return;
  replace(config, `${text}\n[core]\nworktree = ${JSON.stringify(tree)}\n`);
}

/** A link in the file's place is not followed: it could lead to the original. */
function replace(file: string, text: string): void {
  fs.rmSync(file);
  fs.writeFileSync(file, text);
}
