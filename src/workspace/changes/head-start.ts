/** Changes that are there before the model starts, and count as the run's all the same. */

import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Repository } from "../../protocol/workspace.js";
import { readUpTo } from "../../util/streams.js";
import { oneLine } from "../../util/text.js";
import { gitIn, treeEntries } from "../git/git.js";
import type { Name } from "../git/names.js";
import { applyPatch } from "../git/private-git.js";
import type { Baseline } from "./baseline.js";
import { MERGE_LINE } from "./merge.js";

/** For `--apply`. Gives the commit that the patch has merged, if any. */
export async function applyToCheckout(
  repository: Repository,
  file: string,
): Promise<string | undefined> {
  try {
    const start = String(await readUpTo(createReadStream(file), 100));
    const merged = MERGE_LINE.exec(start)?.[1];
    if (start.replace(MERGE_LINE, "") === "") return merged;
    await applyPatch(repository, [resolve(file)]);
    return merged;
  } catch (error) {
    const message = `--apply ${file}: ${oneLine(messageOf(error), 500)}. Check out the commit that the patch was made on.`;
    throw new ConfigError("input", message);
  }
}

/**
 * For `--include-uncommitted`: takes the commit's form of each chosen file for the run's start. Gives,
 * by name, what takes that back. Files in submodules are left out, as the commit does not list them.
 */
export async function pinToCommit(
  baseline: Baseline,
  isChosen: (name: Name, isCommitted: boolean) => boolean,
): Promise<Map<Name, () => void>> {
  const { stdout } = await gitIn(baseline.repository, ["ls-tree", "-r", "-z", "HEAD"]);
  const blobs = treeEntries(stdout.toString("latin1"));
  const nested = baseline.tree.repositories.slice(1).map(({ root }) => `${root}/`);
  const names = baseline.uncommitted().filter((name) => {
    const isNested = nested.some((root) => `${baseline.pathOf(name)}/`.startsWith(root));
    return !isNested && blobs.get(name)?.mode !== "160000" && isChosen(name, blobs.has(name));
  });
  return new Map(names.map((name) => [name, baseline.pin(name, blobs.get(name))]));
}
