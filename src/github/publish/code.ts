/** Publishes a run's patch: as a new pull request, or as a commit on one. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { passed, statusLine } from "../../output/run-record.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { variable } from "../../util/variables.js";
import { editIssue, isIssue } from "../api/issues.js";
import { createPull, fetchPull, obstacleToPush, type Pull, pullFrom } from "../api/pulls.js";
import {
  commitSigned,
  createBranch,
  defaultBranch,
  isIn,
  pullTemplate,
} from "../api/repository.js";
import { openFixFor } from "../build.js";
import { failedWith, GitHubError, nothingOn, onceMoreIfLost, Refusal } from "../client.js";
import { BRANCH_PREFIX, earlierRuns, ownPullFor, type PullNote } from "../history.js";
import { marked, noteIn } from "../marker.js";
import { commitMessage, failedBuild, laterCommit, pullRequestBody, titleOf } from "./body.js";
import { openDiagnosis } from "./issue.js";
import type { Job, Outcome } from "./job.js";
import { Staging } from "./staging.js";

type Landing = { action: "created" | "unchanged"; commit: string | null };

const EMPTY_SHA256 = createHash("sha256").digest("hex");

/** Refuses a patch that is not the one which a successful run wrote. It asks nothing of GitHub. */
export async function checkPatch({ run, patch }: Job): Promise<void> {
  if (!passed(run)) return;
  if (run.patch_sha256 === null) {
    throw new Refusal("The log vouches for no patch. Have the run write one, with --patch.");
  }
  const hash = createHash("sha256");
  await pipeline(createReadStream(patch), hash).catch((error) => {
    throw new ConfigError("input", `--patch ${patch}: ${messageOf(error)}. Check the path.`);
  });
  if (hash.digest("hex") !== run.patch_sha256) {
    throw new Refusal("The patch is not the one that the run wrote: its SHA-256 differs.");
  }
}

export async function openPullRequest(job: Job): Promise<Outcome> {
  const kind = "pull-request";
  const parent = parentOf(job);
  if (!parent) return { kind, action: "skipped", message: "The run changed nothing." };
  const { github, number } = job;
  const base = job.base ?? (await usualBase(job));
  return Staging.with(job, parent, async (staging) => {
    if (await isOnBranch(job, staging, base, parent)) {
      await checkMerged(job, staging, base);
      return onceMoreIfLost(() => openOnce(job, staging, base));
    }
    const own = number && (await ownPullFor(github, number, await earlierRuns(github, number)));
    // Otherwise the pull request would bring in more than the patch, such as the commits of a fork.
    if (!own) {
      throw new Refusal(
        `The run began on a commit that is not on ${base}. Name its branch with --base.`,
      );
    }
    if (own.state !== "open") {
      throw new Refusal(
        `Pull request ${own.number} is merged or closed, and the run began on a commit that is not on ${base}. Ask again.`,
      );
    }
    const pushed = await pushOnto(job, staging, own);
    return { ...pushed, kind, action: "updated", url: pageOf(job, `pull/${own.number}`) };
  });
}

export async function pushToPullRequest(job: Job): Promise<Outcome> {
  const { github, number, head } = job;
  const parent = parentOf(job);
  if (!parent) return { kind: "push", action: "skipped", message: "The run changed nothing." };
  if (parent !== head) {
    throw new Refusal(`The run began on ${parent}, not on ${head}. Check that commit out for it.`);
  }
  const pull = await fetchPull(github, number);
  const obstacle = await obstacleToPush(github, pull);
  if (obstacle) throw new Refusal(obstacle);
  return Staging.with(job, parent, (staging) => pushOnto(job, staging, pull));
}

async function pushOnto(job: Job, staging: Staging, pull: Pull): Promise<Outcome> {
  const branch = pull.head.ref;
  await checkMerged(job, staging, pull.base.ref);
  const { action, commit } = await onceMoreIfLost(() => land(job, staging, branch, false));
  // The commit is published, whether or not the description has room for it.
  if (commit && !job.dryRun) await addToDescription(job, pull.number, commit).catch(() => {});
  const url = commit && pageOf(job, `commit/${commit}`);
  return { kind: "push", action, branch, commit, number: pull.number, url };
}

/** Adds a commit's evidence to a pull request's description, if we wrote it, below people's edits. */
async function addToDescription(job: Job, number: number, commit: string): Promise<void> {
  const { body } = await fetchPull(job.github, number);
  if (!noteIn(body) || body?.includes(commit)) return;
  await editIssue(job.github, number, `${body}\n\n${laterCommit(job, commit)}`);
}

/** Looks for its own work first, so that a second attempt, or one beside it, finds the first. */
async function openOnce(job: Job, staging: Staging, base: string): Promise<Outcome> {
  const kind = "pull-request";
  const branch = await branchFor(job, staging, base);
  const found = async (): Promise<Outcome | undefined> => {
    const pull = await pullFrom(job.github, branch);
    const commit = pull && (await staging.findBelow(pull.head.sha));
    if (!commit) return undefined;
    const { number, html_url: url } = pull;
    if (pull.state !== "open" && !pull.merged_at) {
      throw new Refusal(
        `Pull request ${number} had this very change, and was closed. Reopen it if you want the change.`,
      );
    }
    const message = pull.merged_at && { message: "It was merged before this run." };
    return { kind, action: "unchanged", branch, commit, number, url, ...message };
  };
  const earlier = await found();
  if (earlier) return earlier;
  const rival = job.build && (await openFixFor(job.github, job.build));
  if (rival) {
    const message = `Pull request ${rival.number} is open for this failure already.`;
    job.notices.push(message);
    return { kind, action: "skipped", branch: rival.head.ref, message };
  }

  const { commit } = await land(job, staging, branch, true);
  const created = { kind, action: "created", branch, commit } as const;
  if (job.dryRun) return { ...created, number: null, url: null };
  try {
    return { ...created, ...(await propose(job, branch, base, commit)) };
  } catch (error) {
    const other = failedWith(error, 422) && (await found());
    if (other) return other;
    if (!(error instanceof GitHubError)) throw error;
    const fix = `The change is on the branch \`${branch}\`, but GitHub opened no pull request. ${error.fix}`;
    throw new GitHubError(error.message, error.status, fix);
  }
}

