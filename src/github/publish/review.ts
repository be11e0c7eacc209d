/** A review with the findings that no earlier one of ours has posted. */
import { type Hunks, hunksOf, lineAt, reviewOf } from "../../output/report/review.js";
import { findingsOf } from "../../output/run-record.js";
import { plural } from "../../util/text.js";
import { changedFiles, createReview, reviewsOn, unifiedDiff } from "../api/pulls.js";
import { failedWith, onceMoreIfLost } from "../client.js";
import { marked, type Note, ownPosts } from "../marker.js";
import { footer } from "./body.js";
import type { Job, Outcome } from "./job.js";
import { type Fingerprint, fingerprintOf, unseen } from "./repeats.js";

const MAX_FINDINGS = 100;
/** GitHub takes 65,536 characters, and the marker of 100 findings has up to 26,000. */
const MAX_BODY_BYTES = 38_000;

interface ReviewNote extends Note {
  findings: Fingerprint[];
}

export async function postReview(job: Job): Promise<Outcome> {
  const files = await changedFiles(job.github, job.number, job.head);
  const hunks = hunksOf(files.map(unifiedDiff).join(""), "the pull request's diff");
  return onceMoreIfLost(() =>
    post(job, hunks, hunks).catch((error: unknown) => {
      // GitHub rejects a whole review for one line that it cannot place. The body takes them all.
      if (!failedWith(error, 422)) throw error;
      return post(job, hunks, new Map());
    }),
  );
}

async function post(job: Job, hunks: Hunks, places: Hunks): Promise<Outcome> {
  const { github, run, key } = job;
  const reviews = await reviewsOn(github, job.number);
  const earlier = await ownPosts<ReviewNote, (typeof reviews)[number]>(github, reviews, key);

  const all = findingsOf([run]);
  const found = all
    .slice(0, MAX_FINDINGS)
    .map((finding) => ({ finding, fingerprint: fingerprintOf(finding, lineAt(hunks, finding)) }));
  const fresh = unseen(
    found.map(({ fingerprint }) => fingerprint),
    earlier.flatMap(({ note }) => note.findings),
  );
  const last = earlier.at(-1)?.post;
  if (last && fresh.size === 0) {
    return { kind: "review", action: "unchanged", findings: 0, url: last.html_url };
  }
  const outcome = { kind: "review", action: "created", findings: fresh.size } as const;
  if (job.dryRun) return { ...outcome, url: null };

  const findings = found
    .filter(({ fingerprint }) => fresh.has(fingerprint))
    .map(({ finding }) => finding);
  const { body, comments } = reviewOf([run], findings, places, {
    hosts: job.hosts,
    maxBytes: MAX_BODY_BYTES,
  });
  const [repeated, beyond] = [found.length - fresh.size, all.length - found.length];
  const lastLine = [
    ...(repeated > 0 ? [`${plural(repeated, "finding")} posted before`] : []),
    ...(beyond > 0 ? [`${plural(beyond, "more finding")} in the event log`] : []),
    footer(job),
  ].join(" · ");
  const { html_url } = await createReview(github, job.number, {
    commit_id: job.head,
    body: marked<ReviewNote>({ key, findings: [...fresh] }, `${body}\n---\n${lastLine}`),
    comments,
  });
  return { ...outcome, url: html_url };
}
