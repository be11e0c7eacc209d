import { type Stats, statSync } from "node:fs";
import { relative } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { PathRules } from "../../protocol/permission.js";

export interface FileToolOptions {
  workspace: string;
  paths: PathRules;
  /** Gets the real, absolute path of each file that a tool has changed. */
  onWrite(path: string): void;
}

/** Relative inside the workspace, absolute outside it. */
export function shownPath(workspace: string, path: string): string {
  const inside = relative(workspace, path);
  return inside === ".." || inside.startsWith("../") ? path : inside || ".";
}

export function statIfThere(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Refuses all but a regular file: opening a pipe or a device may never return. */
export function regularFile(stats: Stats | undefined, name: string): Stats {
  if (!stats) throw new Error(`${name} does not exist.`);
  if (stats.isDirectory()) throw new Error(`${name} is a folder. Glob lists its files.`);
  if (!stats.isFile()) throw new Error(`${name} is a pipe, socket or device, not a file.`);
  return stats;
}

/** The encoding that a file's first bytes name. */
export function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  return getBOMEncoding(bytes) ?? "utf-8";
}
