/** One run in Markdown, as blocks, the most important first. */

import type { Finding, GateResult } from "../protocol/events.js";
import { promptTokensOf } from "../protocol/model.js";
import { formatDuration } from "../util/duration.js";
import { clip, formatCost, oneLine, plural } from "../util/text.js";
import { code, fenced, inline, prose } from "./markdown.js";
import {
  deniedCalls,
  endingOf,
  findingsOf,
  passed,
  placeOf,
  type RunRecord,
} from "./run-record.js";

const MAX_ITEMS = 100;
const MAX_ITEM_CHARS = 4000;
const MAX_ANSWER_CHARS = 20_000;

export const SEVERITY_LABELS = { error: "🔴 Error", warning: "🟡 Warning", note: "🔵 Note" };

export function mark(ok: boolean): string {
  return ok ? "✅" : "❌";
}

/** `title` is Markdown. */
export function runSummary(run: RunRecord, title = "Agent run"): string[] {
  const output = run.output === null ? [] : [JSON.stringify(run.output, null, 2)];
  const violations = new Set(run.violations);
  const fileLine = (path: string) => `- ${code(run.repo_prefix + path)}`;
  return [
    `## ${mark(passed(run))} ${title}: ${inline(oneLine(endingOf(run), 100))}`,
    ...errorBlocks(run),
    // Only a result has figures.
    ...(run.sandbox === null ? [] : [figures(run)]),
    ...section("Gates", run.gates, gateBlock),
    ...section("Changed against the policy", run.violations, fileLine),
    ...section("Warnings", run.warnings, ({ message }) => `- ${line(message)}`),
    ...section("Answer", run.text ? [run.text] : [], (text) => prose(clip(text, MAX_ANSWER_CHARS))),
    ...section("Findings", findingsOf([run]), findingBlock),
    ...section("Denied calls", deniedCalls(run), denialBlock),
    ...section(
      "Changed files",
      run.changed_files.filter((path) => !violations.has(path)),
      fileLine,
    ),
    ...section("Output", output, (json) => fenced(clip(json, MAX_ANSWER_CHARS), "json")),
  ];
}

function errorBlocks(run: RunRecord): string[] {
  if (!run.error) return [];
  const hint = run.error.retryable ? " Running the job again may help." : "";
  return [prose(clip(run.error.message, MAX_ITEM_CHARS) + hint)];
}

function figures({ usage, ...run }: RunRecord): string {
  const count = (tokens: number) => tokens.toLocaleString("en-US");
  return [
    formatCost(run.cost_usd).replace("$", "\\$"),
    plural(run.turns, "turn"),
    formatDuration(run.duration_ms),
    `${count(promptTokensOf(usage))} tokens in (${count(usage.cache_read_tokens)} cached)`,
    `${count(usage.output_tokens)} out`,
    ...Object.keys(run.cost_by_model).map(code),
    `sandbox: ${line(String(run.sandbox))}`,
  ].join(" · ");
}

function section<T>(title: string, items: readonly T[], show: (item: T) => string): string[] {
  if (items.length === 0) return [];
  const shown = items.slice(0, MAX_ITEMS).map(show);
  const isList = shown.every((block) => block.startsWith("- "));
  return [
    `### ${title}${items.length > 1 ? ` (${items.length})` : ""}`,
    ...(isList ? [shown.join("\n")] : shown),
    ...(items.length > MAX_ITEMS ? [`_And ${items.length - MAX_ITEMS} more._`] : []),
  ];
}

function gateBlock(gate: GateResult): string {
  const [what = "", ...evidence] = gate.detail.split("\n");
  const head = `${mark(gate.passed)} **${line(gate.name)}**: ${line(what)}`;
  if (evidence.length === 0) return head;
  return `${head}\n\n${fenced(clip(evidence.join("\n"), MAX_ITEM_CHARS))}`;
}

export function findingBlock(finding: Finding): string {
  const place = placeOf(finding);
  return [
    `**${SEVERITY_LABELS[finding.severity]}**${place && ` in ${code(oneLine(place, 500))}`}`,
    prose(clip(finding.message, MAX_ITEM_CHARS)),
    ...(finding.suggestion ? [fenced(clip(finding.suggestion, MAX_ITEM_CHARS))] : []),
  ].join("\n\n");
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
