/** A thread for each new finding, and one summary with the present verdict and all that is open. */
import { type Hunks, hunksOf, lineAt, reviewOf } from "../../output/report/review.js";
import { findingsOf, passed } from "../../output/run-record.js";
import type { Finding } from "../../protocol/events.js";
import { digest, fingerprintOf, repeatsAmong, undismissed } from "../../protocol/repeats.js";
import { plural } from "../../util/text.js";
import { replyInThread, resolveThread } from "../api/conversation.js";
import { changedFiles, createReview, editReview, unifiedDiff } from "../api/pulls.js";
import { failedWith, nothingOn, onceMoreIfLost } from "../client.js";
import {
  type KnownFinding,
  type ReviewNote,
  reviewHistory,
  summaryMarker,
  type ThreadNote,
} from "../findings.js";
import { marked } from "../marker.js";
import { asPosted, footer } from "./body.js";
import type { Job, Outcome } from "./job.js";

const MAX_FINDINGS = 100;
/** GitHub takes 65,536 characters. The rest is for the last line. */
const MAX_BODY_BYTES = 64_500;
const TO_DISMISS = "\nTo dismiss a finding, resolve its thread and run the review again.\n";
const SUPERSEDED = "A later review has the present verdict.";

export async function postReview(job: Job): Promise<Outcome> {
  // For a diff that is too large, GitHub answers 422.
  const files = await changedFiles(job.github, job.number, job.head).catch(nothingOn(422));
  const hunks = hunksOf((files ?? []).map(unifiedDiff).join(""), "the pull request's diff");
  return onceMoreIfLost(() =>
    post(job, hunks, hunks).catch((error: unknown) => {
      // GitHub rejects a whole review for one line that it cannot place. The body takes them all.
      if (!failedWith(error, 422)) throw error;
      return post(job, hunks, new Map());
    }),
  );
}

async function post(job: Job, hunks: Hunks, places: Hunks): Promise<Outcome> {
  const { github, run, key, number } = job;
  const history = await reviewHistory(github, number, key);
  const { reported, kept, fixed, fresh, head } = reconcile(job, hunks, history);
  const marker = summaryMarker(key, [...reported, ...kept].slice(0, MAX_FINDINGS), head);
  const unposted = reported.filter(({ isPosted }) => !isPosted);
  const idOf = new Map(unposted.map(({ finding, id }) => [finding, id]));
  const { body, comments } = reviewOf([asPosted(run)], [...idOf.keys()], places, {
    hosts: job.hosts,
    maxBytes: MAX_BODY_BYTES - marker.length,
    postedBefore: [...reported.filter(({ isPosted }) => isPosted), ...kept.filter(isOpen)].flatMap(
      ({ finding }) => finding ?? [],
    ),
    marked: (finding, text, isAside) =>
      marked<ThreadNote>({ key, id: idOf.get(finding), isAside }, text),
  });
  const beyond = findingsOf([run]).length - reported.length;
  const more = beyond > 0 ? `${plural(beyond, "more finding")} in the event log · ` : "";
  const hint = run.reason === "findings" ? TO_DISMISS : "";
  const summary = `${marker}${body}${hint}\n---\n${more}${job.head.slice(0, 7)} · ${footer(job)}`;

  const last = history.summaries.at(-1);
  const edits = last !== undefined && fresh + comments.length === 0;
  const action = edits ? (last.body === summary ? "unchanged" : "updated") : "created";
  const outcome: Outcome = { kind: "review", action, findings: fresh, url: null };
  if (job.dryRun) return { ...outcome, url: edits ? last.html_url : null };

  for (const { thread } of fixed) {
    if (!thread || (await resolveThread(github, thread))) continue;
    outcome.message = "GitHub does not let this token resolve a thread, so it has a reply instead.";
    await replyInThread(github, number, thread, marked({ key }, `This is gone in ${job.head}.`));
  }
  const stays = edits && (action === "unchanged" || (await editReview(job, last.id, summary)));
  const review = { commit_id: job.head, body: summary, comments };
  const current = stays ? last : await createReview(github, number, review);
  for (const { id } of history.summaries.filter((each) => each !== current)) {
    await editReview(job, id, marked<ReviewNote>({ key, findings: [] }, SUPERSEDED));
  }
  return { ...outcome, action: stays ? action : "created", url: current.html_url };
}

/** Sets this run's findings against the earlier ones. */
function reconcile(job: Job, hunks: Hunks, history: Awaited<ReturnType<typeof reviewHistory>>) {
  const { run } = job;
  const { known } = history;
  const found = findingsOf([run])
    .slice(0, MAX_FINDINGS)
    .map((finding) => ({ ...fingerprintOf(finding, lineAt(hunks, finding)), finding }));
  const [open, dismissed] = [known.filter(isOpen), known.filter((each) => !isOpen(each))];
  const wanted = undismissed(found, open, dismissed);
  const repeats = repeatsAmong(wanted, open);
  // A finding that a test now confirms is posted anew, with its test.
  for (const [now, { finding = now.finding }] of repeats) {
    if (isConfirmed(now.finding) && !isConfirmed(finding)) repeats.delete(now);
  }
  const reported = wanted.map((now) => {
    const before = repeats.get(now);
    const id = before?.id ?? digest(JSON.stringify([job.head, now]));
    // An earlier release gave its findings no id.
    return { ...now, id, isPosted: before && (before.thread !== undefined || !before.id) };
  });

  const isWhole = passed(run) || run.reason === "findings";
  const refuted = run.findings.filter(({ evidence }) => evidence === "refuted");
  const isFixed = ({ finding, isDismissed }: KnownFinding): boolean =>
    !isDismissed &&
    (isConfirmed(finding) ? refuted.some(({ message }) => message === finding?.message) : isWhole);
  const repeated = new Set(repeats.values());
  const others = known.filter((each) => each.id && !repeated.has(each));
  return {
    reported,
    kept: others.filter((each) => !isFixed(each)),
    fixed: others.filter(isFixed),
    fresh: wanted.length - repeats.size,
    head: isWhole ? job.head : history.head,
  };
}

const isOpen = ({ isDismissed }: KnownFinding): boolean => !isDismissed;
const isConfirmed = (finding: Finding | undefined): boolean => finding?.evidence === "confirmed";
