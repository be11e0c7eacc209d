/** A run that is stopped between `git stash` and its pop has the work, and the user's, in a stash. */

import { join } from "node:path";
import type { Repository } from "../../protocol/workspace.js";
import { textOrEmpty } from "../../util/disk.js";
import { asText, type Name } from "./names.js";
import { applyPatch, withPrivateGit } from "./private-git.js";

/** With each whole file as context, the patch applies only to what the stash left. */
const PATCH = ["--binary", "--unified=1000000000"];

/** The stashes that were made on the checkout's branch, newest first. Worktrees share one list. */
export function stashesOf({ commonDir, gitDir }: Repository): string[] {
  const head = textOrEmpty(join(gitDir, "HEAD"));
  const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? "(no branch)";
  const log = textOrEmpty(join(commonDir, "logs/refs/stash"));
  const entries = log.matchAll(/^\w+ ([\da-f]{40,64}) .*?\t(?:WIP on|On) ([^:]+):/gm);
  return [...entries].flatMap(([, id = "", on]) => (on === branch ? id : [])).reverse();
}

/** Puts back the files of a stash that `isWanted`, all or none, and gives the others. The stash stays. */
export function unstash(
  repository: Repository,
  stash: string,
  isWanted: (name: Name, blob: string) => boolean,
): Promise<Name[]> {
  return withPrivateGit(repository, [repository], async (git) => {
    const untracked = await git.run(["rev-parse", "-q", "--verify", `${stash}^3`], { accept: 1 });
    const ranges = [[`${stash}^`, stash], ...(untracked.stdout.length ? [[`${stash}^3`]] : [])];
    const parts: Buffer[] = [];
    const others: Name[] = [];
    for (const range of ranges) {
      const diff = async (format: string[], paths: string[] = []) => {
        const command = ["diff-tree", "-r", "--root", "--no-commit-id", ...format];
        return (await git.run([...command, ...range, "--", ...paths])).stdout;
      };
      const rows = (await diff(["-z"])).toString("latin1").matchAll(/(\w+) \w\0([^\0]+)\0/g);
      const paths: string[] = [];
      for (const [, blob = "", name = ""] of rows) {
        if (isWanted(name, blob)) paths.push(`:(top,literal)${asText(name)}`);
        else others.push(name);
      }
      if (paths.length > 0) parts.push(await diff(PATCH, paths));
    }
    await applyPatch(repository, [], { input: Buffer.concat(parts) });
    return others;
  });
}
