/** Decides whether a failed workflow run is to be repaired, and finds where it was last green. */
import { createHash } from "node:crypto";
import { isFork, type Pull, pullFrom } from "../api/pulls.js";
import { defaultBranch, hasBranch, isIn } from "../api/repository.js";
import { hasFailed } from "../api/runs.js";
import { buildOf, openFixFor } from "../build.js";
import type { GitHub } from "../client.js";
import { isOwnBranch } from "../history.js";
import type { User, WorkflowRun } from "./event.js";
import { type Declined, judgeActor, type Request, type RequestRules } from "./request.js";

/** A repair that fails is repaired in turn, and that must end. */
const MAX_REPAIRS = 2;
const UPDATERS = ["dependabot[bot]", "renovate[bot]"];
const MERGE_QUEUE = "github-merge-queue[bot]";

export async function failedRunRequest(
  github: GitHub,
  sender: User,
  run: WorkflowRun,
  rules: RequestRules,
): Promise<Request | Declined> {
  if (!hasFailed(run)) return "not_failed";
  const isForks = isFork(github, run.head_repository);
  if (isForks && !rules.allowForks) return "fork";
  const branch = run.head_branch ?? "";
  const pull = isForks ? undefined : await pullOf(github, branch, run.head_sha);
  if (pull && pull.state !== "open") return "closed";
  if (pull && pull.head.sha !== run.head_sha) return "outdated";
  if (!pull && isOwnBranch(branch)) return "own";

  const actor = run.actor ?? sender;
  const bots = [MERGE_QUEUE, ...UPDATERS];
  // Our own commits come from whichever App the workflow publishes with.
  const takesRepairs = pull && (isOwnBranch(branch) || UPDATERS.includes(pull.user?.login ?? ""));
  if (takesRepairs && actor.type === "Bot") bots.push(actor.login);
  const unwelcome = await judgeActor(github, actor, [...(rules.allowActor ?? []), ...bots]);
  if (unwelcome) return unwelcome;

  const build = await buildOf(github, run);
  const { lastGood, redCommits = 1 } = build;
  if (build.isMended) return "mended";
  if (pull && redCommits > MAX_REPAIRS) return "still_failing";
  if (!pull && !isForks && (await openFixFor(github, build))) return "proposed";
  const failure = `${run.workflow_id} ${branch} ${lastGood}`;
  const fixBranch = pull ? undefined : await branchFor(github, failure, run);
  if (!pull && !fixBranch) return "proposed";
  const head = { sha: run.head_sha, ref: run.head_branch ?? null, base: pull?.base.sha ?? null };
  const known = { pull, head, lastGood, fixBranch };
  return { words: "", time: Date.now(), number: pull?.number ?? null, ...known };
}

/** The event's own list also has the pull requests that forks have opened from our branches. */
async function pullOf(github: GitHub, branch: string, commit: string): Promise<Pull | undefined> {
  if (branch === (await defaultBranch(github))) return undefined;
  const pull = await pullFrom(github, branch);
  return pull?.state === "open" || pull?.head.sha === commit ? pull : undefined;
}

/** All red runs since a green one get the same name. Nothing, if it has a pull request already. */
async function branchFor(
  github: GitHub,
  failure: string,
  run: WorkflowRun,
): Promise<string | undefined> {
  const id = createHash("sha256").update(failure).digest("hex").slice(0, 12);
  const branch = `checkrein-${id}`;
  const pull = await pullFrom(github, branch);
  // A branch whose pull request GitHub refused is left as it is.
  if (!pull) return (await hasBranch(github, branch)) ? branchFor(github, branch, run) : branch;
  if (!pull.merged_at) return undefined;
  // What still fails with the fix is another failure. Its run can begin before GitHub notes the merge.
  const isPast =
    Date.parse(pull.merged_at) <= Date.parse(run.created_at) ||
    (await isIn(github, pull.merge_commit_sha ?? pull.head.sha, run.head_sha));
  return isPast ? branchFor(github, branch, run) : undefined;
}
