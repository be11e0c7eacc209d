import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { configValue } from "../../process/git-config.js";
import type { ProgramOutput } from "../../process/programs.js";
import { tempPrefix } from "../../process/temp-names.js";
import type { Repository } from "../../protocol/workspace.js";
import { textOrEmpty } from "../../util/disk.js";
import { type GitOptions, gitConfig, runGit } from "./git.js";
import type { Name } from "./names.js";
import { nulSeparated, recordsOf } from "./names.js";

/** All that is taken over from the user's config. None of these can name a program. */
const KEPT_SETTINGS = ["autocrlf", "eol", "filemode", "symlinks", "ignorecase"];

export interface PrivateGit {
  /** A temporary folder, which is also the git directory. */
  dir: string;
  run(args: string[], options?: PrivateOptions): Promise<ProgramOutput>;
  /** From now on the repository's `info/attributes` holds, beside the `.gitattributes` files. */
  takeAttributes(): void;
}

export interface PrivateOptions extends Pick<GitOptions, "input" | "accept" | "signal" | "via"> {
  workTree?: string;
  index?: string;
}

/**
 * Runs git on the user's files from a throwaway git directory. Its config is ours, so no filter,
 * hook, diff driver or monitor exists to be run, and all that git writes lands there.
 * `lenders` are the repositories whose objects it may read.
 */
export async function withPrivateGit<T>(
  repository: Repository,
  lenders: readonly Repository[],
  work: (git: PrivateGit) => Promise<T>,
): Promise<T> {
  const config = await gitConfig(repository);
  const settings = KEPT_SETTINGS.flatMap((key) => {
    const value = configValue(config, `core.${key}`);
    return value && /^\w+$/.test(value) ? [`${key} = ${value}`] : [];
  });
  const format = (await hashAlgorithm(repository)) === "sha256" ? SHA256 : [];
  const dir = privateFolder();
  try {
    for (const name of ["objects", "refs"]) fs.mkdirSync(join(dir, name));
    fs.writeFileSync(join(dir, "HEAD"), "ref: refs/heads/none\n");
    const lines = ["[core]", "safecrlf = false", ...settings, ...format, ""];
    fs.writeFileSync(join(dir, "config"), lines.join("\n"));
    const stores = lenders.map(({ commonDir }) => JSON.stringify(join(commonDir, "objects")));
    return await work({
      dir,
      takeAttributes() {
        const attributes = textOrEmpty(join(repository.commonDir, "info/attributes"));
        fs.mkdirSync(join(dir, "info"), { recursive: true });
        fs.writeFileSync(join(dir, "info/attributes"), attributes);
      },
      run: (args, { workTree = repository.root, index, ...options } = {}) =>
        runGit(repository, args, {
          ...options,
          cwd: workTree,
          env: {
            GIT_DIR: dir,
            GIT_WORK_TREE: workTree,
            GIT_INDEX_FILE: index,
            GIT_ALTERNATE_OBJECT_DIRECTORIES: stores.join(":"),
            GIT_CONFIG_NOSYSTEM: "1",
            GIT_ATTR_NOSYSTEM: "1",
          },
        }),
    });
  } finally {
    removePrivateFolder(dir);
  }
}

/** Runs `git apply` on the checkout, with no filter or hook. */
export function applyPatch(repository: Repository, args: string[], options?: PrivateOptions) {
  return withPrivateGit(repository, [], async (git) => {
    git.takeAttributes();
    await git.run(["apply", "--whitespace=nowarn", ...args], options);
  });
}

export async function writeTree(git: PrivateGit): Promise<string> {
  return String((await git.run(["write-tree"])).stdout).trim();
}

/** Of the value that `git check-attr` gives for `filter`. */
export const isNoFilter = (filter: string): boolean => /^un(specified|set)$/.test(filter);

/** Those of `names` whose `filter` attribute matches. */
export async function withFilter(
  git: PrivateGit,
  names: Name[],
  matches: (filter: string) => boolean,
): Promise<Name[]> {
  git.takeAttributes();
  const input = nulSeparated(names);
  const { stdout } = await git.run(["check-attr", "-z", "--stdin", "filter"], { input });
  const records = recordsOf(stdout);
  return names.filter((_, index) => matches(records[3 * index + 2] ?? ""));
}

/** The filters, other than Git LFS, for which the repository's config names a program. */
export async function customFilters(repository: Repository): Promise<string[]> {
  return (await gitConfig(repository)).flatMap(
    ({ key }) => /^filter\.(?!lfs\.)(.+)\.(?:clean|smudge|process)$/.exec(key)?.[1] ?? [],
  );
}

const SHA256 = ["repositoryformatversion = 1", "[extensions]", "objectformat = sha256"];

export async function hashAlgorithm(repository: Repository): Promise<"sha1" | "sha256"> {
  const format = configValue(await gitConfig(repository), "extensions.objectformat");
  return format === "sha256" ? format : "sha1";
}

const live = new Set<string>();

export function privateFolder(): string {
  const dir = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), `${tempPrefix()}git-`)));
  if (live.size === 0) process.on("exit", removeAll);
  live.add(dir);
  return dir;
}

/** `TMPDIR` may lie in the repository. */
export function isPrivateFolder(path: string): boolean {
  return live.has(path);
}

export function removePrivateFolder(dir: string): void {
  fs.rmSync(dir, { recursive: true, force: true });
  live.delete(dir);
  if (live.size === 0) process.off("exit", removeAll);
}

function removeAll(): void {
  for (const dir of live) removePrivateFolder(dir);
}
