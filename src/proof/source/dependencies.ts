/** Does a patch change which packages are installed? An earlier step has installed them only once. */
import { basename } from "node:path";
import { TOOLCHAINS } from "../../toolchains/table.js";
import { orUndefined } from "../../util/or-undefined.js";
import type { FileEdit } from "./test-edits.js";

/** The other toolchains choose their packages by the manifest each time that they run. */
const ROWS = Object.values(TOOLCHAINS).filter(({ language = "" }) => /node|python/.test(language));
const FILES = new Set(ROWS.flatMap(({ manifests, lockfiles }) => [...manifests, ...lockfiles]));
const REQUIREMENTS = /(?:requirements|constraints).*\.txt$/;
const INSTALLS = /\b(?:install|sync|npm (?:ci|i)|uv run|tox|nox|hatch)\b/;
const OWN_VERSION = /^\s*"?version"?\s*[:=]/;

export function listsPackages(path: string): boolean {
  return FILES.has(basename(path)) || REQUIREMENTS.test(path);
}

function versionsIn(path: string, text: string): string {
  // On one line, a package's own version could not be told from those that it needs.
  const spread = () => JSON.stringify(JSON.parse(text), null, 1);
  const lines = ((basename(path) === "package.json" && orUndefined(spread)) || text).split(/\r?\n/);
  return String(lines.filter((line) => /\d/.test(line) && !OWN_VERSION.test(line)));
}

/** The manifests and lockfiles in which a version changed, unless a command installs again. */
export function changedDependencies(
  paths: string[],
  textsOf: (path: string) => FileEdit,
  commands: string[],
): string[] {
  if (commands.some((command) => INSTALLS.test(command))) return [];
  return paths.filter(listsPackages).filter((path) => {
    const { before, after } = textsOf(path);
    // A large file is not read.
    return before + after === "" || versionsIn(path, before) !== versionsIn(path, after);
  });
}
