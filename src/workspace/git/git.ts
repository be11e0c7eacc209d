import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Repository } from "../../protocol/workspace.js";

const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;

export interface GitOptions {
  cwd: string;
  env: Record<string, string | undefined>;
  input?: Uint8Array | undefined;
  /** An exit code beside 0 that is an answer and no failure. */
  accept?: number | undefined;
  maxBytes?: number | undefined;
}

export interface GitOutput {
  stdout: Buffer;
  stderr: string;
}

let program: string | undefined;

/** Looked up once, so that a `git` that a command later puts on `PATH` is never ours. */
export function gitProgram(): string | undefined {
  program ??= (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "git"))
    .find((file) => isAbsolute(file) && existsSync(file));
  return program;
}

export function git(args: readonly string[], options: GitOptions): Promise<GitOutput> {
  const { cwd, input, accept, maxBytes = MAX_OUTPUT_BYTES } = options;
  const env = { ...options.env, LC_ALL: "C" };
  return new Promise((resolve, reject) => {
    const child = execFile(
      gitProgram() ?? "git",
      args,
      { cwd, env, encoding: "buffer", maxBuffer: maxBytes, timeout: TIMEOUT_MS },
      (error, stdout, errors) => {
        const stderr = errors.toString().trim();
        if (!error || (accept !== undefined && error.code === accept)) resolve({ stdout, stderr });
        else
          reject(new Error(`git ${args[0]} failed: ${stderr || error.message}`, { cause: error }));
      },
    );
    // Git may fail before it has read its input, and its exit code says so.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/**
 * Git in the user's own repository: only for plumbing that reads config, refs or objects, which
 * starts no program. Naming `GIT_DIR` makes it work in a checkout that another user owns.
 */
export function gitIn(
  repository: Pick<Repository, "root" | "gitDir">,
  args: readonly string[],
  options: Pick<GitOptions, "accept" | "maxBytes"> = {},
): Promise<GitOutput> {
  const findsConfig = Object.entries(process.env).filter(([name]) =>
    /^(?:HOME$|XDG_CONFIG_HOME$|GIT_CONFIG_)/.test(name),
  );
  const env = {
    ...Object.fromEntries(findsConfig),
    GIT_DIR: repository.gitDir,
    GIT_NO_REPLACE_OBJECTS: "1",
    // A partial clone would fetch what it lacks, through programs that its config names.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
  };
  return git(args, { ...options, cwd: repository.root, env });
}
