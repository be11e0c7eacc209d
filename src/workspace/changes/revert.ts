import * as fs from "node:fs";
import { dirname } from "node:path";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { folderOf, type Name, nulSeparated, onDisk } from "../git/names.js";
import { isNoFilter, withFilter, withPrivateGit } from "../git/private-git.js";
import type { Baseline, Differences } from "./baseline.js";
import { copyFileOrLink, MODE } from "./file-state.js";

/**
 * Puts files back as they were at the start: a new one is removed, and another comes from its copy
 * or from git. What has no copy, or goes through a filter such as Git LFS, stays as it is.
 */
export async function revert(baseline: Baseline, changes: Differences): Promise<void> {
  const { repository, tree } = baseline;
  for (const [name, state] of changes) {
    if (baseline.had(name) || state?.mode === MODE.unreadable) continue;
    fs.rmSync(onDisk(repository.root, name), { force: true });
  }
  for (const name of changes.keys())
    if (baseline.files.has(name) && baseline.copied.has(name)) copyBack(baseline, name);
  const committed = [...changes.keys()].filter((name) => tree.index.entries.get(name)?.clean);
  if (committed.length === 0) return;
  await withPrivateGit(repository, tree.repositories, async (git) => {
    const plain = await withFilter(git, committed, isNoFilter);
    const input = nulSeparated(tree.index.recordsOf(plain));
    await git.run(["update-index", "-z", "--index-info"], { input });
    await git.run(["checkout-index", "--force", "--all"]);
  });
}

function copyBack(baseline: Baseline, name: Name): void {
  const [file, folder] = [baseline.fileOf(name), dirname(baseline.pathOf(name))];
  // A link that the run left on the way could lead out of the checkout.
  if (resolveLinks(folder) !== folder) return;
  // Where a file and a folder have swapped places, the change stays and is reported.
  orUndefined(() => {
    fs.mkdirSync(onDisk(baseline.repository.root, folderOf(name)), { recursive: true });
    fs.rmSync(file, { force: true });
    copyFileOrLink(onDisk(baseline.copies ?? "", name), file);
  });
}
