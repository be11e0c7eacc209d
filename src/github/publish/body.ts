/** The words that we post. What a model wrote gets into them only through markdown.ts. */
import { findingBlock } from "../../output/findings.js";
import { code, fenced, fit, inline, plainLine, prose, proseWithin } from "../../output/markdown.js";
import { gatesOf } from "../../output/proof-table.js";
import { calledModel, findingsOf, passed, statusLine } from "../../output/run-record.js";
import {
  attemptBlocks,
  diagnosisBlocks,
  errorBlocks,
  gateBlock,
  hasVerdict,
  mark,
  proofBlocks,
  section,
} from "../../output/summary.js";
import { SECOND_OPINION } from "../../protocol/events.js";
import { formatDuration } from "../../util/duration.js";
import { formatCost, listOf, oneLine, plural } from "../../util/text.js";
import type { Job } from "./job.js";
import { withoutReplies } from "./replies.js";

/** GitHub takes 65,536 characters. The rest is for the marker and the last line. */
const MAX_BODY_BYTES = 60_000;
const MAX_ANSWER_BYTES = 50_000;

/** The warnings that bear on whether to merge. The others are for whoever keeps the workflow. */
const FOR_REVIEWERS =
  /^(?:tests_changed|outside_patch|gate_wrote|flaky_check|dirty_start|merge_flattened|work_left_out|work_mixed)$/;

/** The flags whose values the examples keep under the policy's `limits`. */
const LIMITS: Record<string, string> = {
  "max-turns": "turns",
  "max-cost": "cost_usd",
  "max-total-tokens": "total_tokens",
  timeout: "timeout",
};

interface CommentParts {
  notices?: readonly string[] | undefined;
  /** The review threads whose replies are posted there, and so not here. */
  threads: readonly number[];
  /** Given if a new request would go on from this run. */
  trigger?: string | undefined;
  diff?: string | undefined;
}

export function titleOf({ title, run }: Job): string {
  const usual = run.merged ? "Merge the base branch" : "Apply the agent's patch";
  return title ?? (plainLine(withoutReplies(run.text ?? ""), 72) || usual);
}

export function commitMessage(job: Job, author: { name: string; email: string }): string {
  const { runUrl } = job.github;
  return [
    titleOf(job),
    `Made by checkrein${runUrl ? ` in ${runUrl}` : "."}`,
    ...(job.signoff ? [`Signed-off-by: ${author.name} <${author.email}>`] : []),
  ].join("\n\n");
}

/** A section to append to a pull request's description, whose evidence is of the earlier commits. */
export function laterCommit(job: Job, commit: string): string {
  return bodyOf(job, [`### Commit ${commit}: ${inline(titleOf(job))}`, ...evidence(job)]);
}

export function failedBuild({ build, github: { serverUrl, repo } }: Job): string[] {
  if (!build) return [];
  const url = `${serverUrl}/${repo.owner}/${repo.repo}/actions/runs/${build.id}`;
  const [name, branch] = [build.name, build.head_branch].map((it) => code(oneLine(it ?? "", 200)));
  return [`The workflow ${name} [failed](${url}) on ${branch}, at commit ${build.head_sha}.`];
}

