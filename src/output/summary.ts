/** One run in Markdown, as blocks, the most important first. */

import type { Cause, GateResult } from "../protocol/events.js";
import { promptTokensOf } from "../protocol/model.js";
import { formatDuration } from "../util/duration.js";
import { clip, formatCost, formatCount, oneLine, plural } from "../util/text.js";
import { filesIn, signedLines } from "./diff.js";
import { findingBlock } from "./findings.js";
import { code, codeCell, fenced, fit, inline, prose, table } from "./markdown.js";
import { gatesOf, itemsOf, type ProofTable, proofTable } from "./proof-table.js";
import {
  calledModel,
  culpritLines,
  deniedCalls,
  findingsOf,
  kindOf,
  modelLine,
  passed,
  type RunRecord,
  statusLine,
} from "./run-record.js";

const MAX_ITEMS = 100;
const MAX_ITEM_CHARS = 4000;
const MAX_ANSWER_CHARS = 20_000;
/** These limits keep a proof well within the 65,536 characters of a pull request's body. */
const MAX_ROW_CHARS = 500;
const MAX_NOTES_BYTES = 6000;
const MAX_UPDATES_BYTES = 15_000;
const MAX_TEST_CHARS = 2000;

const MARKS = { good: "✅ ", bad: "❌ ", warn: "⚠️ ", plain: "" };

const CAUSE_LABELS = new Map<Cause | null, string>([
  ["already_fixed", "it is fixed already"],
  ["not_reproduced", "the failure could not be reproduced"],
  ["test_is_wrong", "a test is wrong"],
  ["environment", "the environment is at fault, not the code"],
  ["flaky", "the failure comes and goes"],
  ["unclear", "the cause is unclear"],
]);

export function mark(ok: boolean): string {
  return ok ? "✅" : "❌";
}

/** A run has no verdict on the work if its set-up or a service failed, or if it was stopped. */
export function hasVerdict({ status }: RunRecord): boolean {
  return ["success", "failed", "denied", "limit"].includes(status);
}

/** `title` is Markdown. */
export function runSummary(run: RunRecord, title = kindOf(run)): string[] {
  const output = run.output === null ? [] : [JSON.stringify(run.output, null, 2)];
  const violations = new Set(run.violations);
  const fileLine = (path: string) => `- ${code(run.repo_prefix + path)}`;
  return [
    `## ${mark(passed(run))} ${title}: ${inline(statusLine(run))}`,
    ...errorBlocks(run),
    ...diagnosisBlocks(run),
    ...proofBlocks(run),
    // Only a result has figures.
    ...(run.sandbox === null ? [] : [figures(run)]),
    ...attemptBlocks(run),
    ...section("Gates", gatesOf(run), gateBlock),
    ...section("Changed against the policy", run.violations, fileLine),
    ...section("Warnings", run.warnings, ({ message }) => `- ${line(message)}`),
    ...section("Answer", run.text ? [run.text] : [], (text) => prose(clip(text, MAX_ANSWER_CHARS))),
    ...section("Findings", findingsOf([run]), (finding) => findingBlock(finding)),
    ...section("Denied calls", deniedCalls(run), denialBlock),
    ...section(
      "Changed files",
      run.changed_files.filter((path) => !violations.has(path)),
      fileLine,
    ),
    ...section("Output", output, (json) => fenced(clip(json, MAX_ANSWER_CHARS), "json")),
    ...section(
      "Patch",
      filesIn(run.patch),
      (file) => `${code(file.name)}\n\n${fenced(file.lines, "diff")}`,
    ),
  ];
}

export function errorBlocks(run: RunRecord): string[] {
  if (!run.error) return [];
  const hint = run.error.retryable ? " Running the job again may help." : "";
  // The model's own report of a failure is the answer too, which is shown as Markdown.
  const message = run.error.message.replace(
    /(?<=The model reported failure)(?:: |\n)(.*)/s,
    (all, said) => (said === run.text ? "." : all),
  );
  return [literal(clip(message, MAX_ITEM_CHARS) + hint)];
}

/** A cause is our own finding only where no model was called. */
export function diagnosisBlocks(run: RunRecord): string[] {
  const cause = CAUSE_LABELS.get(run.cause);
  const whose = calledModel(run) ? "The model's diagnosis" : "Diagnosis";
  return [...(cause ? [`**${whose}**: ${cause}.`] : []), ...culpritLines(run)];
}

