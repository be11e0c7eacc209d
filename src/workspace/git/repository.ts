import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { programFinder } from "../../process/programs.js";
import type { Repository } from "../../protocol/workspace.js";
import { foldersUp } from "../../util/paths.js";

/** The repository around the workspace; nothing if there is none, or no git to read it with. */
export async function findRepository(workspace: string): Promise<Repository | undefined> {
  const start = realpathSync(workspace);
  for (const root of foldersUp(start)) {
    const found = repositoryAt(root);
    if (!found) continue;
    const git = programFinder(process.env.PATH ?? "", root)("git");
    const prefix = root === start ? "" : `${relative(root, start)}/`;
    return git === undefined ? undefined : { ...found, git, prefix };
  }
  return undefined;
}

/** Read from the disk: `git rev-parse` costs a process, and refuses another user's checkout. */
export function repositoryAt(root: string): Omit<Repository, "git"> | undefined {
  const dotGit = join(root, ".git");
  const gitDir = pointedTo(dotGit, "gitdir: ") ?? dotGit;
  const commonDir = pointedTo(join(gitDir, "commondir"), "") ?? gitDir;
  if (!existsSync(join(gitDir, "HEAD")) || !existsSync(join(commonDir, "objects")))
    return undefined;
  return { root, gitDir: realpathSync(gitDir), commonDir: realpathSync(commonDir), prefix: "" };
}

function pointedTo(file: string, label: string): string | undefined {
  if (!existsSync(file) || !statSync(file).isFile()) return undefined;
  const text = readFileSync(file, "utf8");
  if (!text.startsWith(label)) return undefined;
  return resolve(dirname(file), text.slice(label.length).trim());
}