async function propose(
  job: Job,
  head: string,
  base: string,
  commit: string | null,
): Promise<Partial<Outcome>> {
  const { github, key, number, build } = job;
  const link = number ? [`${(await isIssue(github, number)) ? "Closes" : "For"} #${number}.`] : [];
  // A repository may have its issues turned off.
  const diagnosis =
    build && job.as.includes("issue") && (await openDiagnosis(job).catch(nothingOn(403, 404, 410)));
  if (diagnosis) link.push(`Closes #${diagnosis.post.number}.`);
  const origin = [...link, ...failedBuild(job), `As of commit ${commit}:`];
  const text = pullRequestBody(job, origin, await pullTemplate(github));
  const body = marked<PullNote>(
    { key, number: number || undefined, failed: build?.head_sha },
    text,
  );
  const open = async (draft: boolean) => {
    const pull = await createPull(github, { head, base, title: titleOf(job), body, draft });
    return { number: pull.number, url: pull.html_url };
  };
  return open(!job.ready).catch(async (error: unknown) => {
    if (!failedWith(error, 422) || !/draft/i.test(error.message)) throw error;
    const message = "It is no draft, as this repository cannot have drafts.";
    return { ...(await open(false)), message };
  });
}

/** The branch is named after the patch, unless the workflow gives the whole name. */
async function branchFor({ branch = BRANCH_PREFIX, run }: Job, staging: Staging, base: string) {
  if (!branch.endsWith("/")) return branch;
  const id = createHash("sha256")
    .update(`${base} ${staging.parent} ${run.patch_sha256}`)
    .digest("hex");
  // Git cannot have both the branch `fix` and a branch below `fix/`.
  const stem = branch.slice(0, -1);
  return `${stem}${(await staging.tipOf(stem)) ? "-" : "/"}${id.slice(0, 12)}`;
}

/** The commit that the patch was made on; nothing if the patch is empty. */
function parentOf({ run }: Job): string | undefined {
  if (!passed(run)) throw new Refusal(`The run did not pass: ${statusLine(run)}.`);
  if (run.patch_sha256 === EMPTY_SHA256) return undefined;
  if (![run.commit, run.merged ?? run.commit].every((id) => /^[\da-f]{40}$/.test(id ?? ""))) {
    throw new Refusal("The log does not say on which commit the run began.");
  }
  return run.commit ?? undefined;
}

async function usualBase({ env, github }: Job): Promise<string> {
  return /^refs\/heads\/(.+)/.exec(variable(env, "GITHUB_REF") ?? "")?.[1] ?? defaultBranch(github);
}

async function isOnBranch({ github }: Job, staging: Staging, base: string, commit: string) {
  const tip = await staging.tipOf(base);
  if (!tip) throw new Refusal(`There is no branch ${base}. Name another with --base.`);
  return tip === commit || isIn(github, commit, tip);
}

async function checkMerged(job: Job, staging: Staging, base: string): Promise<void> {
  if (!staging.merged || (await isOnBranch(job, staging, base, staging.merged))) return;
  throw new Refusal(`The run merged ${staging.merged}, which is not on the base branch ${base}.`);
}

function pageOf({ github: { serverUrl, repo } }: Job, path: string): string {
  return `${serverUrl}/${repo.owner}/${repo.repo}/${path}`;
}

async function land(job: Job, staging: Staging, branch: string, isNew: boolean): Promise<Landing> {
  const { parent } = staging;
  const findOwnCommit = async (tip: string | undefined) => {
    const commit = tip && (await staging.findBelow(tip));
    if (commit) return { action: "unchanged", commit } as const;
    throw new Refusal(
      isNew
        ? `The branch ${branch} holds other work. Delete it, or choose another name with --branch.`
        : `The branch ${branch} has moved since the run began.`,
    );
  };
  const tip = await staging.tipOf(branch);
  // Only an attempt of ours, cut short, leaves a branch of our naming at the parent.
  const mayBeOurs = !job.branch || job.branch.endsWith("/");
  if (isNew ? tip && !(tip === parent && mayBeOurs) : tip !== parent) return findOwnCommit(tip);
  if (job.dryRun) return { action: "created", commit: null };

  const { login: name, databaseId } = await job.github.viewer();
  const email = `${databaseId}+${name}@users.noreply.${new URL(job.github.serverUrl).hostname}`;
  const message = commitMessage(job, { name, email });
  const changes = job.sign && (await staging.fileChanges());
  if (changes && !tip) await createBranch(job.github, branch, parent).catch(nothingOn(422));
  const commit = changes
    ? await commitSigned(job.github, { branch, parent, message }, changes)
    : await staging.push(branch, tip, { message, name, email }, job.sign ? job.github : undefined);
  // Another publish of the same run may have been quicker.
  return commit ? { action: "created", commit } : findOwnCommit(await staging.tipOf(branch));
}
