import { join } from "node:path";
import { namedVariables } from "../../process/environment.js";
import { type ConfigEntry, GIT_CONFIG_VARIABLES, readGitConfig } from "../../process/git-config.js";
import { type ProgramOptions, type ProgramOutput, runProgram } from "../../process/programs.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";
import { textOrEmpty } from "../../util/disk.js";

export interface GitOptions extends Omit<ProgramOptions, "accepts"> {
  /** An exit code beside 0 that is an answer and no failure. */
  accept?: number | undefined;
  /** A program and its arguments that start git. */
  via?: readonly string[] | undefined;
}

export interface TreeEntry {
  mode: string;
  id: string;
}

/** Prints the tree of git's own merge of two commits, then each file with a conflict. Exit 1 if any. */
export const MERGE_TREE = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];

export function runGit(
  { git }: Pick<Repository, "git">,
  args: readonly string[],
  { accept, env, via = [], ...options }: GitOptions,
): Promise<ProgramOutput> {
  const accepts = (code: number): boolean => code === accept;
  const [program = git, ...rest] = [...via, git, ...args];
  return runProgram(program, rest, { ...options, accepts, env: { ...env, LC_ALL: "C" } }).catch(
    ({ message, cause }: Error) => {
      throw new Error(`git ${args[0]} failed: ${message}`, { cause });
    },
  );
}

/**
 * Git in the user's own repository: only for plumbing that reads config, refs or objects, which
 * starts no program. Naming `GIT_DIR` makes it work in a checkout that another user owns.
 */
export function gitIn(
  repository: Pick<Repository, "git" | "root" | "gitDir">,
  args: readonly string[],
  options: Pick<GitOptions, "accept" | "maxBytes"> = {},
): Promise<ProgramOutput> {
  const env = {
    ...namedVariables(process.env, GIT_CONFIG_VARIABLES),
    GIT_DIR: repository.gitDir,
    GIT_NO_REPLACE_OBJECTS: "1",
    // A partial clone would fetch what it lacks, through programs that its config names.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
  };
  return runGit(repository, args, { ...options, cwd: repository.root, env });
}

/** The object that a revision names. Empty if there is none. */
export async function resolveRevision(repository: Repository, ...revision: string[]) {
  const args = ["rev-parse", "-q", "--verify", ...revision];
  return String((await gitIn(repository, args, { accept: 1 })).stdout).trim();
}

/** A CI checkout has it in a plain file, which saves every run a process. */
export async function headCommit(repository: Repository): Promise<string | null> {
  const head = textOrEmpty(join(repository.gitDir, "HEAD")).trim();
  const branch = /^ref: (refs\/heads\/.+)/.exec(head)?.[1];
  const id = branch ? textOrEmpty(join(repository.commonDir, branch)).trim() : head;
  return /^[\da-f]{40,64}$/.test(id) ? id : (await resolveRevision(repository, "HEAD")) || null;
}

const configs = new WeakMap<Repository, Promise<ConfigEntry[]>>();

/** Git's config from every scope, read once: what a command makes of it later never counts. */
export function gitConfig(repository: Repository): Promise<ConfigEntry[]> {
  const { git, gitDir, root } = repository;
  const explain = (error: unknown): never => {
    const message = `Git cannot read the config of ${root} (${messageOf(error)}). Fix it, so that "git config --list" works there.`;
    throw new ConfigError("input", message);
  };
  const config = configs.get(repository) ?? readGitConfig(git, gitDir, process.env).catch(explain);
  configs.set(repository, config);
  return config;
}

/** The entries that `git ls-tree -z` printed, by name. */
export function treeEntries(listing: string): Map<string, TreeEntry> {
  const rows = listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g);
  return new Map(Array.from(rows, ([, mode = "", id = "", name = ""]) => [name, { mode, id }]));
}