export function attemptBlocks({ attempts }: RunRecord): string[] {
  if (attempts.length < 2) return [];
  const rows = attempts
    .slice(0, MAX_ITEMS)
    .map((each, index) => [
      index + 1,
      codeCell(oneLine(modelLine(each), 200)),
      codeCell(oneLine(each.reason, 100)),
      each.turns,
      inline(formatCost(each.cost_usd)),
    ]);
  const head = ["Attempt", "Model", "Ended", "Turns", "Cost"];
  return [table([head, head.map(() => "---"), ...rows])];
}

export function proofBlocks(run: RunRecord): string[] {
  const proof = proofTable(run);
  if (!proof) return [];
  const rows = proof.rows.map((row) => [
    MARKS[row.tone] + row.label,
    itemsOf(row, MAX_ROW_CHARS, codeCell),
  ]);
  const notes = proof.notes.map((note) => MARKS.warn + line(note));
  return [
    `${MARKS[proof.tone]}**${proof.headline}**`,
    table([["Evidence", "What"], ["---", "---"], ...rows]),
    fit(notes, MAX_NOTES_BYTES).trim(),
    fit(proof.updates.slice(0, MAX_ITEMS).map(updateBlock), MAX_UPDATES_BYTES).trim(),
  ].filter(Boolean);
}

function updateBlock({ name, path, why, before, after }: ProofTable["updates"][number]): string {
  const head = `**Updated test** ${code(oneLine(name, 200))} in ${code(oneLine(path, 200))}.`;
  return `${head} ${line(why)}\n\n${fenced(clip(signedLines(before, after), MAX_TEST_CHARS), "diff")}`;
}

/** Our own messages are no Markdown: they quote globs, and a command's output below the first line. */
function literal(text: string): string {
  const [first = "", ...rest] = text.split("\n");
  return [line(first), ...(rest.length > 0 ? [fenced(rest.join("\n"))] : [])].join("\n\n");
}

function figures({ usage, ...run }: RunRecord): string {
  const [time, sandbox] = [formatDuration(run.duration_ms), `sandbox: ${line(`${run.sandbox}`)}`];
  if (!calledModel(run)) return `${time} · ${sandbox}`;
  return [
    formatCost(run.cost_usd).replace("$", "\\$"),
    plural(run.turns, "turn"),
    time,
    `${formatCount(promptTokensOf(usage))} tokens in (${formatCount(usage.cache_read_tokens)} cached)`,
    `${formatCount(usage.output_tokens)} out`,
    ...Object.keys(run.cost_by_model).map(code),
    sandbox,
  ].join(" · ");
}

export function section<T>(
  title: string,
  items: readonly T[],
  show: (item: T) => string,
): string[] {
  if (items.length === 0) return [];
  const shown = items.slice(0, MAX_ITEMS).map(show);
  const isList = shown.every((block) => block.startsWith("- "));
  return [
    `### ${title}${items.length > 1 ? ` (${items.length})` : ""}`,
    ...(isList ? [shown.join("\n")] : shown),
    ...(items.length > MAX_ITEMS ? [`_And ${items.length - MAX_ITEMS} more._`] : []),
  ];
}

export function gateBlock(gate: GateResult): string {
  return `${mark(gate.passed)} **${line(gate.name)}**: ${literal(clip(gate.detail, MAX_ITEM_CHARS))}`;
}

function denialBlock(denial: ReturnType<typeof deniedCalls>[number]): string {
  const times = denial.times > 1 ? ` (${denial.times} times)` : "";
  const place = denial.rule && `${denial.rule.source}:${denial.rule.line}`;
  const rule = place && !denial.reason.includes(place) ? ` (${code(place)})` : "";
  const head = `🚫 ${code(denial.call)}${times}: ${line(denial.reason)}${rule}`;
  if (!denial.suggestion) return head;
  return `${head}  \nTo allow it:\n\n${fenced(clip(denial.suggestion, MAX_ITEM_CHARS), "yaml")}`;
}

function line(text: string): string {
  return inline(oneLine(text, 1000));
}
