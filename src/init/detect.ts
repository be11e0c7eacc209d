/** What a checkout is made of, as far as its job must know. */
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { type Listing, listFolders, uses } from "../toolchains/projects.js";
import { type Language, toolchainsOf } from "../toolchains/table.js";
import { isFile } from "../util/disk.js";
import { foldersBetween, isInside } from "../util/paths.js";
import { decodeText, shellWord } from "../util/text.js";
import { cmakeStack } from "./stacks/cmake.js";
import { denoStack } from "./stacks/deno.js";
import { dotnetStack } from "./stacks/dotnet.js";
import { goStack } from "./stacks/go.js";
import { javaStack } from "./stacks/java.js";
import { nodeStack } from "./stacks/node.js";
import { pythonStack } from "./stacks/python.js";
import { rubyStack } from "./stacks/ruby.js";
import { rustStack } from "./stacks/rust.js";
import type { Folder, Stack } from "./stacks/stack.js";

const STACKS: Record<Language, (folder: Folder) => Stack> = {
  node: nodeStack,
  python: pythonStack,
  go: goStack,
  rust: rustStack,
  java: javaStack,
  ruby: rubyStack,
  deno: denoStack,
  dotnet: dotnetStack,
  cmake: cmakeStack,
};

/** A manifest in one of these belongs to no project that the job should test. */
const ASIDE =
  /(^|\/)(docs?|examples?|samples?|tests?|spec|testdata|fixtures|bench\w*|scripts|support|third.party)(\/|$)/;

/** The sources that tell a language where there is no manifest. */
const ENDINGS = { go: ".go", python: ".py", ruby: ".rb", node: ".js" };

/** Such a folder holds sources only if it is committed. */
const MAY_BE_OUTPUT = /^(build|out|target|env)$/;

/** A name that means the same in a glob, in a policy and in a workflow. */
const PLAIN_PATH = /^[\p{L}\p{N}_.][\p{L}\p{N}_. @+/-]*$/u;

export interface Part extends Stack {
  language: Language;
  /** From the workspace, which is ".". */
  folder: string;
  /** The project's manifests and lockfiles, and those of its packages, as globs from the workspace. */
  dependencyFiles: string[];
}

export interface Project {
  /** The workspace's path from the repository's root: empty, or with a slash at its end. */
  prefix: string;
  parts: Part[];
  /** The languages of a project that has no manifest. */
  loose: { language: string; sources: string[] }[];
  /** The folders that hold the project's own work. */
  folders: string[];
  /** The workspace itself. */
  top: Folder;
  root: Folder;
}

/**
 * `ignored` files, by their paths from the root, will not be in a job's checkout. `committed` names
 * what the last commit has in the workspace itself.
 */
export function detectProject(
  workspace: string,
  root: string,
  ignored: string[],
  committed: string[],
): Project {
  const folderAt = foldersIn(root, new Set(ignored.map((path) => join(root, path))));
  const listings = listFolders(workspace).filter(({ path }) => PLAIN_PATH.test(path));
  const found: { language: Language; listing: Listing }[] = [];
  const ownListings = listings.filter(({ path }) => !ASIDE.test(path));
  for (const listing of ownListings) {
    for (const language of Object.keys(STACKS) as Language[]) {
      // A project's own tools see to the packages below it.
      const above = found.filter((it) => holds(it.listing.path, listing.path));
      // Under another language, CMake builds an extension, which that language's tools see to.
      const covered = above.some((it) => it.language === language || language === "cmake");
      const has = toolchainsOf(language).some((row) => uses(listing, { ...row, lockfiles: [] }));
      const isTooling =
        language === "python" && isToolingOfC(folderAt(join(workspace, listing.path)));
      if (has && !covered && !isTooling) found.push({ language, listing });
    }
  }
  const parts = found.map(
    ({ language, listing: { path } }): Part => ({
      ...STACKS[language](folderAt(join(workspace, path))),
      language,
      folder: path,
      dependencyFiles: dependencyFiles(language, path, ownListings),
    }),
  );
  const top = folderAt(workspace);
  const output = committed.filter((name) => MAY_BE_OUTPUT.test(name));
  const folders = [...(listings[0]?.folders ?? []), ...output].filter((it) => PLAIN_PATH.test(it));
  if (folders.length === 0) folders.push("src");
  const files = parts.length > 0 ? [] : ownListings.flatMap((listing) => listing.files);
  const loose = Object.entries(ENDINGS).flatMap(([language, ending]) =>
    files.some((name) => name.endsWith(ending)) ? { language, sources: [`*${ending}`] } : [],
  );
  return { prefix: top.prefix, parts, loose, folders, top, root: folderAt(root) };
}

/** A C project may list Python tools, such as Meson, without being a Python package. */
function isToolingOfC({ has, read }: Folder): boolean {
  const isPackage =
    has("setup.py") || /^\[(project|build-system|tool\.poetry)\]/m.test(read("pyproject.toml"));
  return !isPackage && ["CMakeLists.txt", "meson.build"].some(has);
}

function holds(folder: string, path: string): boolean {
  return isInside(join("/", folder), join("/", path));
}

function dependencyFiles(language: Language, top: string, listings: Listing[]): string[] {
  const names = toolchainsOf(language).flatMap((it) =>
    it.manifests.concat(it.lockfiles, it.pins ?? []),
  );
  const own = listings.filter(({ path }) => holds(top, path));
  const globs = own.flatMap(({ path, files }) => {
    // One glob serves all the packages of a monorepo.
    const folder = path === top ? path : path.replace(/\/[^/]+$/, "/*");
    return files.filter((name) => names.includes(name)).map((name) => join(folder, name));
  });
  const anywhere = names.filter((name) => name.startsWith("*")).map((name) => `**/${name}`);
  return [...new Set([...globs, ...anywhere])];
}

export function inFolder({ folder }: Part, command: string): string {
  return folder === "." ? command : `cd ${shellWord(folder)} && ${command}`;
}

function foldersIn(root: string, ignored: Set<string>): (dir: string) => Folder {
  const textOf = (file: string) => (isFile(file) ? decodeText(readFileSync(file)) : "");
  return (dir) => ({
    prefix: dir === root ? "" : `${relative(root, dir)}/`,
    path: (name) => join(dir, name),
    has: (name) => existsSync(join(dir, name)),
    read: (name) => textOf(join(dir, name)),
    nearest(...names) {
      const file = [dir, ...foldersBetween(root, dir), root]
        .flatMap((at) => names.map((name) => join(at, name)))
        .find((path) => isFile(path) && !ignored.has(path));
      return file && relative(root, file);
    },
    readFromRoot: (path) => (path ? textOf(join(root, path)) : ""),
  });
}
