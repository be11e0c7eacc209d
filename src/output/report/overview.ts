/** The reports that add runs up: JSON and Markdown. */

import { SCHEMA_VERSION } from "../../protocol/events.js";
import { roundCost, totalUsage } from "../../protocol/model.js";
import { oneLine, plural } from "../../util/text.js";
import { inertJson, inertText } from "../inert.js";
import { code, codeCell, fit, inline, table } from "../markdown.js";
import { proofLine } from "../proof-table.js";
import { findingsOf, passed, statusLine } from "../run-record.js";
import { mark, runSummary } from "../summary.js";
import { costOf, type LoggedRun } from "./read-log.js";

/** Under the 1 MiB of a step summary, where this report usually goes. */
const MAX_MARKDOWN_BYTES = 900_000;
const MAX_ROWS = 1000;

export function jsonReport(runs: readonly LoggedRun[]): string {
  const report = { schema_version: SCHEMA_VERSION, passed: runs.every(passed) };
  const told = runs.map((run) => ({ ...run, proof_line: proofLine(run) || null }));
  return `${inertJson({ ...report, totals: totalsOf(runs), runs: told }, 2)}\n`;
}

export function markdownReport(runs: readonly LoggedRun[]): string {
  const [only] = runs;
  if (only && runs.length === 1) return inertText(fit(runSummary(only), MAX_MARKDOWN_BYTES));
  const ordered = runs.toSorted((a, b) => Number(passed(a)) - Number(passed(b)));
  function* blocks() {
    yield* [`# ${headline(runs)}`, ...overview(ordered)];
    for (const run of ordered) yield* runSummary(run, code(run.file));
  }
  return inertText(fit(blocks(), MAX_MARKDOWN_BYTES));
}

/** Markdown, such as `✅ 3 of 3 runs passed · $1.20`. */
export function headline(runs: readonly LoggedRun[]): string {
  return `${mark(runs.every(passed))} ${tally(runs)} · ${inline(costOf(totalsOf(runs)))}`;
}

export function tally(runs: readonly LoggedRun[]): string {
  return `${runs.filter(passed).length} of ${plural(runs.length, "run")} passed`;
}

function overview(runs: readonly LoggedRun[]): string[] {
  const rows = runs
    .slice(0, MAX_ROWS)
    .map((run) => [
      codeCell(oneLine(run.file, 200)),
      `${mark(passed(run))} ${inline(statusLine(run))}`,
      findingsOf([run]).length,
      run.changed_files.length,
      run.denials.length,
      run.turns,
      inline(costOf(run)),
    ]);
  const head = ["Run", "Verdict", "Findings", "Changed", "Denied", "Turns", "Cost"];
  const align = head.map((_, column) => (column < 2 ? "---" : "--:"));
  const more = runs.length > MAX_ROWS ? [`_And ${runs.length - MAX_ROWS} more._`] : [];
  return [table([head, align, ...rows]), ...more];
}

export function totalsOf(runs: readonly LoggedRun[]) {
  const total = (of: (run: LoggedRun) => number) => runs.reduce((sum, run) => sum + of(run), 0);
  const byModel = new Map<string, number | null>();
  for (const [model, cost] of runs.flatMap((run) => Object.entries(run.cost_by_model))) {
    const earlier = byModel.get(model);
    byModel.set(model, cost === null || earlier === null ? null : roundCost(cost + (earlier ?? 0)));
  }
  const knownCost = roundCost(total((run) => run.known_cost_usd));
  return {
    runs: runs.length,
    passed: total((run) => Number(passed(run))),
    failed: total((run) => Number(!passed(run))),
    findings: findingsOf(runs).length,
    denials: total((run) => run.denials.length),
    turns: total((run) => run.turns),
    duration_ms: total((run) => run.duration_ms),
    usage: totalUsage(runs),
    cost_usd: runs.some((run) => run.cost_usd === null) ? null : knownCost,
    known_cost_usd: knownCost,
    cost_by_model: Object.fromEntries(byModel),
  };
}
