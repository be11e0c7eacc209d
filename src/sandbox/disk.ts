/** Questions about paths, to which "missing" and "forbidden" are ordinary answers. */
import {
  accessSync,
  constants,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
} from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { orUndefined } from "../util/or-undefined.js";

/** Whether `path` is `folder` or lies in it, by name. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** The folders strictly between `top` and `path`, the deepest first. */
export function foldersBetween(top: string, path: string): string[] {
  const folders: string[] = [];
  for (let at = dirname(path); at.length > top.length; at = dirname(at)) folders.push(at);
  return folders;
}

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

export function entriesOf(folder: string): Dirent[] {
  return orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Empty unless it is a regular file that we may read. */
export function textOrEmpty(file: string): string {
  return orUndefined(() => (lstatSync(file).isFile() ? readFileSync(file, "utf8") : "")) ?? "";
}

export function permits(path: string, mode: number): boolean {
  return orUndefined(() => accessSync(path, mode) ?? true) ?? false;
}

/** The absolute folders on a `PATH`, but for those in `untrusted`, which a command could fill. */
export function searchPath(path: string, untrusted: string): string[] {
  const folders = path.split(":").map((folder) => join(folder, "."));
  return [...new Set(folders)].filter(
    (folder) => isAbsolute(folder) && (untrusted === "/" || !isInside(untrusted, folder)),
  );
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders
    .map((folder) => join(folder, name))
    .find((file) => fileKind(file) !== undefined && permits(file, constants.X_OK));
}
