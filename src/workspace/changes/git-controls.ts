import { join } from "node:path";
import type { Repository } from "../../protocol/workspace.js";
import { entriesOf, fileKind, realPath, textOrEmpty } from "../../util/disk.js";

const SETTINGS = ["config", "config.worktree", "commondir"];
/** Everyday commands write these sections, and none of them can name a program. */
const HARMLESS = /^\[(?:branch|user|lfs)(?: "[^\n]*")?\]\n(?:\t\w+ = [^\n]*\n)*/gm;

/** Notes the files that tell git what to run. The function gives those that have changed since. */
export function watchGitControls({ gitDir, commonDir }: Repository): () => string[] {
  const read = (): Map<string, string> => {
    const hooks = join(commonDir, "hooks");
    const paths = [
      ...[gitDir, commonDir].flatMap((folder) => SETTINGS.map((name) => join(folder, name))),
      ...entriesOf(hooks).flatMap(({ name }) =>
        name.endsWith(".sample") ? [] : join(hooks, name),
      ),
    ];
    const stateOf = (path: string): string =>
      `${realPath(path)} ${textOrEmpty(path).replace(HARMLESS, "")}`;
    return new Map(paths.filter(fileKind).map((path) => [path, stateOf(path)]));
  };
  const before = read();
  return () => {
    const now = read();
    const paths = new Set([...before.keys(), ...now.keys()]);
    return [...paths].filter((path) => before.get(path) !== now.get(path));
  };
}
