import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf } from "../../protocol/ending.js";

/** Why a file that can be written may not be replaceable: its folder, its owner or a mount. */
const NOT_REPLACEABLE = ["EACCES", "EPERM", "EBUSY", "EROFS", "EINVAL"];

/**
 * Gives a file new content so that a crash leaves the old or the new, never half. Its mode, its
 * owner and the links to it stay. Returns its real path.
 */
export function saveFile(path: string, bytes: Uint8Array, old: fs.Stats | undefined): string {
  const target = realTarget(path);
  if (old) fs.accessSync(target, fs.constants.W_OK);
  else fs.mkdirSync(dirname(target), { recursive: true });
  try {
    if (old && old.nlink > 1) overwrite(target, bytes);
    else replace(target, bytes, old);
  } catch (error) {
    if (!old || !NOT_REPLACEABLE.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    overwrite(target, bytes);
  }
  return target;
}

/** Follows links, also one whose target is yet to be made. */
function realTarget(path: string): string {
  try {
    return fs.realpathSync.native(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOTDIR") throw new Error(`A folder on the way to ${path} is a file.`);
    if (code !== "ENOENT") throw error;
  }
  const name = join(realTarget(dirname(path)), basename(path));
  if (!fs.lstatSync(name, { throwIfNoEntry: false })?.isSymbolicLink()) return name;
  // Not `resolve`: a `..` in the link counts from where the names before it really lead.
  const link = fs.readlinkSync(name);
  return realTarget(link.startsWith("/") ? link : `${dirname(name)}/${link}`);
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
  fs.writeFileSync(backup, fs.readFileSync(target), { flag: "wx", mode: 0o600 });
  try {
    fs.writeFileSync(target, bytes, { flag: "r+" });
    fs.truncateSync(target, bytes.length);
  } catch (error) {
    throw new Error(`${messageOf(error)}. The earlier content is in ${backup}.`);
  }
  fs.rmSync(backup);
}

function spareName(folder: string): string {
  return resolve(folder, `.checkrein-${Math.random().toString(36).slice(2)}.tmp`);
}
