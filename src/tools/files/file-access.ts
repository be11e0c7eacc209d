import type { Stats } from "node:fs";
import type { PathRules } from "../../protocol/permission.js";
import { pathBelow } from "../../util/paths.js";

export interface FileToolOptions {
  workspace: string;
  paths: PathRules;
  /** Gets the real, absolute path of each file that a tool has changed. */
  onWrite(path: string): void;
}

/** Relative inside the workspace, absolute outside it. */
export function shownPath(workspace: string, path: string): string {
  const inside = pathBelow(workspace, path);
  return inside === undefined ? path : inside || ".";
}

/** Refuses all but a regular file: opening a pipe or a device may never return. */
export function regularFile(stats: Stats | undefined, name: string): Stats {
  if (!stats) throw new Error(`${name} does not exist.`);
  if (stats.isDirectory()) throw new Error(`${name} is a folder. Glob lists its files.`);
  if (!stats.isFile()) throw new Error(`${name} is a pipe, socket or device, not a file.`);
  return stats;
}
