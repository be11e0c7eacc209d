/** Finds, once for a run, the paths that a command must not read or must not write. */
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { fileKind, isRealPath, realPath } from "../../util/disk.js";
import { coveredBy, isInside, outermost } from "../../util/paths.js";
import { type Mount, mountOver, shows } from "./mounts.js";

/** A deny such as `package.json` matches thousands of files in these, and each would be a mount. */
const DEPENDENCY_FOLDERS = ["node_modules", "site-packages"];

/** Packages ship such files. They are no secret, and a mount on one would make `npm ci` fail. */
const PUBLISHED_DOTENV = /^\.env(\.|$)/;

const FOLDERS_AT_ONCE = 64;

export interface ProtectedPaths {
  hidden: string[];
  /** The shallowest first. */
  sealed: string[];
  /** The `.git` folders of repositories inside the searched ones. */
  gitDirs: string[];
}

interface Visit {
  path: string;
  kind: "folder" | "link" | "file" | undefined;
  /** Whether a command could write here, so that a seal is needed. */
  open: boolean;
  /** Whether it lies among installed packages. */
  installed?: boolean | undefined;
}

export async function findProtectedPaths(
  starts: readonly string[],
  areas: readonly Mount[],
  paths: PathRules,
  signal: AbortSignal,
): Promise<ProtectedPaths> {
  const guards: ProtectedPaths = { hidden: [], sealed: [], gitDirs: [] };
  const own = new Set(starts);
  const folders: Visit[] = [];

  const visit = ({ path, kind, open, installed }: Visit) => {
    if (!kind) return;
    if (kind === "link") {
      // A mount cannot cover a link, so it covers what the link leads to, unless that lies above it.
      const target = paths.isHidden(path, false) ? realPath(path) : undefined;
      if (target && !isInside(target, path) && shows(areas, target)) guards.hidden.push(target);
      return;
    }
    const isFolder = kind === "folder";
    if (paths.isHidden(path, isFolder)) {
      if (!installed || !PUBLISHED_DOTENV.test(basename(path))) guards.hidden.push(path);
      return;
    }
    const sealed = open && !installed && paths.isSealed(path, isFolder);
    if (sealed) guards.sealed.push(path);
    if (!isFolder) return;
    const name = basename(path);
    if (name === ".git") guards.gitDirs.push(path);
    else
      folders.push({
        path,
        kind,
        open: open && !sealed,
        installed: installed || DEPENDENCY_FOLDERS.includes(name),
      });
  };

  for (const path of own) {
    visit({ path, kind: fileKind(path), open: mountOver(areas, path)?.writable === true });
  }
  for (let done = 0; done < folders.length; ) {
    signal.throwIfAborted();
    const batch = folders.slice(done, done + FOLDERS_AT_ONCE);
    done += batch.length;
    for (const entry of (await Promise.all(batch.map(list))).flat()) {
      if (!own.has(entry.path)) visit(entry);
    }
  }

  const hidden = outermost(guards.hidden);
  const hiddenSet = new Set(hidden);
  const sealed = outermost(guards.sealed).filter((path) => !coveredBy(hiddenSet, path));
  return { hidden, sealed, gitDirs: guards.gitDirs };
}

async function list({ path, open, installed }: Visit): Promise<Visit[]> {
  const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
  return entries.map((entry) => ({
    path: join(path, entry.name),
    kind: entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : "file",
    open,
    installed,
  }));
}

/** Where to search: what the policy shows by name, and whatever else a deny reaches into. */
export function searchStarts(named: Mount[], areas: Mount[], paths: PathRules): string[] {
  const denied = paths.outside
    .filter(({ access }) => access === "deny")
    .flatMap(({ path }) => [path, realPath(path) ?? path]);
  const reached = areas.filter(({ at }) => denied.some((path) => isInside(path, at)));
  return [...[...named, ...reached].map(({ at }) => at), ...denied].filter(
    (path) => shows(areas, path) && isRealPath(dirname(path)),
  );
}
