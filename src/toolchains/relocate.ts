/** Leads the toolchains to a copy of the checkout that lies at another path than they recorded. */
import { createHash } from "node:crypto";
import { readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { FolderCopy } from "../protocol/shell.js";
import { entriesOf, isFile, isRealPath, pathsIn, textOrEmpty } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { orUndefined } from "../util/or-undefined.js";
import { isInside, pathBelow } from "../util/paths.js";
import { escapeRegExp } from "../util/text.js";
import { findHomes } from "./homes.js";
import { listFolders } from "./projects.js";

/** Rewrites the paths that installs in the copy hold, and gives the variables for commands there. */
export function relocate(
  env: Record<string, string>,
  workspace: string,
  copy: FolderCopy,
): Record<string, string> {
  const { at, from } = copy;
  const original = new RegExp(`(?<![\\w./-])${escapeRegExp(at)}(?![\\w.-])`, "g");
  const moved = (text: string) => text.replace(original, () => from);
  moveLinks(copy);
  // The copy is searched, since the model may have changed the workspace.
  const below = listFolders(moved(workspace)).map(({ path }) => join(workspace, path));
  const projects = [...new Set([...below, at])];

  for (const project of projects) {
    const inCopy = moved(project);
    for (const venv of pathsIn(inCopy).filter((path) => isFile(join(path, "pyvenv.cfg")))) {
      for (const file of [...editableNotes(venv), ...pathsIn(join(venv, "bin"))])
        rewrite(file, moved);
    }
    for (const name of [".pnp.cjs", ".pnp.data.json"]) {
      rewrite(join(inCopy, name), (text) => withYarnCache(text, project, inCopy, at));
    }
  }

  const ofPoetry = projects.find((project) => isFile(join(moved(project), "poetry.lock")));
  const active = env.VIRTUAL_ENV ?? (ofPoetry && poetryEnvironment(env, ofPoetry, at));
  const pythons = [active, env.UV_PROJECT_ENVIRONMENT, ...(env.PATH ?? "").split(":").map(dirname)];
  // Environments outside the checkout are not ours to rewrite, but PYTHONPATH comes before them.
  const sources = [...new Set(pythons)]
    .flatMap((path) => (path?.startsWith("/") && !isInside(at, path) ? path : []))
    .flatMap((path) => [path, ...pathsIn(join(path, "versions"))])
    .flatMap(editableNotes)
    .flatMap(editableSources)
    .filter((path) => isInside(at, path));
  const variables = {
    ...env,
    ...(active && { VIRTUAL_ENV: active }),
    ...(sources.length > 0 && { PYTHONPATH: [env.PYTHONPATH || [], sources].flat().join(":") }),
  };
  return Object.fromEntries(Object.entries(variables).map(([name, text]) => [name, moved(text)]));
}

/** A link leads back to the checkout by an absolute path, or as with `npm link` by another link. */
function moveLinks(copy: FolderCopy, folder = "."): void {
  const { at, from } = copy;
  for (const entry of entriesOf(join(from, folder))) {
    const name = join(folder, entry.name);
    if (entry.isDirectory() && entry.name !== ".git") moveLinks(copy, name);
    if (!entry.isSymbolicLink()) continue;
    // A link with a name that is no text, or in a read-only folder, stays as it is.
    orUndefined(() => {
      const text = readlinkSync(join(from, name));
      if (isInside(from, resolve(from, folder, text))) return;
      const target = resolve(at, folder, text);
      const below = pathBelow(at, target) ?? pathBelow(at, resolveLinks(target));
      if (below === undefined) return;
      rmSync(join(from, name));
      symlinkSync(join(from, below), join(from, name));
    });
  }
}

/** The files in which a Python environment notes the sources of its editable installs. */
function editableNotes(environment: string): string[] {
  return pathsIn(join(environment, "lib"), /^python/)
    .flatMap((version) => pathsIn(version, /-packages$/))
    .flatMap((packages) => pathsIn(packages, /\.pth$|^__editable__.*\.py$/));
}

/** A link could lead out of the copy, and a program is no text. */
function rewrite(file: string, change: (text: string) => string): void {
  const text = isRealPath(file) ? textOrEmpty(file) : "";
  const changed = text.includes("\0") ? text : change(text);
  if (changed !== text) writeFileSync(file, changed);
}

/** Setuptools maps each package to its folder. The others list the folders that hold packages. */
function editableSources(file: string): string[] {
  const text = textOrEmpty(file);
  if (file.endsWith(".pth")) return text.split("\n");
  const mapping = /^MAPPING\b.*/m.exec(text)?.[0] ?? "";
  return Array.from(mapping.matchAll(/: '(\/[^']*)'/g), ([, folder = ""]) => dirname(folder));
}

/** Poetry names a project's environment after its path. */
function poetryEnvironment(env: Record<string, string>, project: string, checkout: string) {
  const hash = createHash("sha256").update(project).digest("base64url").slice(0, 8);
  const { homes } = findHomes(env, project, checkout);
  return homes
    .filter(({ row }) => row.variable === "POETRY_CACHE_DIR")
    .flatMap(({ shown }) => shown)
    .flatMap((folder) => pathsIn(folder))
    .find((path) => path.includes(`-${hash}-py`));
}

/** Plug'n'Play reaches Yarn's cache by `../`, or in a virtual path by the number of those steps. */
function withYarnCache(text: string, project: string, inCopy: string, checkout: string): string {
  const location = /(?<="packageLocation": ")(?:(.*?)(\/__virtual__\/[^/]+\/)(\d+)\/)?([^"]*)/g;
  return text.replace(location, (whole, base = "", virtual = "", steps = 0, rest = "") => {
    const target = join(project, base, "../".repeat(Number(steps)), rest);
    if (isInside(checkout, target)) return whole;
    const path = `${relative(join(inCopy, base), target)}/`;
    if (!virtual) return path;
    const down = path.replace(/^(\.\.\/)+/, "");
    return `${base}${virtual}${(path.length - down.length) / 3}/${down}`;
  });
}
