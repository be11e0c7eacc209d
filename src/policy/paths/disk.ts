/** All that a decision asks of the disk. It only looks: what we cannot reach, a command cannot. */
import {
  type Dirent,
  existsSync,
  lstatSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { orUndefined } from "../../util/or-undefined.js";
import type { Wildcard } from "../policy.js";
import { fits } from "../wildcard.js";

const MAX_LINKS = 40;
const MAX_PATH = 4096;
export const MAX_GLOB_MATCHES = 10_000;

export interface Target {
  /** Where the system would arrive, also if the end does not exist yet. Nothing for a loop of links. */
  real: string | undefined;
  exists: boolean;
  isFolder: boolean;
}

/** `realFolder` is known to hold no link, which saves looking at the way to it. */
export function targetOf(path: string, realFolder = ""): Target {
  if (path.length > MAX_PATH) return { real: undefined, exists: false, isFolder: false };
  if (!existsSync(path)) return { real: wayTo(path, realFolder), exists: false, isFolder: false };
  return {
    real: orUndefined(() => realpathSync.native(path)),
    exists: true,
    isFolder: isFolder(path),
  };
}

export function targetPath(path: string): string | undefined {
  return targetOf(path).real;
}

function wayTo(path: string, realFolder: string): string | undefined {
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

/** Only a folder is found with a slash at its end. That costs a fraction of a `stat`. */
export function isFolder(path: string): boolean {
  return path !== "" && existsSync(`${path}/`);
}

export function isFile(path: string): boolean {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false })?.isFile()) === true;
}

export function entriesOf(folder: string): Dirent[] {
  return orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Not normalised: after a link, `..` leads elsewhere than it reads. */
export function from(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** What bash could make of a glob, or nothing if that is too much. `?` and `[…]` count as `*`. */
export function expandGlob(shape: Wildcard, cwd: string): string[] | undefined {
  let found = [""];
  const segments = shape.join("\0").split("/");
  for (const [index, segment] of segments.entries()) {
    const pieces = segment.split("\0");
    const slash = index < segments.length - 1 ? "/" : "";
    const next: string[] = [];
    for (const start of found) {
      const names = pieces.length === 1 ? pieces : matchesIn(from(cwd, start), pieces);
      for (const name of names) next.push(start + name + slash);
      if (next.length > MAX_GLOB_MATCHES) return undefined;
    }
    found = next;
  }
  return found.filter((path) => existsSync(from(cwd, path))).sort();
}

function matchesIn(folder: string, pieces: Wildcard): string[] {
  const dotFiles = pieces[0]?.startsWith(".");
  // Before version 5.2, bash lets `.*` match the folder above.
  return ["..", ...entriesOf(folder).map(({ name }) => name)].filter(
    (name) => (dotFiles || !name.startsWith(".")) && fits(pieces, name),
  );
}
