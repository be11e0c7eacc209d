/** What an earlier build left in the checkout, and whether the commands ran it in a patch's place. */

import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Repository } from "../protocol/workspace.js";
import { entriesOf, fileKind, firstBytes, permits, textOrEmpty } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { statsOf } from "../workspace/changes/file-state.js";
import { gitIn } from "../workspace/git/git.js";
import { foldersAbove } from "../workspace/git/names.js";
import type { CleanCopy } from "./snapshot.js";
import { isCode } from "./source/syntax.js";

/** Installed packages, and the hidden folders of tools, but for those that hold a build. */
const INSTALLED =
  /^(?:node_modules|bower_components|vendor|deps|Pods|__pycache__|__pypackages__|.*\.egg-info|\.(?!(?:next|nuxt|output|svelte-kit|build|dist)$).*)$/;
const IN_OUTPUT_FOLDER = /(?:^|\/)(?:dist|_?build|out|target|obj)\//;
const BUILT_FILE = /\.(?:[cm]?js|d\.[cm]?ts|map|tsbuildinfo|o|a|so|node|wasm|class|jar|pyz|dll)$/;
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/;
/** No build turns these into something else, so only a copy of the same name can stand in for one. */
const INTERPRETED = /\.(?:pyi?|rb|php|pl|(?:ba)?sh|d\.ts)$/;
const NATIVE_SOURCE = /\.(?:[ch](?:c|h|pp|xx)?|rs|pyx|pxd|zig|swift|f(?:90)?)$/i;
const NATIVE_LIBRARY = /\.(?:so(?:\.\d+)*|node|wasm|dll)$/;
const COMPILED = /\.(?:o|obj|a|so|node|wasm|dll|class)$/;
const MAX_WATCHED = 5000;

/** Whether a file is part of what an install left, such as a package or a virtual environment. */
export function isInstalled(root: string, path: string): boolean {
  const isEnvironment = (folder: string) => fileKind(join(root, folder, "pyvenv.cfg"));
  const names = path.split("/");
  return (
    names.some((name) => INSTALLED.test(name)) || [...foldersAbove([path])].some(isEnvironment)
  );
}

/** Those of the checkout's `files` that a build wrote, though git neither tracks nor ignores them. */
export async function findUnignored(repository: Repository, files: string[]): Promise<Set<string>> {
  const list = ["-c", "core.fsmonitor=", "ls-files", "-z", "--recurse-submodules"];
  const listed = new Set(String((await gitIn(repository, list)).stdout).split("\0"));
  const isBuilt = (path: string): boolean =>
    IN_OUTPUT_FOLDER.test(path) || COMPILED.test(path) || isProgram(join(repository.root, path));
  return new Set(files.filter((path) => !listed.has(path) && isBuilt(path)));
}

