/** The top of a run's transcript: how it ended and why, and what came of it. */
import { promptTokensOf } from "../../../protocol/model.js";
import { formatDuration } from "../../../util/duration.js";
import { formatCost, oneLine } from "../../../util/text.js";
import { deniedCalls, endingOf, findingsOf, passed, placeOf, proofLine } from "../../run-record.js";
import { type Content, html, type Markup } from "../markup.js";
import { figuresOf, type LoggedRun } from "../read-log.js";
import { formatTokens } from "./chart.js";
import { block, denialOf, mark, prose } from "./steps.js";

const MAX_ITEMS = 100;

export function verdictOf(run: LoggedRun): string {
  const ending = oneLine(endingOf(run), 100);
  return `${passed(run) ? "✓" : "✗"} ${ending.charAt(0).toUpperCase()}${ending.slice(1)}`;
}

export function costOf(run: LoggedRun): string {
  const { cost_usd, isWhole } = figuresOf(run);
  if (isWhole) return formatCost(cost_usd);
  return cost_usd ? `at least ${formatCost(cost_usd)}` : formatCost(null);
}

/** The first screen: the verdict, its cause, the proof and the cost. */
export function banner(run: LoggedRun, runId: string): Markup {
  const { usage, duration_ms } = figuresOf(run);
  const figures = {
    Cost: costOf(run),
    Turns: run.turns,
    Time: formatDuration(duration_ms),
    "Tokens in": formatTokens(promptTokensOf(usage)),
    "Tokens out": formatTokens(usage.output_tokens),
  };
  const tiles = Object.entries(figures).map((pair) => html`<div>${term(pair)}</div>`);
  const hasSteps = Boolean(run.timeline?.steps.length);
  return html`<header class="${passed(run) && "passed"}"><h1>${verdictOf(run)}</h1>
${causeOf(run)}
${run.error?.retryable && html`<p>Running the job again may help.</p>`}
${run.proof ? html`<p><b>${proofLine(run)}</b></p>` : run.changed_files.length > 0 && html`<p class="dim">The change was not proved on a clean copy: the run had no --prove.</p>`}
${!passed(run) && hasSteps && html`<p><a href="#${runId}-end">Go to the last steps</a></p>`}</header>
<dl class="figures">${tiles}</dl>`;
}

/** A message of one line gets the output of the gate that it speaks of. */
function causeOf({ error, gates, text }: LoggedRun): Content {
  if (!error) return prose(text);
  const detail = gates.find(
    (gate) => !gate.passed && gate.detail.startsWith(error.message),
  )?.detail;
  const [cause, ...evidence] = (detail ?? error.message).split("\n");
  return [prose(cause), block(evidence.join("\n"))];
}

export function outcome(run: LoggedRun): Content {
  const violations = new Set(run.violations);
  const fileItem = (path: string) =>
    html`<div><code>${run.repo_prefix + path}</code> ${violations.has(path) && html`<b class="bad">against the policy</b>`}</div>`;
  const changed = new Set([...run.violations, ...run.changed_files]);
  return [
    html`<h2>Task</h2>${prose(run.task) || html`<p class="dim">Not in the log.</p>`}`,
    section("Gates", run.gates, ({ name, passed, detail }) => {
      const what = oneLine(detail.split("\n", 1).join(), 300);
      return html`<div>${mark(passed)} <b>${name}</b> ${what}</div>`;
    }),
    section("Warnings", run.warnings, ({ code, message }) => {
      return html`<div><b class="warn">${code}</b> ${oneLine(message, 1000)}</div>`;
    }),
    // The banner of a run that passed shows a short answer whole.
    section("Answer", run.text && (run.error || !isShort(run.text)) ? [run.text] : [], prose),
    section("Findings", findingsOf([run]), (finding) => {
      const head = html`<b>${finding.severity}</b> <code>${placeOf(finding)}</code>`;
      return html`<div class="call">${head}${prose(finding.message)}${block(finding.suggestion)}</div>`;
    }),
    section("Denied calls", deniedCalls(run), (denial) => {
      const times = denial.times > 1 && html` <small>${denial.times} times</small>`;
      return html`<div class="call failed"><code>${denial.call}</code>${times}${denialOf(denial)}</div>`;
    }),
    section("Changed files", [...changed], fileItem),
    section("Output", run.output === null ? [] : [JSON.stringify(run.output, null, 2)], block),
  ];
}

function isShort(text: string): boolean {
  return text.length < 200 && !text.includes("\n");
}

export function provenance(run: LoggedRun): Markup {
  const facts = {
    Repository: run.repository,
    Commit: run.commit,
    Actor: run.actor,
    Started: run.started_at,
    Model: Object.keys(run.cost_by_model).join(", ") || run.model,
    Policy: run.policy,
    "Policy's SHA-256": run.policy_sha256,
    ...(run.ceiling && { Ceiling: run.ceiling }),
    ...(run.patch_sha256 && { "Patch's SHA-256": run.patch_sha256 }),
    Sandbox: run.sandbox,
    Version: run.version,
    Run: run.run_id,
    Log: run.file,
  };
  return html`<h2>About this run</h2><dl class="facts">${Object.entries(facts).map(term)}</dl>`;
}

function term([name, value]: [string, Content]): Markup {
  return html`<dt>${name}</dt><dd>${value ?? html`<span class="dim">not in the log</span>`}</dd>`;
}

function section<T>(title: string, items: readonly T[], show: (item: T) => Content): Content {
  if (items.length === 0) return undefined;
  const more = items.length - MAX_ITEMS;
  return html`<h2>${title}</h2>${items.slice(0, MAX_ITEMS).map((item) => show(item))}
${more > 0 && html`<p class="dim">And ${more} more.</p>`}`;
}
