/** Where git keeps a checkout's data. */
import { basename, dirname, join, relative, resolve } from "node:path";
import { gitDirsIn } from "../../process/git-config.js";
import type { Repository } from "../../protocol/workspace.js";
import { fileKind, realPath, textOrEmpty } from "../../util/disk.js";

/** The checkout, the repositories with these `nested` git folders, and the submodules of each. */
export function repositoriesIn(main: Repository | undefined, nested: string[]): Repository[] {
  if (!main) return [];
  const at = (root: string, dir: string) => ({ ...main, root, gitDir: dir, commonDir: dir });
  const others = nested.filter((dir) => dir !== main.commonDir).map((dir) => at(dirname(dir), dir));
  const withSubmodules = (top: Repository) => {
    const modules = join(top.gitDir, "modules");
    const submodules = gitDirsIn(modules).map((dir) => {
      const named = /^\s*worktree = "?(.*?)"?$/m.exec(textOrEmpty(join(dir, "config")))?.[1];
      return at(named ? resolve(dir, named) : join(top.root, relative(modules, dir)), dir);
    });
    return [top, ...submodules];
  };
  return [main, ...others]
    .flatMap(withSubmodules)
    .filter(({ commonDir }) => ["objects", "refs"].every((it) => fileKind(join(commonDir, it))));
}

export function borrowedObjects(commonDir: string): string[] {
  const objects = join(commonDir, "objects");
  return textOrEmpty(join(objects, "info/alternates"))
    .split("\n")
    .flatMap((line) => (line ? (realPath(resolve(objects, line)) ?? []) : []))
    .filter((store) => basename(store) === "objects" && fileKind(join(store, "pack")));
}
