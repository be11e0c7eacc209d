import { basename, dirname, relative } from "node:path";
import picomatch from "picomatch";
import { ripgrepPath } from "../../process/install.js";
import { runProgram } from "../../process/programs.js";
import { statIfThere } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { isInside, shownPath } from "../../util/paths.js";
import { type FileToolOptions, placeOnDisk } from "../files/file-access.js";
import { PAGE_CHARS } from "../files/file-lines.js";

const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;

const ALWAYS = [
  ...["--no-config", "--hidden", "--no-ignore-dot", "--glob=!.git", "--null"],
  // Ripgrep's complaints about single files would name files that the policy hides.
  ...["--no-messages", "--no-ignore-messages"],
];

export async function ripgrep(args: string[], cwd: string, signal: AbortSignal): Promise<string> {
  const rgPath = await ripgrepPath();
  // Ripgrep finds the user's global ignore file through these variables.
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

/**
 * What a search of `root` tells of each file, which `entry` finds as a path and a value. Ripgrep
 * knows only the ignore rules, so the files that git tracks in spite of them get a pass of their own.
 */
export async function searchFiles(
  search: (...args: string[]) => Promise<string>,
  entry: RegExp,
  root: string,
  options: FileToolOptions,
): Promise<Map<string, string>> {
  const entries = async (...args: string[]) =>
    [...(await search(...args)).matchAll(entry)].map(
      ([, file = "", value = ""]) => [file, value] as const,
    );
  const [usual, forced = []] = await Promise.all([entries("--", root), options.forceAdded?.()]);
  const found = new Map(usual);
  const wanted = new Set(
    forced
      .map((file) => placeOnDisk(file, options).path)
      .filter((it) => isInside(root, dirname(it))),
  );
  const folders = [...new Set([...wanted].map(dirname))].filter((it) => resolveLinks(it) === it);
  while (folders.length > 0) {
    const some = await entries("--no-ignore", "--max-depth=1", "--", ...folders.splice(0, 1000));
    for (const [file, value] of some) if (wanted.has(file)) found.set(file, value);
  }
  return found;
}

/** Where a search runs, and how what it finds is judged and named. */
export type SearchArea = NonNullable<ReturnType<typeof searchArea>>;

/** Undefined for a file that may not be read, so that the result hides whether the file exists. */
export function searchArea(named: string, options: FileToolOptions) {
  const { workspace, paths, locate } = options;
  const located = locate?.(named);
  const place = placeOnDisk(named, options);
  const root = located?.path ?? place.path;
  const asNamed = (path: string): string => named + path.slice(root.length);
  const area = {
    root,
    /** The folders from which a glob may count. */
    tops: [root, placeOnDisk(workspace, options).path],
    canRead: (path: string) =>
      located
        ? isInside(root, resolveLinks(path)) && paths.canRead(asNamed(path))
        : place.canRead(path),
    /** For a line of output: quoted, if it could pass for several lines. */
    show(path: string) {
      const name = shownPath(workspace, asNamed(path));
      return /[\r\n]/.test(name) ? JSON.stringify(name) : name;
    },
  };
  const stats = statIfThere(root);
  if (stats?.isDirectory()) return area;
  if (!area.canRead(root)) return undefined;
  if (stats?.isFile()) return area;
  const fault = stats ? "is a pipe, socket or device, not a file" : "does not exist";
  throw new Error(`${area.show(root)} ${fault}.`);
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

/** Claude joins globs by commas or spaces, as in `*.js,*.ts`. A file's name may hold those too. */
export function globListFilter(globs: string, folders: string[]): (path: string) => boolean {
  const parts = globs.match(/(?:\{[^}]*\}|[^\s,])+/g) ?? [];
  const filters = (some: string[]) => some.map((glob) => globFilter(glob, folders));
  const excludes = filters(parts.filter((glob) => /^!(?!\()/.test(glob)));
  const includes = filters(parts.filter((glob) => !/^!(?!\()/.test(glob)));
  if (includes.length > 1) includes.push(globFilter(globs, folders));
  return (path) =>
    excludes.every((keeps) => keeps(path)) &&
    (includes.length === 0 || includes.some((takes) => takes(path)));
}

/** The first `limit` paths that may be read, in order, and whether there are more. */
export function firstReadable(found: string[], limit: number, { canRead }: SearchArea) {
  const files: string[] = [];
  for (const path of found.sort()) {
    if (!canRead(path)) continue;
    if (files.length === limit) return { files, more: true };
    files.push(path);
  }
  return { files, more: false };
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
