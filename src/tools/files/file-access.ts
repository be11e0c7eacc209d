import type { Stats } from "node:fs";
import { join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import type { FolderCopy } from "../../protocol/shell.js";
import { resolveLinks } from "../../util/links.js";
import { pathBelow, resolvePath } from "../../util/paths.js";

export interface FileToolOptions {
  workspace: string;
  paths: PathRules;
  /** Gets the real, absolute path of each file that a tool has changed. */
  onWrite?(path: string): void;
  /** The absolute paths that git tracks although an ignore rule matches them. */
  forceAdded?(): Promise<string[]>;
  /** Where a path that commands see in `/tmp`, or a log, lies on the runner. */
  locate?(path: string): { path: string } | undefined;
  /** The model works in this copy of the repository, and names its files as the repository's. */
  copy?: FolderCopy | undefined;
}

/**
 * The real path of the file that a call names. The policy has allowed the call, but a link may have
 * changed since. A private file belongs to the sandbox or to a copy, and so is not part of the changes.
 */
export function namedFile(name: string, access: "read" | "write", options: FileToolOptions) {
  const { workspace, locate, copy } = options;
  const path = resolvePath(workspace, name);
  const located = locate?.(path);
  if (located) return { real: located.path, isPrivate: true };
  const place = placeOnDisk(path, options);
  const real = resolveLinks(place.path);
  if (access === "read" ? place.canRead(real) : place.canWrite(real))
    return { real, isPrivate: copy !== undefined };
  throw new Error(`${name} now leads to a path that the policy does not let you ${access}.`);
}

/**
 * Where a path lies, and the rules for what is found there. With a copy, nothing else is written,
 * and no link leads out of it: the policy has not seen the links that commands made there.
 */
export function placeOnDisk(path: string, { paths, copy }: FileToolOptions) {
  const below = copy && pathBelow(copy.at, path);
  if (!copy || below === undefined) {
    return { path, canRead: paths.canRead, canWrite: copy ? () => false : paths.canWrite };
  }
  const inCopy = (allows: (path: string) => boolean) => (found: string) => {
    const rest = pathBelow(copy.from, resolveLinks(found));
    return rest !== undefined && allows(join(copy.at, rest));
  };
  const [canRead, canWrite] = [inCopy(paths.canRead), inCopy(paths.canWrite)];
  return { path: join(copy.from, below), canRead, canWrite };
}

/** Refuses all but a regular file: opening a pipe or a device may never return. */
export function regularFile(stats: Stats | undefined, name: string): Stats {
  if (!stats) throw new Error(`${name} does not exist.`);
  if (stats.isDirectory()) throw new Error(`${name} is a folder. Glob lists its files.`);
  if (!stats.isFile()) throw new Error(`${name} is a pipe, socket or device, not a file.`);
  return stats;
}
