import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import { messageOf } from "../protocol/ending.js";
import { withOpen } from "./disk.js";

/** Why a file that can be written may not be replaceable: its folder, its owner or a mount. */
const NOT_REPLACEABLE = ["EACCES", "EPERM", "EBUSY", "EROFS", "EINVAL"];

/**
 * Gives a file new content so that a crash leaves the old or the new, never half. Its mode, its
 * owner and the links to it stay. Its folder must exist, and a link in its place is never followed.
 */
export function replaceFile(target: string, bytes: Uint8Array): void {
  const found = fs.lstatSync(target, { throwIfNoEntry: false });
  const old = found?.isSymbolicLink() ? undefined : found;
  if (old) fs.accessSync(target, fs.constants.W_OK);
  try {
    if (old && old.nlink > 1) overwrite(target, bytes);
    else replace(target, bytes, old);
  } catch (error) {
    if (!old || !NOT_REPLACEABLE.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    overwrite(target, bytes);
  }
}

function replace(target: string, bytes: Uint8Array, old: fs.Stats | undefined): void {
  const draft = spareName(dirname(target));
  const file = fs.openSync(draft, "wx", old ? 0o600 : 0o666);
  try {
    fs.writeFileSync(file, bytes);
    if (old) {
      const made = fs.fstatSync(file);
      if (made.uid !== old.uid || made.gid !== old.gid) fs.fchownSync(file, old.uid, old.gid);
      fs.fchmodSync(file, old.mode & 0o7777);
    }
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  } finally {
    fs.closeSync(file);
  }
}

/** Keeps the inode, and so hard links. A copy holds the old content until the new is whole. */
function overwrite(target: string, bytes: Uint8Array): void {
  const backup = spareName(tmpdir());
  const { O_RDONLY, O_WRONLY, O_NOFOLLOW } = fs.constants;
  const before = withOpen(target, O_RDONLY | O_NOFOLLOW, (file) => fs.readFileSync(file));
  fs.writeFileSync(backup, before, { flag: "wx", mode: 0o600 });
  try {
    withOpen(target, O_WRONLY | O_NOFOLLOW, (file) => {
      fs.writeFileSync(file, bytes);
      fs.ftruncateSync(file, bytes.length);
    });
  } catch (error) {
    throw new Error(`${messageOf(error)}. The earlier content is in ${backup}.`);
  }
  fs.rmSync(backup);
}

/** A random name for a draft or a backup in this folder. */
export function spareName(folder: string): string {
  return resolve(folder, `.checkrein-${Math.random().toString(36).slice(2)}.tmp`);
}
