/** A failed workflow run, and what became of it since. `context` and `publish` both judge by this. */
import { isFork, openPullsInto } from "./api/pulls.js";
import { isIn } from "./api/repository.js";
import { fetchRun, hasFailed, runsOn } from "./api/runs.js";
import type { GitHub } from "./client.js";
import type { WorkflowRun } from "./context/event.js";
import { isOwnBranch, type PullNote } from "./history.js";
import { noteIn } from "./marker.js";

export interface Build extends WorkflowRun {
  /** It passed when it was run again, or on a newer commit. */
  isMended?: boolean;
  /** The workflow has begun on a newer commit of the branch. */
  isSuperseded?: boolean;
  /** The commit at which the workflow last passed on the branch. */
  lastGood?: string | undefined;
  /** How many commits in a row have failed, up to this one. */
  redCommits?: number;
}

export async function buildOf(github: GitHub, run: WorkflowRun): Promise<Build> {
  const ours = async (status?: "success") => {
    if (isFork(github, run.head_repository)) return [];
    const runs = await runsOn(github, run.workflow_id, run.head_branch ?? "", status);
    return runs.filter((it) => !isFork(github, it.head_repository));
  };
  // Asked for apart, as red runs may fill the page.
  const [all, greens] = [await ours(), await ours("success")];
  /** A later run may be one of an older commit, since GitHub starts them in no fixed order. */
  const hasNewer = async (runs: typeof all) => {
    const later = runs.find((it) => it.id > run.id && it.head_sha !== run.head_sha);
    return later !== undefined && !(await isIn(github, later.head_sha, run.head_sha));
  };
  const green = greens.find(({ id }) => id < run.id);
  const red = all.filter((it) => it.id > (green?.id ?? 0) && it.id < run.id && hasFailed(it));
  return {
    ...run,
    isMended: (await hasNewer(greens)) || (await fetchRun(github, run.id)).conclusion === "success",
    isSuperseded: await hasNewer(all.filter(({ conclusion }) => conclusion !== "skipped")),
    lastGood: green?.head_sha,
    redCommits: new Set([run, ...red].map(({ head_sha }) => head_sha)).size,
  };
}

/** Our open pull request for a commit since the last green one, whichever workflow it was made for. */
export async function openFixFor(github: GitHub, { head_branch, lastGood }: Build) {
  for (const pull of await openPullsInto(github, head_branch ?? "")) {
    const failed = noteIn<PullNote>(pull.body)?.failed;
    if (!failed || !isOwnBranch(pull.head.ref) || isFork(github, pull.head.repo)) continue;
    if (!lastGood || !(await isIn(github, failed, lastGood))) return pull;
  }
  return undefined;
}
