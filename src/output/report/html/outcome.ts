/** The top of a run's transcript: how it ended and why, and what came of it. */
import { posix } from "node:path";
import { promptTokensOf } from "../../../protocol/model.js";
import { formatDuration } from "../../../util/duration.js";
import { firstLine, formatCount, oneLine, plural } from "../../../util/text.js";
import {
  deniedCalls,
  findingsOf,
  passed,
  placeOf,
  proofLine,
  statusLine,
  subjectOf,
} from "../../run-record.js";
import { type Content, html, type Markup } from "../markup.js";
import { costOf, figuresOf, type LoggedRun } from "../read-log.js";
import { denialOf, editOf, mark } from "./steps.js";
import { block, inline, markdown, prose } from "./text.js";

const MAX_ITEMS = 100;
const FEW_EDITS = 3;

export function verdictOf(run: LoggedRun): string {
  const ending = statusLine(run);
  return `${passed(run) ? "✓" : "✗"} ${ending.charAt(0).toUpperCase()}${ending.slice(1)}`;
}

/** The first screen: the verdict, its cause, the proof and the cost. */
export function banner(run: LoggedRun, runId: string): Markup {
  const { usage, duration_ms, isWhole } = figuresOf(run);
  const figures = {
    Cost: costOf(run),
    Turns: run.turns,
    Time: formatDuration(duration_ms),
    "Tokens in": formatCount(promptTokensOf(usage)),
    "Tokens out": formatCount(usage.output_tokens),
  };
  const tiles = Object.entries(figures).map((pair) => html`<div>${term(pair)}</div>`);
  const hasSteps = Boolean(run.timeline?.steps.length);
  const origin = [run.repository, run.commit?.slice(0, 7), run.actor, run.model].filter(Boolean);
  return html`<header class="${passed(run) && "passed"}"><div class="title"><h1>${verdictOf(run)}</h1>
<small>${oneLine(origin.join(" · "), 200)}</small></div>
${causeOf(run)}
${run.error?.retryable && html`<p>Running the job again may help.</p>`}
${run.proof ? html`<p><b>${proofLine(run)}</b></p>` : run.changed_files.length > 0 && html`<p class="dim">The change was not proved on a clean copy: the run had no --prove.</p>`}
${!passed(run) && hasSteps && html`<p><a href="#${runId}-end">Go to the last steps</a></p>`}</header>
${(isWhole || hasSteps) && html`<dl class="figures">${tiles}</dl>`}`;
}

/** A message of one line gets the output of the gate that it speaks of. */
function causeOf({ error, gates }: LoggedRun): Content {
  if (!error) {
    const basis = gates.length > 0 ? "every gate passed" : "no gate checked its work";
    return html`<p>The model finished, and ${basis}.</p>`;
  }
  const detail = gates.find(
    (gate) => !gate.passed && gate.detail.startsWith(error.message),
  )?.detail;
  const [cause, ...evidence] = (detail ?? error.message).split("\n");
  return [prose(cause), block(evidence.join("\n"))];
}

export function outcome(run: LoggedRun, runId: string): Content {
  const changed = new Set([...run.violations, ...run.changed_files]);
  return [
    html`<h2>Task</h2>${prose(run.task) || html`<p class="dim">Not in the log.</p>`}`,
    section("Answer", run.text ? [run.text] : [], markdown),
    section("Gates", run.gates, ({ name, passed, detail }) => {
      const what = oneLine(firstLine(detail), 300);
      return html`<div class="row"><b>${mark(passed)} ${name}</b><span>${inline(what)}</span></div>`;
    }),
    section("Changed files", [...changed], changedFiles(run, runId)),
    section("Warnings", run.warnings, ({ code, message }) => {
      return html`<div class="row"><b class="warn">${code}</b><span>${inline(oneLine(message, 1000))}</span></div>`;
    }),
    section("Findings", findingsOf([run]), (finding) => {
      const head = html`<b>${finding.severity}</b> <code>${placeOf(finding)}</code>`;
      return html`<div class="call">${head}${markdown(finding.message)}${block(finding.suggestion)}</div>`;
    }),
    section("Denied calls", deniedCalls(run), (denial) => {
      const times = denial.times > 1 && html` <small>${denial.times} times</small>`;
      return html`<div class="call failed"><code>${denial.call}</code>${times}${denialOf(denial)}</div>`;
    }),
    section("Output", run.output === null ? [] : [JSON.stringify(run.output, null, 2)], block),
  ];
}

/** A changed file, with the last edits that the file tools made to it. */
function changedFiles(run: LoggedRun, runId: string): (path: string) => Markup {
  const steps = run.timeline?.steps ?? [];
  const absolute = (path: string) => posix.resolve(run.cwd ?? "/", path);
  const edits = steps.flatMap((turn, index) =>
    turn.kind === "turn"
      ? turn.calls
          .filter(({ name, result }) => /^(Edit|Write)$/.test(name) && result?.is_error === false)
          .map((call) => ({ call, turn, index, file: absolute(subjectOf(call.input)) }))
      : [],
  );
  return (path) => {
    const name = html`<code>${run.repo_prefix + path}</code> ${run.violations.includes(path) && html`<b class="bad">against the policy</b>`}`;
    const file = absolute(path);
    const own = edits.filter((edit) => edit.file === file);
    if (own.length === 0) return html`<div>${name}</div>`;
    const diffs = own.slice(-FEW_EDITS).map(({ call, turn, index }) => {
      return html`<div class="edit"><a href="#${runId}-${index}">Turn ${turn.number}</a>${editOf(call)}</div>`;
    });
    const count = `${own.length > FEW_EDITS ? `the last ${FEW_EDITS} of ` : ""}${plural(own.length, "edit")}`;
    return html`<div><details${edits.length <= FEW_EDITS && html` open`}><summary><span>${name}</span><small>${count}</small></summary>${diffs}</details></div>`;
  };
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