/** `origin` names the issue or pull request which asked, and the commit. */
export function pullRequestBody(job: Job, origin: string[], template = ""): string {
  const isTitle = (line: string) => line.replace(/^#+ |\.$/g, "") === titleOf(job);
  const text = (job.run.text ?? "").replace(/.*/, (line) => (isTitle(line) ? "" : line));
  const unfilled = sectionsLacking(template, text).map((part) => prose(part, job.hosts));
  const said = [...diagnosis(job), ...answer(job, text)];
  return bodyOf(job, [...origin, ...evidence(job), ...said, ...unfilled]);
}

export function commentBody(job: Job, parts: CommentParts): string {
  const { run, hosts, landed } = job;
  const { threads } = parts;
  const findings = job.as.includes("review") ? [] : findingsOf([run]);
  const notes = [...job.notices, ...(parts.notices ?? [])].map((text) => `ℹ️ ${inline(text)}`);
  const notices = [...diagnosis(job), ...notes];
  const said = [
    ...answer(job, withoutReplies(run.text ?? "", threads)),
    ...(threads.length > 0 ? [`Replied in ${plural(threads.length, "review thread")}.`] : []),
    ...section("Findings", findings, (each) => findingBlock(each, hosts)),
  ];
  if (!passed(run) || landed?.action === "refused") {
    return bodyOf(job, [
      ...failure(job),
      ...nextStep(job, parts.trigger),
      ...notices,
      // The model may have believed that all went well.
      ...(run.text ? ["### What the model said"] : []),
      ...said,
      ...(landed ? unpublishedWork(job, parts.diff) : []),
    ]);
  }
  if (landed && landed.action !== "skipped") {
    const [commit, pull] = [`commit ${landed.commit}`, `#${landed.number}`];
    const inPull = landed.action === "updated" ? `${commit} of ${pull}` : pull;
    const place = landed.kind === "push" ? commit : inPull;
    const merge = run.merged && `It merges ${run.merged} of the base branch.`;
    const head = [`${mark(true)} **The change is in ${place}.**`, merge, landed.message]
      .filter(Boolean)
      .join(" ");
    return bodyOf(job, [head, ...evidence(job), ...notices, ...said]);
  }
  // `agent prove` judges a change that is published already.
  if (run.model === "") return bodyOf(job, evidence(job));
  const denied = ` The policy denied ${plural(run.denials.length, "call")}, which the run's summary lists.`;
  const unchanged = `**No file was changed.**${run.denials.length > 0 ? denied : ""}`;
  const outcome =
    run.changed_files.length > 0 || run.merged
      ? ["The run's changes are not published here.", ...proofBlocks(run)]
      : [...(landed ? [unchanged] : []), ...warnings(job)];
  return bodyOf(job, [...notices, ...said, ...outcome]);
}

/** A service's error stays in the job, so a `cause` is always in our own words. */
export function notPublished(cause?: string, runUrl?: string): string {
  const why = inWorkflowWords(oneLine(cause || "The job's log says why.", 1000));
  const link = runUrl ? ` [See the run](${runUrl}).` : "";
  return `${mark(false)} **No result was published.** ${inline(why)}${link}`;
}

export function footer({ run, github }: Job): string {
  return [
    ...(calledModel(run) ? [inline(formatCost(run.cost_usd)), plural(run.turns, "turn")] : []),
    formatDuration(run.duration_ms),
    ...(github.runUrl ? [`[See the run](${github.runUrl})`] : []),
  ].join(" · ");
}

function failure(job: Job): string[] {
  const { run, landed } = job;
  if (!hasVerdict(run)) return [notPublished()];
  if (passed(run)) return [notPublished(landed?.message), ...evidence(job)];
  const verdict = `${mark(false)} **The run did not pass**: ${inline(statusLine(run))}.`;
  return [
    verdict + (landed ? " No change was published." : ""),
    ...errorBlocks(asPosted(run)),
    ...(run.proof?.after ? proofBlocks(run) : []),
    ...otherModels(job),
  ];
}

/** Only the first line of an error is ours. A command's output follows it. */
export function asPosted(run: Job["run"]): Job["run"] {
  if (!run.error) return run;
  const message = run.error.message.replace(/.*/, inWorkflowWords);
  return { ...run, error: { ...run.error, message } };
}

function nextStep({ run }: Job, trigger: string | undefined): string[] {
  if (!trigger) return [];
  const allow = code(`${trigger} continue --allow-test-changes`);
  const ifMeant =
    run.reason === "tests_changed" ? ` If the tests should change, comment ${allow}.` : "";
  const when = hasVerdict(run) ? "To go on from this run" : "Once the cause is fixed";
  return [`**${when}**, comment ${code(`${trigger} continue`)}.${ifMeant}`];
}

function unpublishedWork({ run }: Job, diff: string | undefined): string[] {
  const files = run.changed_files.filter((path) => !run.violations.includes(path));
  if (files.length === 0) return [];
  const title = `Unpublished changes to ${plural(files.length, "file")}`;
  const content = diff
    ? fenced(diff, "diff")
    : `${listOf(files.map(code), 30)}. The run has the patch.`;
  return [`<details><summary>${title}</summary>\n\n${content}\n\n</details>`];
}

/** The reader of a comment sees the workflow and the policy, and no command line. */
function inWorkflowWords(text: string): string {
  const flag = /(?<=\b(?:raise|add|set|use|with|or|leave|to) )--([a-z-]+)/gi;
  return text.replace(flag, (_, name: string) => {
    const limit = LIMITS[name];
    return limit
      ? `\`limits.${limit}\` in the policy, or \`${name}\` in the workflow`
      : `the workflow's \`${name}\``;
  });
}

/** The parts of the template whose heading the text lacks, for a person to fill in. */
function sectionsLacking(template: string, text: string): string[] {
  const parts = template.replace(/<!--.*?-->/gs, "").split(/^(?=#+ )/m);
  const firstLine = (part: string) =>
    part
      .trim()
      .replace(/^#+ |^[-*] \[.\]|\n.*/gs, "")
      .toLowerCase();
  return parts.filter((part) => !text.toLowerCase().includes(firstLine(part)));
}

function bodyOf(job: Job, blocks: readonly string[]): string {
  return `${fit(blocks, MAX_BODY_BYTES)}\n---\n${footer(job)}`;
}

function answer({ hosts }: Job, text: string): string[] {
  return text.trim() ? [proseWithin(text, MAX_ANSWER_BYTES, hosts)] : [];
}

function evidence(job: Job): string[] {
  const { run } = job;
  const gates = [...new Set(gatesOf(run).map(({ name }) => code(oneLine(name, 50))))].join(", ");
  const unproved = `Not proved on a clean copy. Gates passed: ${gates || "none"}.`;
  return [...(run.proof ? proofBlocks(run) : [unproved]), ...otherModels(job), ...warnings(job)];
}

function otherModels({ run }: Job): string[] {
  const opinions = run.gates.filter(({ name }) => name === SECOND_OPINION);
  return [...opinions.map(gateBlock), ...attemptBlocks(run)];
}

function diagnosis(job: Job): string[] {
  return [...diagnosisBlocks(job.run), ...warnings(job, /^step_not_proved$/)];
}

function warnings({ run }: Job, codes = FOR_REVIEWERS): string[] {
  const shown = run.warnings.filter((warning) => codes.test(warning.code)).slice(0, 10);
  return shown.map(({ message }) => `⚠️ ${inline(inWorkflowWords(oneLine(message, 500)))}`);
}
