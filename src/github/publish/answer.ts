/** Puts a run's answer where it was asked for, with a note for the next request. */
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { passed } from "../../output/run-record.js";
import { hasVerdict } from "../../output/summary.js";
import { orUndefined } from "../../util/or-undefined.js";
import type { GitHub } from "../client.js";
import { type CommentPlace, ownComments, postComment, type RunNote } from "../comment.js";
import { commentBody, failedBuild, notPublished } from "./body.js";
import type { Job, Outcome } from "./job.js";
import { replyToThreads } from "./replies.js";

const MAX_DIFF_BYTES = 30_000;

export async function postAnswer(job: Job): Promise<Outcome> {
  const { github, run, landed } = job;
  const { trigger, notices } = (await ownComments(github, job)).at(-1)?.note ?? {};
  const isDone = passed(run) && landed?.action !== "refused";
  // A reply must not tell of a change that is nowhere.
  const isTrue = isDone && (landed !== undefined || run.changed_files.length === 0);
  // Replies that GitHub does not take stay in the comment.
  const threads = isTrue ? await replyToThreads(job).catch(() => []) : [];
  const canGoOn = !isDone && run.patch_sha256 !== null;
  const note: RunNote = {
    workflow: github.workflow,
    workflowRun: github.runId,
    unfinished: (canGoOn && run.run_id) || undefined,
    onlyAnswered: (isDone && run.changed_files.length === 0 && !run.merged) || undefined,
    pull: (landed?.kind === "pull-request" && landed.number) || undefined,
  };
  const text = commentBody(job, {
    notices,
    threads,
    trigger: canGoOn ? trigger : undefined,
    diff: landed && !isDone ? diffOf(job) : undefined,
  });
  // After a fault in set-up the run before stays the last, unless its files may have been the fault.
  const counts = run.status !== "config_error" || run.reason === "input";
  const all = { working: false, trigger, notices, run: counts ? note : undefined };
  const posted = await postComment(github, job, [...failedBuild(job), text].join("\n\n"), all);
  return { kind: "comment", ...posted, ...(threads.length > 0 && { threads }) };
}

/** However a publish ends, no comment may go on saying that work is under way. */
export async function endProgress(
  github: GitHub,
  place: CommentPlace,
  job: Job | undefined,
  cause?: string,
): Promise<Outcome | undefined> {
  if (!(await ownComments(github, place)).at(-1)?.note.working) return undefined;
  if (job && (job.landed || !hasVerdict(job.run))) return postAnswer(job);
  return {
    kind: "comment",
    ...(await postComment(github, place, notPublished(cause, github.runUrl))),
  };
}

/** The patch to post. None if it is long, shows a secret or is a merge: the artifact has it. */
function diffOf({ run, patch }: Job): string | undefined {
  const showsSecret = run.warnings.some(({ code }) => code === "secret_in_patch");
  if (run.merged || showsSecret) return undefined;
  const bytes = orUndefined(() => statSync(patch).size <= MAX_DIFF_BYTES && readFileSync(patch));
  const isTheRuns = bytes && createHash("sha256").update(bytes).digest("hex") === run.patch_sha256;
  return isTheRuns ? String(bytes) : undefined;
}
