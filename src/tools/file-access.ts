import { type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { PathRules } from "../protocol/permission.js";

export interface FileToolOptions {
  workspace: string;
  paths: PathRules;
  /** Gets the real, absolute path of each file that a tool has changed. */
  onWrite(path: string): void;
}

/** The path that the policy judged. */
export function resolvePath(workspace: string, path: string): string {
  return resolve(workspace, path.startsWith("~/") ? join(homedir(), path.slice(2)) : path);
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
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
}
