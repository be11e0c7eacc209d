/** Changes that are there before the model starts, and count as the run's all the same. */

import { ConfigError } from "../../protocol/ending.js";
import type { Repository, Work } from "../../protocol/workspace.js";
import { gitIn, resolveRevision, treeEntries } from "../git/git.js";
import { folderOf, gitName, type Name } from "../git/names.js";
import { applyPatch, withPrivateGit } from "../git/private-git.js";
import { usePatchFile } from "../patch/patch-file.js";
import type { Baseline } from "./baseline.js";
import { contentOf } from "./file-state.js";
import { SUBMODULE } from "./git-index.js";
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

export interface EarlierWork {
  isLeft: boolean;
  /** The files that were taken over, though they may hold changes of the user's. */
  mixed: Name[];
  /** The session's files that were not taken over. */
  leftOut: Name[];
}

/**
 * For `--resume`. Takes over the files that are as the session left them: any other is the user's
 * now. The session's commits count too, unless HEAD has moved since.
 */
export async function takeOver(
  work: Work | "unknown",
  baseline: Baseline,
  merges: MergeWatch,
  mayBeWork: (name: Name) => boolean,
): Promise<EarlierWork> {
  if (work === "unknown") {
    const mixed = [...(await pinWork(baseline, mayBeWork))];
    return { isLeft: mixed.length > 0, mixed, leftOut: [] };
  }
  const { commit, head } = work;
  const isAsLeft = head === merges.begin;
  const isMergeOpen = isAsLeft && merges.goOnFrom(work);
  const hasCommits = isAsLeft && commit !== null && commit !== head;
  // A merge is delivered whole, also with a conflict that the user has resolved.
  const isMerge = isMergeOpen || (hasCommits && work.merged !== null);
  const files = work.files.map(({ path, content, mixed }) => {
    const name = gitName(path);
    return { name, mixed, isEdited: content !== (contentOf(baseline.fileOf(name)) ?? null) };
  });
  const names = new Set(files.flatMap(({ name, isEdited }) => (isEdited && !isMerge ? [] : name)));
  const from = hasCommits ? { commit, among: [...names] } : undefined;
  const taken = await pinWork(baseline, (name) => names.has(name), from);
  const found: EarlierWork = {
    isLeft: taken.size > 0 || isMergeOpen || hasCommits,
    mixed: [],
    leftOut: [],
  };
  for (const { name, mixed, isEdited } of files) {
    if (taken.has(name) && (mixed || isEdited)) found.mixed.push(name);
    // A conflict that keeps our side needs no pin.
    if (!taken.has(name) && (isEdited || !isMerge)) found.leftOut.push(name);
  }
  return found;
}

/** In a submodule, the index stands in for the commit. */
async function pinWork(
  baseline: Baseline,
  isChosen: (name: Name) => boolean,
  from?: { commit: string; among: Name[] },
): Promise<Set<Name>> {
  const pins = await pinToCommit(baseline, isChosen, from);
  const nested = baseline
    .uncommitted()
    .filter((name) => isNested(baseline, name) && isChosen(name) && !baseline.isStaged(name));
  for (const name of nested) baseline.pin(name, baseline.entryOf(name));
  return new Set([...pins.keys(), ...nested]);
}

function isNested(baseline: Baseline, name: Name): boolean {
  const path = `${baseline.pathOf(name)}/`;
  return baseline.tree.repositories.slice(1).some(({ root }) => path.startsWith(`${root}/`));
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
  const pins = new Map<Name, () => void>();
  const { pinned } = baseline.tree.index;
  for (const name of among) {
    const blob = blobs.get(name);
    const isInner = isNested(baseline, folderOf(name).slice(0, -1));
    if (isInner || !isChosen(name, blob !== undefined)) continue;
    // Whether a submodule is there at all is the commit's to say too.
    if (blob?.mode === SUBMODULE) pinned.set(`${name}/`, blob.id);
    else if (!pinned.delete(`${name}/`) && !isNested(baseline, name)) {
      pins.set(name, baseline.pin(name, blob));
    }
  }
  return pins;
}
