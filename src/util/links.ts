/** Where a path leads once its links are followed, also if its end does not exist yet. */
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { isFolder, realPath } from "./disk.js";
import { orUndefined } from "./or-undefined.js";

const MAX_LINKS = 40;
const MAX_PATH = 4096;

export interface Target {
  /** Where the system would arrive, also if the end does not exist yet. Nothing for a loop of links. */
  real: string | undefined;
  exists: boolean;
  isFolder: boolean;
}

/** `realFolder` is known to hold no link, which saves looking at the way to it. */
export function targetOf(path: string, realFolder = ""): Target {
  if (path.length > MAX_PATH) return { real: undefined, exists: false, isFolder: false };
  if (!existsSync(path))
    return { real: followExistingLinks(path, realFolder), exists: false, isFolder: false };
  return { real: realPath(path), exists: true, isFolder: isFolder(path) };
}

/** The real path. A loop of links is returned as it is, so that opening it reports the loop. */
export function resolveLinks(path: string): string {
  const absolute = isAbsolute(path) ? path : resolve(path);
  return targetOf(absolute).real ?? absolute;
}

function followExistingLinks(path: string, realFolder: string): string | undefined {
  const known = path.startsWith(`${realFolder}/`) ? realFolder : "";
  const pending = path.slice(known.length).split("/").reverse();
  let real = known || "/";
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(real) : `${real === "/" ? "" : real}/${name}`;
    const stats = orUndefined(() => lstatSync(next, { throwIfNoEntry: false }));
    // Nothing below a missing folder can be a link.
    if (!stats && !pending.includes("..")) {
      const rest = pending.filter((step) => step !== "" && step !== ".");
      return rest.reduceRight((folder, step) => `${folder}/${step}`, next);
    }
    const target = stats?.isSymbolicLink() ? orUndefined(() => readlinkSync(next)) : undefined;
    if (target === undefined) real = next;
    else if (++links > MAX_LINKS) return undefined;
    else {
      pending.push(...target.split("/").reverse());
      real = isAbsolute(target) ? "/" : dirname(next);
    }
  }
  return real;
}
