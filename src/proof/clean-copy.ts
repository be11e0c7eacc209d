/** The workspace as it was at the start, and a fresh copy of it for each try. */
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { programFinder, requireProgram, runProgram } from "../process/programs.js";
import { ConfigError, messageOf } from "../protocol/ending.js";
import type { FolderCopy, Shell } from "../protocol/shell.js";
import type { Repository } from "../protocol/workspace.js";
import { isInside } from "../util/paths.js";
import { firstLine, oneLine } from "../util/text.js";
import { withPrivateGit } from "../workspace/git/private-git.js";

const LARGE_COPY_MS = 1000;
const PATIENCE_MS = 500;

export interface CleanCopy {
  shell: Shell;
  /** Holds every file that was written in this try, by its path from the repository's root. */
  written: string;
  /** `written` holds the files that nothing touched too. */
  isWhole: boolean;
  /** Where the commands see the repository's root. */
  shownAt: string;
  apply(patchFile: string): Promise<void>;
}

export class CleanCopies {
  /** All that the proof keeps on disk lies in here. */
  readonly folder: string;
  /** The repository as it was. Nothing ever writes to it. */
  readonly start: string;
  private removal: Promise<void> | undefined;
  private isLarge = false;
  private next: FolderCopy[] | undefined;
  private open: Shell | undefined;
  private readonly closed = new AbortController();

  /** `outside` are the other folders that the model's commands can write. */
  constructor(
    private readonly repository: Repository,
    private readonly shell: Shell,
    private readonly outside: string[],
  ) {
    this.folder = fs.mkdtempSync(join(shell.folder, "proof-"));
    this.start = join(this.folder, "start", "0");
  }

  /** Also makes the first try's copy, so that a lack of room shows before anything is paid for. */
  async take(signal: AbortSignal): Promise<void> {
    fs.mkdirSync(dirname(this.start));
    const began = performance.now();
    for (const { at, from } of this.originals()) await this.copy(at, from, signal);
    this.isLarge = performance.now() - began > LARGE_COPY_MS;
    if (this.shell.kind !== "bubblewrap") this.leadGitToItsCopy();
    this.next = await this.fresh(signal);
  }

  /** One at a time. Each has the same path, which the names of tests may hold. */
  async use<T>(signal: AbortSignal, work: (copy: CleanCopy) => Promise<T>): Promise<T> {
    const copies = this.next ?? (await this.fresh(signal));
    this.next = undefined;
    const [{ at, from, overlay }] = copies as [FolderCopy];
    const shell = this.shell.onCopy(copies);
    this.open = shell;
    try {
      return await work({
        shell,
        written: overlay?.upper ?? from,
        isWhole: !overlay,
        shownAt: shell.kind === "bubblewrap" ? at : from,
        apply: (patchFile) => this.apply(patchFile, { at, from, overlay }, signal),
      });
    } finally {
      await shell.close();
      if (!this.closed.signal.aborted) await this.remove(join(this.folder, "try"));
    }
  }

  /** The folder moves out of the shell's, whose removal would hold up the result for all that time. */
  async close(): Promise<void> {
    this.closed.abort();
    const aside = `${this.shell.folder}-proof`;
    if (!fs.existsSync(this.folder)) return;
    fs.renameSync(this.folder, aside);
    await this.open?.close();
    this.removal = this.remove(aside);
    // A failure comes out in `removed`.
    this.removal.catch(() => {});
  }

  /** A large copy may take longer to remove than all else took, so the result does not wait for that. */
  async removed(): Promise<void> {
    const patience = this.isLarge ? [setTimeout(PATIENCE_MS, undefined, { ref: false })] : [];
    await Promise.race([this.removal, ...patience]);
  }

  private originals(): FolderCopy[] {
    const { root, commonDir } = this.repository;
    const folders = [root, ...this.outside];
    // The git folder of a linked worktree or a submodule lies outside, and takes the model's commits.
    if (!folders.some((folder) => isInside(folder, commonDir))) folders.push(commonDir);
    return folders.map((at, index) => ({ at, from: join(this.folder, "start", String(index)) }));
  }

