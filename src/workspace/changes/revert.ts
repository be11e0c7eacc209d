import * as fs from "node:fs";
import { type Name, nulSeparated, onDisk, recordsOf } from "../git/names.js";
import { withPrivateGit } from "../git/private-git.js";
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
    git.takeAttributes();
    const run = (args: string[], records: Name[]) =>
      git.run(args, { input: nulSeparated(records) });
    const filters = recordsOf(
      (await run(["check-attr", "-z", "--stdin", "filter"], committed)).stdout,
    );
    const plain = committed.filter((_, index) =>
      /^un(specified|set)$/.test(filters[3 * index + 2] ?? ""),
    );
    const records = plain.map((name) => {
      const entry = tree.index.entries.get(name);
      return `${entry?.mode} ${entry?.id}\t${name}`;
    });
    await run(["update-index", "-z", "--index-info"], records);
    await run(["checkout-index", "--force", "--all"], []);
  });
}
