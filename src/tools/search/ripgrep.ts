import { basename, relative } from "node:path";
import picomatch from "picomatch";
import { runProgram } from "../../process/programs.js";
import { MAX_RESULT_CHARS } from "../../protocol/tool.js";
import { statIfThere } from "../../util/disk.js";
import { type FileToolOptions, shownPath } from "../files/file-access.js";

const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;
export const PAGE_CHARS = MAX_RESULT_CHARS - 1000;

const ALWAYS = [
  ...["--no-config", "--hidden", "--no-ignore-dot", "--glob=!.git", "--null"],
  // Its complaints about single files would name files that the policy hides.
  ...["--no-messages", "--no-ignore-messages"],
];

export async function ripgrep(args: string[], cwd: string, signal: AbortSignal): Promise<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  // These two lead to the user's own list of ignored files.
  const env = { HOME: process.env.HOME, XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME };
  // 1 is no match, and 2 without a message is a file that could not be opened.
  const accepts = (code: number, stderr: string) => code === 1 || (code === 2 && stderr === "");
  const options = { cwd, env, signal, accepts, maxBytes: MAX_OUTPUT_BYTES, timeoutMs: 0 };
  const { stdout } = await runProgram(rgPath, [...ALWAYS, ...args], options).catch(
    (error: Error) => {
      if (error.cause instanceof RangeError) throw new Error("Too many files. Narrow the path.");
      throw new Error(error.message.replace(/^rg: /, ""));
    },
  );
  return String(stdout);
}

/** Whether there is anything to search. Of a path that may not be read, not even that is told. */
export function isSearchable(root: string, { workspace, paths }: FileToolOptions): boolean {
  const stats = statIfThere(root);
  if (stats?.isDirectory()) return true;
  if (!paths.canRead(root)) return false;
  if (stats?.isFile()) return true;
  const fault = stats ? "is a pipe, socket or device, not a file" : "does not exist";
  throw new Error(`${shownPath(workspace, root)} ${fault}.`);
}

/**
 * Tests absolute paths against a glob that counts from any of `folders`; one with no slash tests
 * the name. Ripgrep's own `--glob` would bring back files that git ignores.
 */
export function globFilter(glob: string, folders: string[]): (path: string) => boolean {
  if (glob.startsWith("!") && !glob.startsWith("!(")) {
    const excluded = globFilter(glob.slice(1), folders);
    return (path) => !excluded(path);
  }
  // Plain brackets are a folder's name, as in `app/(shop)`, and not a group.
  const pattern = glob.replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, "\\($1\\)").replace(/\/$/, "/**");
  const matches = picomatch(pattern, { dot: true, posix: true });
  // To picomatch a wildcard never covers a line break in a name.
  const test = (name: string) => matches(name.replace(/[\r\n]/g, " "));
  if (!glob.includes("/")) return (path) => test(basename(path));
  if (glob.startsWith("/")) return test;
  return (path) => folders.some((folder) => test(relative(folder, path)));
}

/** The first `limit` paths that may be read, in order, and whether there are more. */
export function firstReadable(found: string[], limit: number, { paths }: FileToolOptions) {
  const files: string[] = [];
  for (const path of found.sort()) {
    if (!paths.canRead(path)) continue;
    if (files.length === limit) return { files, more: true };
    files.push(path);
  }
  return { files, more: false };
}

/** A name for a line of output: quoted, if it could pass for several lines. */
export function listedPath(workspace: string, path: string): string {
  const name = shownPath(workspace, path);
  return /[\r\n]/.test(name) ? JSON.stringify(name) : name;
}

/** As many rows as fit in a result, and `advice` if any are left out. */
export function page(rows: string[], more: boolean, advice: string): string {
  let room = PAGE_CHARS;
  const shown = rows.filter((row) => {
    room -= row.length + 1;
    return room >= 0;
  });
  if (more || shown.length < rows.length) shown.push(`[More were found. ${advice}]`);
  return shown.join("\n");
}
