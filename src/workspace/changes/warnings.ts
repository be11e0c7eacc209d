import { listOf } from "../../util/text.js";

/** The tracker's warnings, by their codes. Each takes a list of paths. */
export const WARNINGS = {
  workspace_ignored: (folder: string): string =>
    `Git ignores the workspace ${folder}, so no change in it is seen. Run "git init" there, or choose another folder.`,
  outside_patch: (paths: string): string =>
    `The model wrote ${paths}, which the patch lacks: git ignores it, or it is scratch. If the change needs it, narrow that rule.`,
  gate_wrote: (paths: string): string =>
    `A gate's command changed ${paths}, which git does not ignore. The commands may have passed on other files than the patch gives. If it belongs in the repository, have the model generate it. Otherwise have git ignore it.`,
  dirty_start: (paths: string): string =>
    `The run began with uncommitted changes to ${paths}. The patch lacks them, and may fail without them. Have git ignore what earlier steps leave. If it belongs in the patch, add --include-uncommitted.`,
  work_left_out: (paths: string): string =>
    `The session's earlier changes to ${paths} are neither judged nor in the patch: they have been committed, edited or undone.`,
  work_mixed: (paths: string): string =>
    `Any uncommitted changes of yours to ${paths} count as the session's, also in the patch: a resumed run cannot tell them apart.`,
  stray_file: (paths: string): string =>
    `The changes hold a new program or large file: ${paths}. If it is a product of the build, have git ignore it.`,
};

export const MERGE_FLATTENED =
  "The run made a merge, but the patch has only its files, and no second parent. If it merged the base branch, name that with --allow-merge.";

export function dirtyAtStart(paths: string): string {
  return `An earlier step changed ${paths}, so the run's patch might not apply to the commit. Run "git restore" after that step, deny writes there in the policy, or add --include-uncommitted.`;
}

export function secretAdded(path: string, sources: string[]): string {
  return `The change to ${path} holds a secret from ${listOf(sources)}, so it is left out of the patch and counts as a violation. If the value is no secret, name its variable under "unmask" in the policy.`;
}

export function secretShown(path: string): string {
  return `The patch shows a secret that ${path} held before the run. Keep the patch as private as the secret.`;
}

/** `lacking` is what was not put back, if anything was. No drop is advised: only the stash has what was staged. */
export function stashLeft(id: string, lacking: string[] | undefined): string {
  const left = `The run left the stash ${id.slice(0, 12)}.`;
  if (!lacking) {
    return `${left} It may hold work of the run, and uncommitted changes of yours. Get them with "git stash pop".`;
  }
  return lacking.length > 0
    ? `${left} Only the stash has its changes to ${listOf(lacking)}, which may be yours. The checkout has the rest.`
    : `${left} Its files were put back, unstaged, as the run was stopped early.`;
}
