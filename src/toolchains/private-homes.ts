/** For a sandbox with no mounts, in which `HOME` is a folder at another path. */
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { copyCache, type FindProgram } from "../process/programs.js";
import type { Repository } from "../protocol/workspace.js";
import { fileKind } from "../util/disk.js";
import type { Environment } from "../util/variables.js";
import { type FoundHome, findHomes } from "./homes.js";

interface Setup {
  baseEnv: Environment;
  workspace: string;
  repository: Repository | undefined;
  paths: { isHidden(path: string, isFolder: boolean): boolean };
  findProgram: FindProgram;
}

/** Fills `home` with links to what is shown and copies of what is written. Gives the variables. */
export async function privateHomes(
  setup: Setup,
  { home, tmp }: { home: string; tmp: string },
  signal?: AbortSignal,
): Promise<Record<string, string>> {
  const { homes, env } = homesOf(setup);
  for (const found of homes) {
    const { path, row, inHome, wanted, shown } = found;
    const copies = row.copied ? found.caches : [];
    if (staysForBuilds(found) || (shown.includes(path) && copies.length === 0)) {
      if (row.variable) env[row.variable] = path;
      continue;
    }
    const target = join(home, inHome ?? `.cache/${row.variable}`);
    if (row.variable && wanted) env[row.variable] = target;
    await fill(setup, { ...found, caches: copies }, target, signal);
  }
  // A JVM goes by neither variable.
  const jvm = `"-Duser.home=${home}" "-Djava.io.tmpdir=${tmp}"`;
  const _JAVA_OPTIONS = `${setup.baseEnv._JAVA_OPTIONS ?? ""} ${jvm}`.trim();
  return { ...env, HOME: home, TMPDIR: tmp, _JAVA_OPTIONS };
}

/** Copies the homes that stayed in place. No command may have had the chance to put a link in `folder`. */
export async function homesForDownloads(
  setup: Setup,
  folder: string,
  signal?: AbortSignal,
): Promise<Record<string, string>> {
  const env: Record<string, string> = {};
  for (const found of homesOf(setup).homes.filter(staysForBuilds)) {
    const { variable = "" } = found.row;
    env[variable] = join(folder, variable);
    await fill(setup, found, env[variable], signal);
  }
  return env;
}

function homesOf({ baseEnv, workspace, repository }: Setup) {
  return findHomes(baseEnv, workspace, repository?.root ?? workspace);
}

/** Not beside settings that it may not read, on which the toolchain would fail. */
function staysForBuilds({ path, row, shown, caches }: FoundHome): boolean {
  const settings = (row.settings ?? []).map((name) => join(path, name)).filter(fileKind);
  if (!row.recorded || caches.length === 0) return false;
  return settings.every((file) => shown.includes(file));
}

async function fill(
  { paths, findProgram }: Setup,
  { path, shown, caches }: FoundHome,
  target: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  for (const part of [...caches, ...shown]) {
    const to = join(target, relative(path, part));
    if (fileKind(to) || paths.isHidden(part, true)) continue;
    mkdirSync(dirname(to), { recursive: true });
    if (!caches.includes(part)) symlinkSync(part, to);
    else await copyCache(part, to, findProgram, signal);
  }
}