  /** With no mounts, the copy's `.git` file would still name the real git folder, or none. */
  private leadGitToItsCopy(): void {
    const { gitDir, commonDir } = this.repository;
    const copied = this.originals()[1];
    if (!copied) return;
    const [link, tried] = [join(this.start, ".git"), join(this.folder, "try")];
    replace(link, `gitdir: ${join(tried, "1", relative(commonDir, gitDir))}\n`);
    // A submodule's config names its working tree.
    const setting = `\n[core]\nworktree = ${JSON.stringify(join(tried, "0"))}\n`;
    if (gitDir !== commonDir) return;
    replace(join(copied.from, "config"), fs.readFileSync(join(gitDir, "config"), "utf8") + setting);
  }

  private async fresh(signal: AbortSignal): Promise<FolderCopy[]> {
    const overlays = await this.shell.overlays();
    const copies: FolderCopy[] = [];
    fs.mkdirSync(join(this.folder, "try"));
    for (const [index, { at, from }] of this.originals().entries()) {
      const own = join(this.folder, "try", String(index));
      if (overlays) {
        for (const each of [own, `${own}-work`]) fs.mkdirSync(each);
        fs.chmodSync(own, fs.statSync(from).mode);
      } else await this.copy(from, own, signal);
      copies.push(
        overlays ? { at, from, overlay: { upper: own, work: `${own}-work` } } : { at, from: own },
      );
    }
    return copies;
  }

  /** No filter or hook of the checkout runs: the git folder is a private one. */
  private apply(patchFile: string, { from, overlay }: FolderCopy, signal: AbortSignal) {
    const { bwrap } = this.shell;
    const merged = overlay &&
      bwrap && [
        bwrap,
        "--dev-bind",
        "/",
        "/",
        "--die-with-parent",
        "--overlay-src",
        from,
        "--overlay",
        overlay.upper,
        overlay.work,
        from,
        "--chdir",
        from,
      ];
    return withPrivateGit(this.repository, [], async (git) => {
      git.takeAttributes();
      await git.run(["apply", "--whitespace=nowarn", patchFile], {
        workTree: from,
        via: merged || undefined,
        signal,
      });
    });
  }

  private async copy(from: string, to: string, signal: AbortSignal, tries = 3): Promise<void> {
    const stop = AbortSignal.any([signal, this.closed.signal]);
    try {
      await runProgram(this.program("cp"), ["-a", from, to], { signal: stop, timeoutMs: 0 });
    } catch (error) {
      stop.throwIfAborted();
      // Git's lock files come and go in a folder that other worktrees share.
      if (tries > 1 && messageOf(error).includes("No such file")) {
        await this.remove(to);
        return this.copy(from, to, signal, tries - 1);
      }
      const cause = oneLine(firstLine(messageOf(error)), 300);
      throw new ConfigError(
        "input",
        `--prove cannot make its clean copy (${cause}). Every file of ${this.repository.root} must be readable, and TMPDIR must have room for two copies of it.`,
      );
    }
  }

  /** Go's cache and an overlay's work folder are read-only. If we are killed, this still ends. */
  private async remove(folder: string): Promise<void> {
    // A disk that discards freed blocks makes each removal wait, so the files go side by side.
    const script = `{ find "$0" -depth -print0 | xargs -0 -P 16 -n 500 rm -rf; } 2>/dev/null
      rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0"; rm -rf "$0"; }`;
    const env = { PATH: "/usr/bin:/bin" };
    await runProgram(this.program("sh"), ["-c", script, folder], { env, timeoutMs: 0 });
  }

  private program(name: string): string {
    return requireProgram(name, programFinder(process.env.PATH ?? "", this.repository.root));
  }
}

/** A link in the file's place is not followed: it could lead to the original. */
function replace(file: string, text: string): void {
  fs.rmSync(file);
  fs.writeFileSync(file, text);
}
