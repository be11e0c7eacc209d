/** For a sandbox with no mounts, in which `HOME` is a folder at another path. */
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { type FindProgram, requireProgram, runProgram } from "../process/programs.js";
import type { Repository } from "../protocol/workspace.js";
import { fileKind } from "../util/disk.js";
import type { Environment } from "../util/variables.js";
import { findHomes } from "./homes.js";

interface Setup {
  baseEnv: Environment;
  workspace: string;
  repository: Repository | undefined;
  paths: { isHidden(path: string, isFolder: boolean): boolean };
  findProgram: FindProgram;
}

/** Fills `home` with links to what is shown and copies of what is written. Gives the variables. */
export async function privateHomes(
  { baseEnv, workspace, repository, paths, findProgram }: Setup,
  { home, tmp }: { home: string; tmp: string },
  signal?: AbortSignal,
): Promise<Record<string, string>> {
  const { homes, env } = findHomes(baseEnv, workspace, repository?.root ?? workspace);
  for (const { path, row, inHome, wanted, shown, caches } of homes) {
    const copies = row.copied ? caches : [];
    if (shown.includes(path) && copies.length === 0) {
      if (row.variable) env[row.variable] = path;
      continue;
    }
    const target = join(home, inHome ?? `.cache/${row.variable}`);
    if (row.variable && wanted) env[row.variable] = target;
    for (const part of [...copies, ...shown]) {
      const to = join(target, relative(path, part));
      if (fileKind(to) || paths.isHidden(part, true)) continue;
      mkdirSync(dirname(to), { recursive: true });
      if (!copies.includes(part)) symlinkSync(part, to);
      else {
        const args = ["-aH", "--reflink=auto", "--", part, to];
        // A cache with a file that cannot be read is still of use.
        const options = { signal, timeoutMs: 0, accepts: () => true };
        await runProgram(requireProgram("cp", findProgram), args, options);
      }
    }
  }
  // A JVM goes by neither variable.
  const jvm = `"-Duser.home=${home}" "-Djava.io.tmpdir=${tmp}"`;
  const _JAVA_OPTIONS = `${baseEnv._JAVA_OPTIONS ?? ""} ${jvm}`.trim();
  return { ...env, HOME: home, TMPDIR: tmp, _JAVA_OPTIONS };
}
