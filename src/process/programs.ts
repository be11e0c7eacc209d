/** Finds and runs the programs that we use ourselves, outside the sandbox. */
import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { isFile, permits, realPath } from "../util/disk.js";
import { isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";

const SYSTEM_FOLDERS = ["/usr/bin", "/bin"];
const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 500 * 1024 * 1024;

export type FindProgram = (name: string) => string | undefined;

export interface ProgramOptions {
  cwd?: string | undefined;
  /** By default, none. */
  env?: Environment | undefined;
  input?: Uint8Array | undefined;
  /** Whether an exit code beside 0 is an answer and no failure. */
  accepts?: ((exitCode: number, stderr: string) => boolean) | undefined;
  maxBytes?: number | undefined;
  /** 0 for none. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface ProgramOutput {
  stdout: Buffer;
  stderr: string;
}

/** The absolute folders on a `PATH`, but for those in the checkout, which a command could fill. */
export function searchPath(path: string, checkout: string): string[] {
  const folders = new Set(path.split(":").map((folder) => join(folder, ".")));
  return [...folders].filter((folder) => isAbsolute(folder) && !isIn(checkout, folder));
}

/** Never finds a program in the checkout, by a link either, nor one that `npx` put on `PATH`. */
export function programFinder(path: string, checkout: string): FindProgram {
  const folders = searchPath(path, checkout).filter((each) => !each.endsWith("/node_modules/.bin"));
  return (name) =>
    folders
      .map((folder) => join(folder, name))
      .find(
        (file) =>
          isFile(file) &&
          permits(file, constants.X_OK) &&
          ![file, join(file, "..")].some((each) => isIn(checkout, realPath(each) ?? each)),
      );
}

/** Finds a program that every system has, also in the system's folders if `PATH` lacks them. */
export function requireProgram(name: string, find: FindProgram): string {
  const file = find(name) ?? SYSTEM_FOLDERS.map((folder) => join(folder, name)).find(isFile);
  if (!file) throw new Error(`${name} is not on PATH. Install it on the runner.`);
  return file;
}

/** Runs a short helper to its end. A failure has its stderr as the message, and Node's as `cause`. */
export function runProgram(
  file: string,
  args: readonly string[],
  { cwd, env = {}, input, accepts, signal, ...limits }: ProgramOptions = {},
): Promise<ProgramOutput> {
  const { maxBytes: maxBuffer = MAX_OUTPUT_BYTES, timeoutMs: timeout = TIMEOUT_MS } = limits;
  const options = { cwd, env, signal, maxBuffer, timeout, encoding: "buffer" } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, options, (cause, stdout, errors) => {
      const stderr = errors.toString().trim();
      if (!cause || (typeof cause.code === "number" && accepts?.(cause.code, stderr))) {
        return resolve({ stdout, stderr });
      }
      const ended = `${basename(file)} ended with ${cause.signal ?? cause.code}`;
      reject(new Error(stderr || ended, { cause }));
    });
    // A program may fail before it has read its input, and its exit code says so.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** A checkout at `/` does not count, since it would rule out every program. */
function isIn(checkout: string, path: string): boolean {
  return checkout !== "/" && isInside(checkout, path);
}

/** A cache with a file that cannot be read is still of use. */
export async function copyCache(
  from: string,
  to: string,
  find: FindProgram,
  signal?: AbortSignal,
): Promise<void> {
  const options = { signal, timeoutMs: 0, accepts: () => true };
  await runProgram(requireProgram("cp", find), ["-aH", "--reflink=auto", "--", from, to], options);
}
