/** What git must pass over, though no rule of the repository says so. */

import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Setting } from "../../process/git-config.js";
import { personalIgnoreFile } from "../../process/git-config.js";
import { realPath, textOrEmpty } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import type { Mount } from "../bubblewrap/mounts.js";
import type { ShellSetup } from "../setup.js";

/**
 * Settings for the sandbox. Else `git diff` would print a hidden file as deleted lines, and
 * `git add -A` would commit its blank, our own output and what the user ignores everywhere.
 */
export function hideFromGit(
  setup: ShellSetup,
  root: string,
  config: Setting[],
  hidden: string[],
  home: Mount,
): Setting[] {
  const file = (key: string, name: string, text: string): Setting[] => {
    if (text === "") return [];
    writeFileSync(join(home.from, name), text);
    return [{ key, value: join(home.at, name) }];
  };
  const excludes = excludeRules(setup, root, config, [...hidden, ...ourFiles(setup)]);
  const attributes = gitPatterns(root, hidden).map((pattern) => `${pattern} filter=hidden\n`);
  const filter = { key: "filter.hidden.clean", value: "git cat-file blob :0:%f" };
  return [
    ...file("core.excludesfile", ".hidden.gitignore", excludes),
    ...file("core.attributesfile", ".hidden.gitattributes", attributes.join("")),
    ...(attributes.length > 0 ? [filter] : []),
  ];
}

/** The files that take our stdout and stderr, and those that the run keeps itself. */
export function ourFiles({ ownFiles = [] }: ShellSetup): string[] {
  const streams = [1, 2].flatMap((descriptor) => realPath(`/proc/self/fd/${descriptor}`) ?? []);
  return [...streams, ...ownFiles];
}

/** The text of an excludes file: the user's own, of which git reads only one, and these paths. */
export function excludeRules(
  { env }: ShellSetup,
  root: string,
  config: readonly Setting[],
  paths: readonly string[],
): string {
  const personal = textOrEmpty(realPath(personalIgnoreFile(config, root, env)) ?? "");
  return [personal, ...gitPatterns(root, paths)].flatMap((rules) => rules && `${rules}\n`).join("");
}

/** For ignore and attribute files alike, which escape differently. */
function gitPatterns(root: string, paths: readonly string[]): string[] {
  return paths
    .filter((path) => isInside(root, path))
    .map((path) => `/${relative(root, path).replace(/[\t-\r *[\\"]/g, "?")}`);
}
