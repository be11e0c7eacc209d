/** What this workflow's earlier runs left on an issue or pull request. */
import { fetchPull, isFork, type Pull } from "./api/pulls.js";
import type { GitHub } from "./client.js";
import { ownComments, type RunNote } from "./comment.js";
import { type Note, noteIn } from "./marker.js";

/** The start of the name of each branch that we create, unless the workflow names another. */
export const BRANCH_PREFIX = "checkrein/";

/** The marker of a pull request that we opened. */
export interface PullNote extends Note {
  /** The issue or pull request on which it was asked for. */
  number: number | undefined;
  /** The commit whose failed build it repairs. */
  failed?: string | undefined;
}

/** The prefix ends in a hyphen where a branch called `checkrein` is in the way. */
export function isOwnBranch(branch: string): boolean {
  return /^checkrein(?:\/|-[\da-f]{12}$)/.test(branch);
}

/** The oldest first. */
export async function earlierRuns(github: GitHub, number: number): Promise<RunNote[]> {
  const comments = await ownComments(github, { number });
  return comments.flatMap(({ note: { run } }) =>
    run && run.workflow === github.workflow ? run : [],
  );
}

/** The pull request that these runs opened for an issue, open or not. */
export async function ownPullFor(
  github: GitHub,
  issue: number,
  runs: readonly RunNote[],
): Promise<Pull | undefined> {
  const number = runs.findLast(({ pull }) => pull)?.pull;
  const pull = number ? await fetchPull(github, number) : undefined;
  // Any workflow can comment under our name, so the pull request must name the issue in turn.
  const isOurs = pull && noteIn<PullNote>(pull.body)?.number === issue;
  return isOurs && !isFork(github, pull.head.repo) ? pull : undefined;
}
