import * as fs from "node:fs";
import { nulSeparated, onDisk } from "../git/names.js";
import { withFilter, withPrivateGit } from "../git/private-git.js";
import type { Baseline, Differences } from "./baseline.js";
import { MODE } from "./file-state.js";

/**
 * Puts files back as they were at the start: a new one is removed, and another comes from git. What
 * was uncommitted then, or goes through a filter such as Git LFS, stays as it is.
 */
export async function revert(baseline: Baseline, changes: Differences): Promise<void> {
  const { repository, tree } = baseline;
  for (const [name, state] of changes) {
    if (baseline.had(name) || state?.mode === MODE.unreadable) continue;
    fs.rmSync(onDisk(repository.root, name), { force: true });
  }
  const committed = [...changes.keys()].filter((name) => tree.index.entries.get(name)?.clean);
  if (committed.length === 0) return;
  await withPrivateGit(repository, tree.repositories, async (git) => {
    const plain = await withFilter(git, committed, /^un(specified|set)$/);
    const input = nulSeparated(tree.index.recordsOf(plain));
    await git.run(["update-index", "-z", "--index-info"], { input });
    await git.run(["checkout-index", "--force", "--all"]);
  });
}
