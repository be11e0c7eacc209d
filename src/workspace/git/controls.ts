import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gitDirsIn } from "../../process/git-config.js";
import type { Repository } from "../../protocol/workspace.js";
import { entriesOf, fileKind, isRealPath, realPath, textOrEmpty } from "../../util/disk.js";
import { orUndefined } from "../../util/or-undefined.js";

const CONTROLS = ["config", "config.worktree", "commondir", "hooks"];
/** Everyday commands write these sections, and none of them can name a program. */
const HARMLESS = /^\[(?:branch|user|lfs)(?: "[^\n]*")?\]\n(?:\t\w+ = [^\n]*\n)*/gm;

/** Notes the files that tell git what to run, in the repository and its submodules. */
export function watchGitControls({ gitDir, commonDir }: Repository) {
  const folders = [gitDir, commonDir, ...gitDirsIn(join(gitDir, "modules"))];
  const controls = folders.flatMap((folder) => CONTROLS.map((name) => join(folder, name)));
  const read = (): Map<string, string> => {
    const paths = controls
      .flatMap((path) => [path, ...entriesOf(path).map(({ name }) => join(path, name))])
      .filter((path) => !path.endsWith(".sample") && (fileKind(path) ?? "folder") !== "folder");
    const stateOf = (path: string): string =>
      `${realPath(path)} ${textOrEmpty(path).replace(HARMLESS, "")}`;
    return new Map(paths.map((path) => [path, stateOf(path)]));
  };
  const before = read();
  const remakers = new Map([...before.keys()].map((path) => [path, remakerOf(path)]));
  return {
    changed() {
      const now = read();
      const paths = new Set([...before.keys(), ...now.keys()]);
      return [...paths].filter((path) => before.get(path) !== now.get(path)).sort();
    },
    putBack(path: string) {
      // A command may have put a link in a folder's place, to lead us to the runner's files.
      const folder = dirname(path);
      if (!fileKind(folder) && isRealPath(dirname(folder))) fs.mkdirSync(folder);
      if (!isRealPath(folder)) return;
      fs.rmSync(path, { recursive: true, force: true });
      remakers.get(path)?.();
    },
  };
}

function remakerOf(path: string): () => void {
  if (fileKind(path) === "link") {
    const target = fs.readlinkSync(path);
    return () => fs.symlinkSync(target, path);
  }
  const [content, { mode }] = [orUndefined(() => fs.readFileSync(path)), fs.statSync(path)];
  return () => fs.writeFileSync(path, content ?? "", { mode });
}
