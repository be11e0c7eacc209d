import * as fs from "node:fs";
import { decodeText, isBinary } from "../../util/text.js";
import { folderOf, type Name } from "../git/names.js";
import type { Baseline, Differences } from "./baseline.js";
import { type FileState, MAX_COMPARED_BYTES, MODE, unlessOutOfReach } from "./file-state.js";

const CACHE_MARK = /\/(?:CACHEDIR\.TAG|pyvenv\.cfg)$/;
const LARGE_BYTES = 2 ** 20;
const COMPILED = /\.(?:o|a|so|dylib|dll|exe|class|pyc)$/;

/** Whether a new file looks like what a build leaves behind. A script does not. */
export function isStray(path: fs.PathLike, state: FileState | undefined): boolean {
  if (!isRegular(state)) return false;
  if (state.size >= LARGE_BYTES) return true;
  if (state.mode !== MODE.program && !COMPILED.test(String(path))) return false;
  const bytes = unlessOutOfReach(() => fs.readFileSync(path));
  return bytes !== undefined && (isBinary(bytes) || bytes.toString("latin1", 0, 4) === "\x7fELF");
}

/** Empty for a large file, which is left to the search of the final patch. */
export function smallText(path: fs.PathLike, state: FileState | undefined): string {
  if (!isRegular(state) || state.size >= LARGE_BYTES) return "";
  return unlessOutOfReach(() => decodeText(fs.readFileSync(path))) ?? "";
}

/** The new folders that a tool has marked as its cache, with a .gitignore of their own. */
export function newCaches({ tree, files }: Baseline, found: Differences): Name[] {
  const existed = (folder: Name): boolean =>
    tree.index.folders.has(folder) || [...files.keys()].some((name) => name.startsWith(folder));
  return [...found.keys()]
    .filter((name) => CACHE_MARK.test(name))
    .map(folderOf)
    .filter((folder) => found.has(`${folder}.gitignore`) && !existed(folder));
}

export function hasConflictMarkers(path: fs.PathLike): boolean {
  const stats = unlessOutOfReach(() => fs.lstatSync(path));
  if (!stats?.isFile() || stats.size > MAX_COMPARED_BYTES) return false;
  return /^(?:<{7,}|>{7,}) /m.test(unlessOutOfReach(() => fs.readFileSync(path, "latin1")) ?? "");
}

function isRegular(state: FileState | undefined): state is FileState {
  return state?.mode === MODE.file || state?.mode === MODE.program;
}
