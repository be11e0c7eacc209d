/** Changes that are there before the model starts, and count as the run's all the same. */

import { ConfigError } from "../../protocol/ending.js";
import type { Repository, Work } from "../../protocol/workspace.js";
import { gitIn, resolveRevision, treeEntries } from "../git/git.js";
import { gitName, type Name } from "../git/names.js";
import { applyPatch, withPrivateGit } from "../git/private-git.js";
import { usePatchFile } from "../patch/patch-file.js";
import type { Baseline } from "./baseline.js";
import { MERGE_LINE, type MergeWatch } from "./merge.js";

/**
 * For `--apply`. Gives the commit that the patch has merged, if any, and what takes the patch back.
 * With `mayHaveIt`, a patch that the checkout has already is not applied again.
 */
export function applyToCheckout(repository: Repository, file: string, mayHaveIt: boolean) {
  return usePatchFile(repository, file, async (input) => {
    const start = input.toString("utf8", 0, 100);
    const merged = MERGE_LINE.exec(start)?.[1];
    const hasIt = () =>
      withPrivateGit(repository, [], (git) => {
        git.takeAttributes();
        return git.run(["apply", "--reverse", "--check"], { input });
      }).then(Boolean, () => false);
    if (start.replace(MERGE_LINE, "") === "" || (mayHaveIt && (await hasIt()))) return { merged };
    await applyPatch(repository, [], { input }).catch(async (error: unknown) => {
      if (!(await hasIt())) throw error;
      const message = `--apply ${file}: the checkout has this patch already. Undo it, or give --include-uncommitted instead.`;
      throw new ConfigError("input", message);
    });
    return { merged, takeBack: () => applyPatch(repository, ["--reverse"], { input }) };
  });
}

/** For `--resume`. Tells whether any work is left. Its commits count too, unless HEAD has moved since. */
export async function takeOver(
  work: Work | "unknown",
  baseline: Baseline,
  merges: MergeWatch,
  mayBeWork: (name: Name) => boolean,
): Promise<boolean> {
  if (work === "unknown") return (await pinToCommit(baseline, mayBeWork)).size > 0;
  const names = new Set(work.paths.map(gitName));
  const { commit, head } = work;
  const isAsLeft = head === merges.begin;
  const isMerging = isAsLeft && merges.goOnFrom(work);
  const from = isAsLeft && commit && commit !== head ? { commit, among: [...names] } : undefined;
  const pins = await pinToCommit(baseline, (name) => names.has(name), from);
  return pins.size > 0 || isMerging || from !== undefined;
}

/**
 * Takes the commit's form of each chosen file for the run's start. Gives, by name, what takes that
 * back. Files in submodules are left out, as the commit does not list them.
 */
export async function pinToCommit(
  baseline: Baseline,
  isChosen: (name: Name, isCommitted: boolean) => boolean,
  { commit = "HEAD", among = baseline.uncommitted() } = {},
): Promise<Map<Name, () => void>> {
  if (among.length === 0) return new Map();
  // A repository may have no commit yet.
  const tree = await resolveRevision(baseline.repository, commit);
  const listing = tree && (await gitIn(baseline.repository, ["ls-tree", "-r", "-z", tree])).stdout;
  const blobs = treeEntries(Buffer.from(listing).toString("latin1"));
  const nested = baseline.tree.repositories.slice(1).map(({ root }) => `${root}/`);
  const names = among.filter((name) => {
    const isNested = nested.some((root) => `${baseline.pathOf(name)}/`.startsWith(root));
    return !isNested && blobs.get(name)?.mode !== "160000" && isChosen(name, blobs.has(name));
  });
  return new Map(names.map((name) => [name, baseline.pin(name, blobs.get(name))]));
}
