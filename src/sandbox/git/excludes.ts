/** What git must pass over, though no rule of the repository says so. */

import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Setting } from "../../process/git-config.js";
import { personalIgnoreFile } from "../../process/git-config.js";
import { realPath, textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import { checkoutOf, type ShellSetup } from "../setup.js";

/** The files that take our stdout and stderr, and those that the run keeps itself. */
export function ourFiles({ ownFiles = [] }: ShellSetup): string[] {
  const streams = [1, 2].flatMap((descriptor) => realPath(`/proc/self/fd/${descriptor}`) ?? []);
  return [...streams, ...ownFiles];
}

/** Keeps from `git add -A` hidden files, ours, and the user's own excludes: git reads one such file. */
export function gitExcludes(
  setup: ShellSetup,
  config: readonly Setting[],
  hidden: readonly string[] = [],
) {
  const root = checkoutOf(setup);
  const personal = textOrEmpty(realPath(personalIgnoreFile(config, root, setup.env)) ?? "");
  const file = join(setup.ownFolder, "gitignore");
  let written: string | undefined;
  return {
    file,
    /** The run may have begun another file since. False if there is nothing to exclude. */
    refresh() {
      const text = [personal, ...gitPatterns(root, [...hidden, ...ourFiles(setup)])].join("\n");
      if (text !== written) writeFileSync(file, text);
      written = text;
      return text !== "";
    },
  };
}

function gitPatterns(root: string, paths: readonly string[]): string[] {
  return paths
    .filter((path) => isInside(root, path))
    .map((path) => `/${relative(root, path).replace(/[\t-\r *[\\"]/g, "?")}`);
}
