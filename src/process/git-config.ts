import { basename, isAbsolute, join, resolve } from "node:path";
import { entriesOf, fileKind } from "../util/disk.js";
import type { Environment } from "../util/variables.js";
import { namedVariables } from "./environment.js";
import { runProgram } from "./programs.js";

/** By these, git finds its config. */
export const GIT_CONFIG_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_*"];

export interface Setting {
  key: string;
  value: string;
}

export interface ConfigEntry extends Setting {
  scope: string;
  file: string;
}

/** All that git would read for this repository, includes too. Of two with one key, the later counts. */
export async function readGitConfig(
  git: string,
  gitDir: string | undefined,
  ours: Environment,
): Promise<ConfigEntry[]> {
  const args = ["config", "--list", "-z", "--show-scope", "--show-origin"];
  // A repository that is named is read whoever owns it.
  const env = { ...namedVariables(ours, GIT_CONFIG_VARIABLES), GIT_DIR: gitDir, LC_ALL: "C" };
  const listed = String((await runProgram(git, args, { cwd: "/", env })).stdout);
  const entries = listed.matchAll(/([^\0]*)\0(?:file:)?([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g);
  return Array.from(entries, ([, scope = "", file = "", key = "", value = "true"]) => ({
    scope,
    file,
    key,
    value,
  }));
}

export function configValue(config: readonly Setting[], key: string): string | undefined {
  return config.findLast((setting) => setting.key === key)?.value;
}

/** The file of what the user ignores in every repository. */
export function personalIgnoreFile(
  config: readonly Setting[],
  root: string,
  env: Environment,
): string {
  const home = env.HOME && isAbsolute(env.HOME) ? env.HOME : "/nonexistent";
  const named = configValue(config, "core.excludesfile")?.replace(/^~(?=\/)/, () => home);
  return resolve(root, named ?? join(env.XDG_CONFIG_HOME || join(home, ".config"), "git/ignore"));
}

/** A git folder, with those of its worktrees and submodules. A submodule's name may hold slashes. */
export function gitDirsIn(dir: string): string[] {
  const isGitDir = fileKind(join(dir, "HEAD")) !== undefined;
  const below = entriesOf(dir)
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(dir, entry.name))
    .filter((path) => !isGitDir || ["modules", "worktrees"].includes(basename(path)));
  return [...(isGitDir ? [dir] : []), ...below.flatMap(gitDirsIn)];
}
