/** Paths by name alone: nothing here touches the disk. */
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** The rest of `path` after `folder`: empty for the folder itself, and nothing outside it. */
export function pathBelow(folder: string, path: string): string | undefined {
  if (folder === "/") return path.slice(1);
  const inside = path.startsWith(folder) && (path[folder.length] ?? "/") === "/";
  return inside ? path.slice(folder.length + 1) : undefined;
}

/** Whether `path` is `folder` or lies in it. */
export function isInside(folder: string, path: string): boolean {
  return pathBelow(folder, path) !== undefined;
}

/** Relative inside the workspace, absolute outside it. */
export function shownPath(workspace: string, path: string): string {
  const inside = pathBelow(workspace, path);
  return inside === undefined ? path : inside || ".";
}

/** The folders strictly between `top` and `path`, the deepest first. */
export function foldersBetween(top: string, path: string): string[] {
  const folders: string[] = [];
  for (let at = dirname(path); at.length > top.length; at = dirname(at)) folders.push(at);
  return folders;
}

/** The absolute path that a file tool's input names. Policy, hooks and tools must agree on it. */
export function resolvePath(workspace: string, path: string): string {
  return resolve(workspace, path.startsWith("~/") ? join(homedir(), path.slice(2)) : path);
}

/** Without repeats, and without the paths that lie in another of them. */
export function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  return [...all].filter((path) => !coveredBy(all, dirname(path)));
}

export function coveredBy(folders: ReadonlySet<string>, path: string): boolean {
  return folders.has(path) || (path !== "/" && coveredBy(folders, dirname(path)));
}

export function foldersUp(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUp(dirname(folder))];
}