/** Ignored files and folders, from the root. `tracked` are the files that git does not ignore. */
export function findBuildOutput(start: string, tracked: string[]): string[] {
  const [files, folders] = [new Set(tracked), foldersAbove(tracked)];
  const isBuilt = (path: string): boolean =>
    BUILT_FILE.test(path) ||
    (basename(path).includes(".") ? isProgram(join(start, path)) : permits(join(start, path), 1));
  const has = (folder: string, name: string) => fileKind(join(start, folder, name)) !== undefined;

  const outputIn = (folder: string): string[] => {
    if (["pyvenv.cfg", "conda-meta", ".git"].some((name) => has(folder, name))) return [];
    // Cargo checks its own cache against the sources. Only what it has linked can be run without it.
    if (has(folder, "CACHEDIR.TAG")) {
      return [...filesIn(start, folder, 3)].filter((it) => !it.includes("/deps/") && isBuilt(it));
    }
    if (IN_OUTPUT_FOLDER.test(`${basename(folder)}/`)) return [folder];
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
  const packageOf = (path: string): string => nearest(start, path, "package.json");
  const packages = new Set(sources.filter((path) => SCRIPT.test(path)).map(packageOf));
  const stems = new Set(sources.map(stemOf));
  const namesakes = built.filter((path) => stems.has(stemOf(path)));
  const bundles = built.filter((path) => /\.[cm]?js$/.test(path) && packages.has(packageOf(path)));
  const compiled = binariesFor(start, sources, built);
  const linked = compiled.flatMap(({ binaries }) => binaries);
  const watched = [...new Set([...linked, ...namesakes, ...bundles])].slice(0, MAX_WATCHED);
  await copy.onFiles(["touch", "-ach", "-d", "@0"], [...sources, ...watched]);

  return () => {
    const inCopy = (path: string) => statsOf(join(copy.root.path, path));
    const wasRead = (path: string): boolean => (inCopy(path)?.atimeMs ?? 0) > 0;
    const isOld = (path: string) => inCopy(path)?.mtimeMs === statsOf(join(start, path))?.mtimeMs;
    const ran = new Set(watched.filter((path) => wasRead(path) && isOld(path)));
    const ranStems = new Set([...ran].map(stemOf));
    const ranPackages = new Set(bundles.filter((path) => ran.has(path)).map(packageOf));
    for (const path of bundles) if (!isOld(path)) ranPackages.delete(packageOf(path));
    // A build that has compiled anything has judged its other binaries to be up to date.
    const isIdle = (path: string) => !COMPILED.test(path) || !inCopy(path) || isOld(path);
    const unbuilt = new Set(builds.filter((files) => files.every(isIdle)).flat());
    const ranOld = (path: string) => ran.has(path) && unbuilt.has(path);
    const inOld = new Set(compiled.flatMap((it) => (it.binaries.some(ranOld) ? it.sources : [])));
    return sources.filter(
      (path) =>
        inOld.has(path) ||
        ranStems.has(stemOf(path)) ||
        (SCRIPT.test(path) && ranPackages.has(packageOf(path))) ||
        (isCode(path) && !INTERPRETED.test(path) && !wasRead(path)),
    );
  };
}

/** The sources in each compiled language, with the `built` files that may hold their code. */
function binariesFor(start: string, changed: string[], built: string[]) {
  const languages: [RegExp, (path: string, sources: string[]) => boolean][] = [
    [NATIVE_SOURCE, (path) => NATIVE_LIBRARY.test(path) || isProgram(join(start, path))],
    [/\.(?:java|kt|scala)$/, (path) => path.endsWith(".jar") && IN_OUTPUT_FOLDER.test(path)],
    [/\.go$/, (path, sources) => isProgram(join(start, path)) && hasModule(start, path, sources)],
  ];
  return languages.map(([pattern, holds]) => {
    const sources = changed.filter((path) => pattern.test(path));
    return { sources, binaries: built.filter((it) => sources.length > 0 && holds(it, sources)) };
  });
}

/** A Go program lists its modules, which tells the project's own from the tools beside it. */
function hasModule(start: string, program: string, sources: string[]): boolean {
  const bytes = readFileSync(join(start, program));
  const folders = new Set(sources.map((path) => nearest(start, path, "go.mod")));
  const manifests = [...folders].map((folder) => textOrEmpty(join(start, folder, "go.mod")));
  const marks = manifests.map((text) => `\t${/^module\s+"?([^\s"]+)/m.exec(text)?.[1]}\t`);
  return [...marks, "path\tcommand-line-arguments\n"].some((mark) => bytes.includes(mark));
}

function isProgram(file: string): boolean {
  return permits(file, 1) && orUndefined(() => firstBytes(file).indexOf("\x7fELF")) === 0;
}

/** The folder above `path` that has this manifest, or the root. */
function nearest(start: string, path: string, manifest: string): string {
  const isFound = path === "." || fileKind(join(start, path, manifest));
  return isFound ? path : nearest(start, dirname(path), manifest);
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
