import { join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { mergeBaseWith, withGivenPatch } from "../../workspace/patch/given.js";
import type { Snapshot } from "../snapshot.js";
import type { Tree } from "../trials.js";

/** The checkout's merge base with `ref`, and the files that have changed since. */
export async function baseOf(
  { repository, folder }: Snapshot,
  ref: string,
  options: { paths: PathRules; signal: AbortSignal },
): Promise<{ tree: Tree; changed: string[] }> {
  const base = await mergeBaseWith(repository, ref, "--confirm-findings");
  const undo = join(folder, "since-base.patch");
  return withGivenPatch(repository, { base }, options, async (patch) => {
    await patch.save(undo);
    return { tree: patch.paths.length > 0 ? { undo } : {}, changed: patch.paths };
  });
}
