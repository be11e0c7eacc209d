/** The words that we post. What a model wrote gets into them only through markdown.ts. */
import { code, fit, inline, plainLine, proseWithin } from "../../output/markdown.js";
import { findingsOf, passed, statusLine } from "../../output/run-record.js";
import { errorBlocks, findingBlock, mark, proofBlocks, section } from "../../output/summary.js";
import { formatDuration } from "../../util/duration.js";
import { formatCost, oneLine, plural } from "../../util/text.js";
import type { GitHub } from "../client.js";
import type { Job, Outcome } from "./job.js";

/** GitHub takes 65,536 characters. The rest is for the marker and the last line. */
const MAX_BODY_BYTES = 62_000;
const MAX_ANSWER_BYTES = 50_000;

/** The warnings that bear on whether to merge. The others are for whoever keeps the workflow. */
const FOR_REVIEWERS = /^(?:tests_changed|outside_patch|gate_wrote|flaky_check)$/;

export function titleOf({ title, run }: Job): string {
  return title ?? (plainLine(run.text ?? "", 72) || "Apply the agent's patch");
}

export function commitMessage(job: Job): string {
  const { runUrl } = job.github;
  return `${titleOf(job)}\n\nMade by checkrein${runUrl ? ` in ${runUrl}` : "."}`;
}

export function pullRequestBody(job: Job): string {
  return bodyOf(job, [
    ...(job.number ? [`For #${job.number}.`] : []),
    ...evidence(job),
    ...answer(job),
  ]);
}

/** `landed` is how the patch fared, if it was to be published. */
export function commentBody(job: Job, landed: Outcome | undefined): string {
  const { run, hosts } = job;
  const findings = job.as.includes("review") ? [] : findingsOf([run]);
  const said = [
    ...answer(job),
    ...section("Findings", findings, (each) => findingBlock(each, hosts)),
  ];
  if (!passed(run)) {
    const verdict = `${mark(false)} **The run did not pass**: ${inline(statusLine(run))}.`;
    const nothing = landed ? " No change was published." : "";
    // The model may have believed that all went well.
    const whose = run.text ? ["### What the model said"] : [];
    return bodyOf(job, [
      verdict + nothing,
      ...errorBlocks(run),
      ...proofBlocks(run),
      ...whose,
      ...said,
    ]);
  }
  // The answer is left out here, as it would tell of a change that is nowhere.
  if (landed?.action === "refused") return notPublished(job.github, landed.message);
  if (!landed || landed.action === "skipped") {
    const unpublished =
      run.changed_files.length > 0 ? ["The run's changes are not published here."] : [];
    return bodyOf(job, [...said, ...unpublished, ...(unpublished[0] ? proofBlocks(run) : [])]);
  }
  const place = landed.kind === "push" ? `commit ${landed.commit}` : `#${landed.number}`;
  return bodyOf(job, [`${mark(true)} **The change is in ${place}.**`, ...evidence(job), ...said]);
}

/** A service's error stays in the job, so only a refusal of our own gives a `cause`. */
export function notPublished({ runUrl }: GitHub, cause = "The job's log says why."): string {
  const link = runUrl ? ` [See the run](${runUrl}).` : "";
  return `${mark(false)} **No result was published.** ${inline(oneLine(cause, 500))}${link}`;
}

export function footer({ run, github }: Job): string {
  return [
    inline(formatCost(run.cost_usd)),
    plural(run.turns, "turn"),
    formatDuration(run.duration_ms),
    ...(github.runUrl ? [`[See the run](${github.runUrl})`] : []),
  ].join(" · ");
}

function bodyOf(job: Job, blocks: readonly string[]): string {
  return `${fit(blocks, MAX_BODY_BYTES)}\n---\n${footer(job)}`;
}

function answer({ run, hosts }: Job): string[] {
  return run.text ? [proseWithin(run.text, MAX_ANSWER_BYTES, hosts)] : [];
}

function evidence({ run }: Job): string[] {
  const gates = [...new Set(run.gates.map(({ name }) => code(oneLine(name, 50))))].join(", ");
  const unproved = `Not proved on a clean copy. Gates passed: ${gates || "none"}.`;
  const warnings = run.warnings.filter((warning) => FOR_REVIEWERS.test(warning.code)).slice(0, 10);
  return [
    ...(run.proof ? proofBlocks(run) : [unproved]),
    ...warnings.map(({ message }) => `⚠️ ${inline(oneLine(message, 500))}`),
  ];
}
