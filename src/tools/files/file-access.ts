import type { Stats } from "node:fs";
import type { PathRules } from "../../protocol/permission.js";
import { resolveLinks } from "../../util/links.js";
import { pathBelow, resolvePath } from "../../util/paths.js";

export interface FileToolOptions {
  workspace: string;
  paths: PathRules;
  /** Gets the real, absolute path of each file that a tool has changed. */
  onWrite(path: string): void;
  /** The absolute paths that git tracks although an ignore rule matches them. */
  forceAdded?(): Promise<string[]>;
  /** Where a path that commands see in `/tmp`, or a log, lies on the runner. */
  locate?(path: string): { path: string } | undefined;
}

export interface NamedFile {
  /** On the runner, with no link in it. */
  real: string;
  /** It is the sandbox's own, and so no part of the changes. */
  isPrivate: boolean;
}

/** The file that a call names. The policy has allowed the call, but a link may have changed since. */
export function namedFile(
  name: string,
  access: "read" | "write",
  { workspace, paths, locate }: FileToolOptions,
): NamedFile {
  const path = resolvePath(workspace, name);
  const located = locate?.(path);
  if (located) return { real: located.path, isPrivate: true };
  const real = resolveLinks(path);
  if (access === "read" ? paths.canRead(real) : paths.canWrite(real))
    return { real, isPrivate: false };
  throw new Error(`${name} now leads to a path that the policy does not let you ${access}.`);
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
