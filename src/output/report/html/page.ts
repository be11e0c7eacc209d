/** The transcript: one HTML file with no script and no outside resource. */

import { firstLine, oneLine } from "../../../util/text.js";
import { overclaims, proofTable } from "../../proof-table.js";
import { passed } from "../../run-record.js";
import { html, Markup } from "../markup.js";
import { tally, totalsOf } from "../overview.js";
import { costOf, type LoggedRun } from "../read-log.js";
import { chart } from "./chart.js";
import { banner, outcome, provenance, verdictOf } from "./outcome.js";
import { stepsOf } from "./steps.js";
import { STYLE } from "./style.js";
import { inline } from "./text.js";

export function* htmlReport(runs: readonly LoggedRun[]): Generator<string> {
  for (const piece of page(runs)) yield piece.source;
}

function* page(runs: readonly LoggedRun[]): Generator<Markup> {
  const only = runs.length === 1 ? runs[0] : undefined;
  yield html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${only ? verdictOf(only) : tally(runs)} · checkrein</title>
<style>${new Markup(STYLE)}</style></head><body>\n`;
  if (!only) yield overview(runs);
  for (const [index, run] of runs.entries()) {
    const id = `run-${index + 1}`;
    const steps = (run.timeline?.steps ?? []).filter(
      (step) => step.kind !== "gate" || !overclaims(step, run.proof),
    );
    yield html`<article id="${id}">${!only && html`<p><a href="#runs">All runs</a> / ${run.file}</p>`}
${banner(run, id)}${outcome(run)}${chart(steps, id)}<h2>Steps</h2>\n`;
    yield* stepsOf(steps, id);
    yield html`<p id="${id}-end" class="dim">${lastWords(run)}</p>${provenance(run)}</article>\n`;
  }
  yield html`</body></html>\n`;
}

function lastWords(run: LoggedRun): string {
  if (run.exit_code === null) return `The log is incomplete. ${run.error?.message}`;
  const none = run.timeline?.steps.length ? "" : "The log holds no steps. ";
  return `${none}The run ended with exit code ${run.exit_code}.`;
}

/** The style sheet shows either this, or the one run that the address names. */
function overview(runs: readonly LoggedRun[]): Markup {
  const rows = [...runs.entries()]
    .sort(([, a], [, b]) => Number(passed(a)) - Number(passed(b)))
    .map(([index, run]) => {
      const cause = run.error
        ? firstLine(run.error.message)
        : (proofTable(run)?.headline ?? run.text);
      return html`<tr><td><a href="#run-${index + 1}">${run.file}</a><br><small>${run.repository}</small></td>
<td class="${passed(run) ? "good" : "bad"}">${verdictOf(run)}</td><td>${inline(oneLine(cause ?? "", 140))}</td>
<td>${run.turns}</td><td>${costOf(run)}</td></tr>\n`;
    });
  return html`<nav id="runs"><header class="${runs.every(passed) && "passed"}"><h1>${tally(runs)}</h1>
<p>In all: ${costOf(totalsOf(runs))}.</p></header>
<table><thead><tr><th>Run</th><th>Verdict</th><th>Why</th><th>Turns</th><th>Cost</th></tr></thead>
<tbody>${rows}</tbody></table></nav>\n`;
}
