/** What an earlier build left in the checkout, and whether the commands ran it in a patch's place. */

import { basename, dirname, join } from "node:path";
import { entriesOf, fileKind, permits } from "../util/disk.js";
import { statsOf } from "../workspace/changes/file-state.js";
import { foldersAbove } from "../workspace/git/names.js";
import type { CleanCopy } from "./snapshot.js";
import { isCode } from "./source/syntax.js";

/** Installed packages, and the hidden folders of tools, but for those that hold a build. */
const INSTALLED =
  /^(?:node_modules|bower_components|vendor|deps|Pods|__pycache__|__pypackages__|.*\.egg-info|\.(?!(?:next|nuxt|output|svelte-kit|build|dist)$).*)$/;
const OUTPUT_FOLDER = /^(?:dist|_?build|out|target|obj)$/;
const BUILT_FILE = /\.(?:[cm]?js|d\.[cm]?ts|map|tsbuildinfo|o|a|so|node|wasm|class|jar|pyz|dll)$/;
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;
/** No build turns these into something else, so only a copy of the same name can stand in for one. */
const INTERPRETED = /\.(?:pyi?|rb|php|pl|(?:ba)?sh|d\.ts)$/;
const NATIVE_SOURCE = /\.(?:[ch](?:c|h|pp|xx)?|rs|pyx|pxd|zig|f(?:90)?)$/i;
const NATIVE_LIBRARY = /\.(?:so(?:\.\d+)*|node|wasm|dll)$/;
const COMPILED = /\.(?:o|obj|a|so|node|wasm|dll)$/;
const MAX_WATCHED = 5000;

/** Whether a file is part of what an install left, such as a package or a virtual environment. */
export function isInstalled(root: string, path: string): boolean {
  const isEnvironment = (folder: string) => fileKind(join(root, folder, "pyvenv.cfg"));
  const names = path.split("/");
  return (
    names.some((name) => INSTALLED.test(name)) || [...foldersAbove([path])].some(isEnvironment)
  );
}

/** Ignored files and folders, from the root. `tracked` are the files that git does not ignore. */
export function findBuildOutput(start: string, tracked: string[]): string[] {
  const [files, folders] = [new Set(tracked), foldersAbove(tracked)];
  const isBuilt = (path: string): boolean =>
    BUILT_FILE.test(path) || (!basename(path).includes(".") && permits(join(start, path), 1));
  const has = (folder: string, name: string) => fileKind(join(start, folder, name)) !== undefined;

  const outputIn = (folder: string): string[] => {
    if (["pyvenv.cfg", "conda-meta", ".git"].some((name) => has(folder, name))) return [];
    // Cargo checks its own cache against the sources. Only what it has linked can be run without it.
    if (has(folder, "CACHEDIR.TAG")) return [...filesIn(start, folder, 2)].filter(isBuilt);
    if (OUTPUT_FOLDER.test(basename(folder))) return [folder];
    for (const file of filesIn(start, folder)) if (isCode(file) || isBuilt(file)) return [folder];
    return [];
  };
  return [...folders].flatMap((folder) =>
    entriesOf(join(start, folder)).flatMap((entry) => {
      const path = folder + entry.name;
      if (files.has(path) || folders.has(`${path}/`) || INSTALLED.test(entry.name)) return [];
      if (entry.isDirectory()) return outputIn(path);
      return entry.isFile() && isBuilt(path) ? [path] : [];
    }),
  );
}

/**
 * Gives those of the changed `sources` that the commands have not read, or for which they have read
 * older output. It goes by access times, so where the disk keeps none, it gives them all.
 */
export async function watchForStale(
  copy: CleanCopy,
  start: string,
  output: string[],
  sources: string[],
): Promise<() => string[]> {
  if (output.length === 0) return () => [];
  const builds = output.map((path) =>
    fileKind(join(start, path)) === "folder" ? [...filesIn(start, path)] : [path],
  );
  const built = builds.flat();
  const packageOf = (path: string): string =>
    path === "." || fileKind(join(start, path, "package.json")) ? path : packageOf(dirname(path));
  const packages = new Set(sources.filter((path) => SCRIPT.test(path)).map(packageOf));
  const stems = new Set(sources.map(stemOf));
  const namesakes = built.filter((path) => stems.has(stemOf(path)));
  const bundles = built.filter((path) => /\.[cm]?js$/.test(path) && packages.has(packageOf(path)));
  const isNative = sources.some((path) => NATIVE_SOURCE.test(path));
  const libraries = isNative ? built.filter((path) => NATIVE_LIBRARY.test(path)) : [];
  const watched = [...new Set([...libraries, ...namesakes, ...bundles])].slice(0, MAX_WATCHED);
  await copy.onFiles(["touch", "-ach", "-d", "@0"], [...sources, ...watched]);

  return () => {
    const inCopy = (path: string) => statsOf(join(copy.root.path, path));
    const wasRead = (path: string): boolean => (inCopy(path)?.atimeMs ?? 0) > 0;
    const isOld = (path: string) => inCopy(path)?.mtimeMs === statsOf(join(start, path))?.mtimeMs;
    const ran = new Set(watched.filter((path) => wasRead(path) && isOld(path)));
    const ranStems = new Set([...ran].map(stemOf));
    const ranPackages = new Set(bundles.filter((path) => ran.has(path)).map(packageOf));
    for (const path of bundles) if (!isOld(path)) ranPackages.delete(packageOf(path));
    // A build that has compiled anything has judged its other libraries to be up to date.
    const ranLibrary = builds.some(
      (files) =>
        files.some((path) => ran.has(path) && NATIVE_LIBRARY.test(path)) &&
        files.every((path) => !COMPILED.test(path) || !inCopy(path) || isOld(path)),
    );
    return sources.filter(
      (path) =>
        (ranLibrary && NATIVE_SOURCE.test(path)) ||
        ranStems.has(stemOf(path)) ||
        (SCRIPT.test(path) && ranPackages.has(packageOf(path))) ||
        (isCode(path) && !INTERPRETED.test(path) && !wasRead(path)),
    );
  };
}

function stemOf(path: string): string {
  return basename(path).replace(/(?<=.)\..*/s, "");
}

function* filesIn(root: string, folder: string, depth = Infinity): Generator<string> {
  for (const entry of depth > 0 ? entriesOf(join(root, folder)) : []) {
    const path = `${folder}/${entry.name}`;
    if (entry.isFile()) yield path;
    else if (entry.isDirectory() && entry.name !== "node_modules") {
      yield* filesIn(root, path, depth - 1);
    }
  }
}
