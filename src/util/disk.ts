/** Questions about paths, to which "missing" and "forbidden" are ordinary answers. */
import {
  accessSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  type PathLike,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { orUndefined } from "./or-undefined.js";
import { foldersUp } from "./paths.js";

/** A link is not followed. */
export function fileKind(path: string): "folder" | "link" | "file" | undefined {
  const stats = orUndefined(() => lstatSync(path, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  if (stats.isSymbolicLink()) return "link";
  return stats.isDirectory() ? "folder" : "file";
}

/** Tells a file from one that takes its place, which may well get the same inode. */
export function identityOf(path: string): string {
  const stats = orUndefined(() => lstatSync(path));
  return `${stats?.dev}:${stats?.ino}:${stats?.birthtimeMs}`;
}

export function belongsToAnother(path: string): boolean {
  const owner = orUndefined(() => lstatSync(path).uid);
  return owner !== undefined && owner !== process.getuid?.();
}

export function realPath(path: string): string | undefined {
  return orUndefined(() => realpathSync.native(path));
}

/** Whether the path exists, and no link on the way leads elsewhere. */
export function isRealPath(path: string): boolean {
  return realPath(path) === path;
}

/** The root of the repository that holds the folder, or else the folder itself. */
export function checkoutAround(folder: string): string {
  return foldersUp(folder).find((each) => existsSync(join(each, ".git"))) ?? folder;
}

export function entriesOf(folder: string): Dirent[] {
  return orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Empty unless it is a regular file that we may read. */
export function textOrEmpty(file: string): string {
  return (
    orUndefined(() =>
      lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : "",
    ) ?? ""
  );
}

export function permits(path: string, mode: number): boolean {
  return orUndefined(() => accessSync(path, mode) ?? true) ?? false;
}

/** Only a folder is found with a slash at its end. That costs a fraction of a `stat`. */
export function isFolder(path: string): boolean {
  return path !== "" && existsSync(`${path}/`);
}

/** For a path that the user names: under /proc, Node's recursive `mkdir` never returns. */
export function makeFolder(path: string): void {
  if (isFolder(path)) return;
  if (dirname(path) !== path && !existsSync(dirname(path))) makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch (error) {
    // Another run may have made it meanwhile.
    if (!isFolder(path)) throw error;
  }
}

export function isFile(path: string): boolean {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false })?.isFile()) === true;
}

/** Any fault but a missing file is thrown. */
export function statIfThere(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}

export function withOpen<T>(path: PathLike, flags: string | number, work: (file: number) => T): T {
  const file = openSync(path, flags);
  try {
    return work(file);
  } finally {
    closeSync(file);
  }
}

/** Flags that open a file for reading and never wait, as a pipe with no writer would. */
export const READ_NOW = constants.O_RDONLY | constants.O_NONBLOCK;

/** As much of a file as git reads to tell whether it is binary. */
export function firstBytes(path: string): Buffer {
  const bytes = Buffer.allocUnsafe(8000);
  const size = withOpen(path, READ_NOW, (file) => readSync(file, bytes));
  return bytes.subarray(0, size);
}

export function pathsIn(folder: string, name = /^/): string[] {
  return entriesOf(folder).flatMap((entry) =>
    name.test(entry.name) ? join(folder, entry.name) : [],
  );
}
