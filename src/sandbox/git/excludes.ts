/** What git must pass over, though no rule of the repository says so. */

import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Setting } from "../../process/git-config.js";
import { personalIgnoreFile } from "../../process/git-config.js";
import { runProgram } from "../../process/programs.js";
import { fileKind, realPath, textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import type { Mount } from "../bubblewrap/mounts.js";
import type { ShellSetup } from "../setup.js";

/** Each costs every `git status` a process. */
const MAX_HIDDEN_TRACKED = 200;

/** Settings for the sandbox. Else `git diff` would print a hidden file as deleted lines. */
export function hideFromGit(root: string, hidden: string[], home: Mount): Setting[] {
  const attributes = gitPatterns(root, hidden).map((pattern) => `${pattern} filter=hidden\n`);
  if (attributes.length === 0) return [];
  writeFileSync(join(home.from, ".hidden.gitattributes"), attributes.join(""));
  return [
    { key: "core.attributesfile", value: join(home.at, ".hidden.gitattributes") },
    { key: "filter.hidden.clean", value: "git cat-file blob :0:%f" },
  ];
}

/** The files that git tracks in those of the paths that are folders, unless they are too many. */
export async function trackedIn(setup: ShellSetup, paths: readonly string[]): Promise<string[]> {
  const [{ repository }, git] = [setup, setup.findProgram("git")];
  if (!repository || !git) return [];
  const { root, gitDir } = repository;
  const folders = paths.filter((path) => isInside(root, path) && fileKind(path) === "folder");
  if (folders.length === 0) return [];
  const args = ["-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "-z", "--", ...folders];
  const env = { GIT_DIR: gitDir, GIT_WORK_TREE: root };
  const names = String((await runProgram(git, args, { cwd: root, env })).stdout).split("\0");
  const files = names.filter(Boolean).map((name) => join(root, name));
  const allPlain = () => files.every((file) => fileKind(file) === "file");
  return files.length <= MAX_HIDDEN_TRACKED && allPlain() ? files : [];
}

/** The files that take our stdout and stderr, and those that the run keeps itself. */
export function ourFiles({ ownFiles = [] }: ShellSetup): string[] {
  const streams = [1, 2].flatMap((descriptor) => realPath(`/proc/self/fd/${descriptor}`) ?? []);
  return [...streams, ...ownFiles];
}

export interface Excludes {
  file: string;
  /** The run may have begun another file since. False if there is nothing to exclude. */
  refresh(): boolean;
}

/** Keeps from `git add -A` hidden files, ours, and the user's own excludes: git reads one such file. */
export function gitExcludes(
  setup: ShellSetup,
  config: readonly Setting[],
  hidden: readonly string[] = [],
): Excludes {
  const root = setup.repository?.root ?? setup.workspace;
  const personal = textOrEmpty(realPath(personalIgnoreFile(config, root, setup.env)) ?? "");
  const file = join(setup.ownFolder, "gitignore");
  let written: string | undefined;
  return {
    file,
    refresh() {
      const text = [personal, ...gitPatterns(root, [...hidden, ...ourFiles(setup)])].join("\n");
      if (text !== written) writeFileSync(file, text);
      written = text;
      return text !== "";
    },
  };
}

/** For ignore and attribute files alike, which escape differently. */
function gitPatterns(root: string, paths: readonly string[]): string[] {
  return paths
    .filter((path) => isInside(root, path))
    .map((path) => `/${relative(root, path).replace(/[\t-\r *[\\"]/g, "?")}`);
}
