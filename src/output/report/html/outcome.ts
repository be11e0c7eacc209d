/** The top of a run's transcript: how it ended and why, and what came of it. */

import { promptTokensOf } from "../../../protocol/model.js";
import { formatDuration } from "../../../util/duration.js";
import { firstLine, formatCount, oneLine } from "../../../util/text.js";
import { filesIn } from "../../diff.js";
import { exhibitsOf, standingOf } from "../../findings.js";
import { gatesOf, proofTable } from "../../proof-table.js";
import {
  calledModel,
  deniedCalls,
  findingsOf,
  passed,
  placeOf,
  statusLine,
} from "../../run-record.js";
import { type Content, html, type Markup } from "../markup.js";
import { costOf, figuresOf, type LoggedRun } from "../read-log.js";
import { evidence } from "./proof.js";
import { denialOf, mark } from "./steps.js";
import { block, diff, inline, markdown, prose } from "./text.js";

const MAX_ITEMS = 100;
const FEW_FILES = 5;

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
  const proof = proofTable(run);
  const hasSteps = Boolean(run.timeline?.steps.length);
  const origin = [run.repository, run.commit?.slice(0, 7), run.actor, run.model].filter(Boolean);
  return html`<header class="${passed(run) && "passed"}"><div class="title"><h1>${verdictOf(run)}</h1>
<small>${oneLine(origin.join(" · "), 200)}</small></div>
${causeOf(run)}
${run.error?.retryable && html`<p>Running the job again may help.</p>`}
${proof ? html`<p><b>${proof.headline}</b></p>` : run.changed_files.length > 0 && html`<p class="dim">The change was not proved on a clean copy: the run had no --prove.</p>`}
${!passed(run) && hasSteps && html`<p><a href="#${runId}-end">Go to the last steps</a></p>`}</header>
${calledModel(run) && (isWhole || hasSteps) && html`<dl class="figures">${tiles}</dl>`}
${proof && evidence(proof)}`;
}

/** A message of one line gets the output of the gate that it speaks of. */
function causeOf(run: LoggedRun): Content {
  const { error, gates } = run;
  if (!error) {
    if (!calledModel(run)) return html`<p>No model was called.</p>`;
    const basis = gates.length > 0 ? "every gate passed" : "no gate checked its work";
    return html`<p>The model finished, and ${basis}.</p>`;
  }
  const detail = gates.find(
    (gate) => !gate.passed && gate.detail.startsWith(error.message),
  )?.detail;
  const [cause, ...output] = (detail ?? error.message).split("\n");
  return [prose(cause), block(output.join("\n"))];
}

export function outcome(run: LoggedRun): Content {
  const changed = new Set([...run.violations, ...run.changed_files]);
  const patch = filesIn(run.patch);
  return [
    run.model !== "" &&
      html`<h2>Task</h2>${prose(run.task) || html`<p class="dim">Not in the log.</p>`}`,
    section("Answer", run.text ? [run.text] : [], markdown),
    section("Patch", patch, ({ name, lines }) => {
      return html`<details${patch.length <= FEW_FILES && html` open`}><summary><code>${name}</code></summary>${diff(lines)}</details>`;
    }),
    section("Gates", gatesOf(run), ({ name, passed, detail }) => {
      const what = oneLine(firstLine(detail), 300);
      return html`<div class="row"><b>${mark(passed)} ${name}</b><span>${inline(what)}</span></div>`;
    }),
    section("Changed files", [...changed], (path) => {
      const isViolation = run.violations.includes(path);
      return html`<div><code>${run.repo_prefix + path}</code> ${isViolation && html`<b class="bad">against the policy</b>`}</div>`;
    }),
    section("Warnings", run.warnings, ({ code, message }) => {
      return html`<div class="row"><b class="warn">${code}</b><span>${inline(oneLine(message, 1000))}</span></div>`;
    }),
    section("Findings", findingsOf([run]), (finding) => {
      const head = html`<b>${finding.severity}</b> <code>${placeOf(finding)}</code> ${standingOf(finding)}`;
      const exhibits = exhibitsOf(finding).map(({ caption, text }) => [
        prose(caption),
        block(text),
      ]);
      return html`<div class="call">${head}${markdown(finding.message)}${exhibits}</div>`;
    }),
    section("Denied calls", deniedCalls(run), (denial) => {
      const times = denial.times > 1 && html` <small>${denial.times} times</small>`;
      return html`<div class="call failed"><code>${denial.call}</code>${times}${denialOf(denial)}</div>`;
    }),
    section("Output", run.output === null ? [] : [JSON.stringify(run.output, null, 2)], block),
  ];
}

export function provenance(run: LoggedRun): Markup {
  const facts = {
    Repository: run.repository,
    Commit: run.commit,
    Actor: run.actor,
    Started: run.started_at,
    Model: run.model === "" ? "none" : Object.keys(run.cost_by_model).join(", ") || run.model,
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
