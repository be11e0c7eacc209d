/** After `pip install .`, the tests may import a copy of the package that no patch reaches. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { isFile, pathsIn, textOrEmpty } from "../util/disk.js";
import type { CleanCopy } from "./snapshot.js";

/** Gives those of `sources` whose package is installed as it was, and was not read from the copy. */
export async function watchForInstalled(copy: CleanCopy, start: string, sources: string[]) {
  const modules = sources.filter((path) => path.endsWith(".py") && textOrEmpty(join(start, path)));
  const sites = modules.length === 0 ? [] : sitePackages(start);
  const packageOf = (path: string): string =>
    dirname(path) !== "." && isFile(join(start, dirname(path), "__init__.py"))
      ? packageOf(dirname(path))
      : path;
  const entryOf = (path: string): string =>
    packageOf(path) === path ? path : join(packageOf(path), "__init__.py");
  const installed = modules.filter((path) => {
    const name = join(".", path.slice(dirname(packageOf(path)).replace(/^\.$/, "").length));
    return sites.some((site) => textOrEmpty(join(site, name)) === textOrEmpty(join(start, path)));
  });
  const entries = [...new Set(installed.map(entryOf))];
  await copy.onFiles(["touch", "-ach", "-d", "@0"], entries);
  // Python only looks at the times of a source whose bytecode it has.
  const bytecode = entries.map((entry) => join(dirname(entry), "__pycache__"));
  await copy.onFiles(["rm", "-rf"], bytecode);

  const isUnread = (entry: string): boolean => {
    const file = join(copy.root.path, entry);
    const hasNoTime = (): boolean => isFile(file) && fs.statSync(file).atimeMs === 0;
    // Where our own read leaves no time either, the disk keeps none.
    return hasNoTime() && fs.readFileSync(file) !== undefined && !hasNoTime();
  };
  return () => {
    const unread = new Set(entries.filter(isUnread));
    return installed.filter((path) => unread.has(entryOf(path)));
  };
}

/** The package folders of the Pythons on PATH, and of the virtual environments in the repository. */
function sitePackages(start: string): string[] {
  const prefixes = [
    ...(process.env.PATH ?? "").split(":").map(dirname),
    ...[".", ".nox", ".tox"]
      .flatMap((folder) => pathsIn(join(start, folder)))
      .filter((it) => isFile(join(it, "pyvenv.cfg"))),
  ];
  const options = { onlyDirectories: true, absolute: true, expandDirectories: false };
  return prefixes.flatMap((cwd) => globSync("lib/python3*/*-packages", { ...options, cwd }));
}
