/** Makes a checkout what a whole copy of it holds: ignored files and git's own folder too. */

import * as fs from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Repository } from "../protocol/workspace.js";
import { fileKind } from "../util/disk.js";
import { foldersUp, isInside } from "../util/paths.js";
import { contentOf, copyFileOrLink, stateOf } from "./changes/file-state.js";
import { gitIn } from "./git/git.js";
import { asText, folderOf, type Name, onDisk } from "./git/names.js";

/** What the worktrees of one repository have in common. Another may have added to it meanwhile. */
const SHARED = ["objects", "refs", "logs/refs", "packed-refs", "reftable", "config", "worktrees"];
const FILES_PER_PAUSE = 200;

export interface Start {
  /** Where the copy of this path lies. */
  copyOf(path: string): string;
  /** What has not changed since this time is as it was copied. */
  since: number;
  commit: string | null;
  /** This path is the run's own, and stays as it is. */
  keeps(path: string): boolean;
  /** These go back first, so that a reset which is stopped seldom leaves half a patch. */
  changed: string[];
  signal: AbortSignal;
}

export async function restore(repository: Repository, start: Start): Promise<void> {
  const { root, gitDir, commonDir } = repository;
  const isShared = fileKind(join(start.copyOf(commonDir), "worktrees")) !== undefined;
  const shared = isShared ? SHARED.map((name) => join(commonDir, name)) : [];
  const keeps = (path: string) => shared.includes(path) || start.keeps(path);
  for (const top of isInside(root, gitDir) ? [root] : [root, gitDir]) {
    await mirror(top, gitDir, { ...start, keeps });
  }
  if (!isShared || !start.commit) return;
  await gitIn(repository, ["-c", "core.hooksPath=/dev/null", "update-ref", "HEAD", start.commit]);
}

async function mirror(top: string, gitDir: string, start: Start): Promise<void> {
  const { copyOf, since, keeps, changed, signal } = start;
  const urgent = new Set([gitDir, ...changed].flatMap(foldersUp));
  const later: (() => unknown)[] = [];
  let visited = 0;
  const copy = copyOf(top);
  const shown = (name: Name) => join(top, asText(name));
  const statIn = (base: string, name: Name) =>
    fs.lstatSync(onDisk(base, name), { throwIfNoEntry: false });
  const namesIn = (base: string, name: Name) =>
    fs.readdirSync(onDisk(base, name), "latin1").map((entry) => join(name, entry));

  /** `was` is nothing for what the start lacked. The files of a moved folder keep their times. */
  async function visit(name: Name, was: fs.Stats | undefined, isMoved: boolean): Promise<void> {
    if (keeps(shown(name))) return;
    // Half of a git folder may be corrupt, so no stop comes within it.
    const isGit = isInside(gitDir, shown(name));
    if (!isGit && ++visited % FILES_PER_PAUSE === 0) {
      await setImmediate();
      signal.throwIfAborted();
    }
    const path = onDisk(top, name);
    const now = statIn(top, name);
    if (now?.isDirectory()) {
      const moved = isMoved || (now.ctimeMs >= since && now.ctimeMs !== now.mtimeMs);
      if ((now.mode & 0o700) !== 0o700) fs.chmodSync(path, now.mode | 0o700);
      const old = new Set(was?.isDirectory() ? namesIn(copy, name) : []);
      for (const each of new Set([...old, ...namesIn(top, name)])) {
        const next = () => visit(each, old.has(each) ? statIn(copy, each) : undefined, moved);
        if (was?.isDirectory() && !isGit && !urgent.has(shown(each))) later.push(next);
        else await next();
      }
      if (was?.isDirectory()) return void later.push(() => takeOwnerAndMode(path, was));
      if (namesIn(top, name).length > 0) return;
      fs.rmdirSync(path);
    } else if (now && was && now.mode === was.mode && now.size === was.size) {
      const isUntouched = now.ctimeMs < since && !isMoved;
      const isAlike = () =>
        now.mtimeMs === was.mtimeMs && contentOf(path) === contentOf(onDisk(copy, name));
      if (isUntouched || isAlike()) return;
    } else if (now && (!was || was.isDirectory())) fs.unlinkSync(path);

    if (was?.isDirectory()) {
      fs.mkdirSync(path);
      await visit(name, was, false);
    } else if (was && stateOf(was)) putBack(name, was);
  }

  /** By a rename, so that a kill leaves no half of a file, and a hard link's other name is safe. */
  function putBack(name: Name, was: fs.Stats): void {
    const [from, next] = [onDisk(copy, name), onDisk(top, `${folderOf(name)}.checkrein-restored`)];
    fs.rmSync(next, { force: true });
    copyFileOrLink(from, next);
    takeOwnerAndMode(next, was);
    fs.lutimesSync(next, was.atimeMs / 1000, was.mtimeMs / 1000);
    fs.renameSync(next, onDisk(top, name));
  }

  // A copy that is gone throws here, since it must not read as a start with no files.
  await visit("", fs.statSync(copy), false);
  for (const step of later) await step();
}

function takeOwnerAndMode(path: fs.PathLike, { uid, gid, mode }: fs.Stats): void {
  const now = fs.lstatSync(path);
  if (process.getuid?.() === 0 && now.uid !== uid) fs.lchownSync(path, uid, gid);
  if (now.mode !== mode && !now.isSymbolicLink()) fs.chmodSync(path, mode);
}
