/** The turns, gates and messages of a run, folded where all went well. */

import type { Denial } from "../../../protocol/events.js";
import { formatDuration } from "../../../util/duration.js";
import { firstLine, formatCost, oneLine, plural } from "../../../util/text.js";
import { signedLines } from "../../diff.js";
import { subjectOf } from "../../run-record.js";
import { type Content, html, type Markup } from "../markup.js";
import { type Call, type Step, spendOf, type Turn } from "../timeline.js";
import { block, diff, inline, prose } from "./text.js";

/** More steps than this in a row that went well share one fold. */
const LONG_STRETCH = 12;

export function wentWell(step: Step): boolean {
  if (step.kind === "gate") return step.passed;
  if (step.kind !== "turn") return step.kind !== "warning";
  const succeeded = (call: Call) => call.result?.is_error === false && call.steps.every(wentWell);
  return step.reply !== undefined && step.calls.every(succeeded);
}

/** In pieces, so that a long run is never one string. Step N has the id `PREFIX-N`. */
export function* stepsOf(steps: readonly Step[], prefix: string): Generator<Markup> {
  for (let first = 0; first < steps.length; ) {
    let next = first;
    while (next < steps.length && wentWell(steps[next] as Step)) next++;
    const stretch = steps.slice(first, Math.max(next, first + 1));
    const isLong = stretch.length > LONG_STRETCH;
    if (isLong) yield html`<details>${stretchSummary(stretch)}<div>`;
    for (const step of stretch) yield stepOf(step, `${prefix}-${first++}`);
    if (isLong) yield html`</div></details>\n`;
  }
}

function stretchSummary(steps: readonly Step[]): Markup {
  const turns = steps.filter((step) => step.kind === "turn");
  const calls = plural(turns.flatMap((turn) => turn.calls).length, "call");
  if (!turns[0]) return summary("Proof", plural(steps.length, "step"));
  const title = `Turns ${turns[0].number} to ${turns.at(-1)?.number}`;
  return summary(title, `${calls}, and all went well`, formatCost(spendOf(steps).cost_usd));
}

function summary(title: Content, gist: string, aside?: string): Markup {
  const line = oneLine(gist.slice(0, 1000), 200);
  return html`<summary><b>${title}</b><span>${line}</span><small>${aside}</small></summary>`;
}

function stepOf(step: Step, id: string): Markup {
  // The top of the page has each warning already.
  const isOpen = !wentWell(step) && step.kind !== "warning";
  // The id is inside the fold, so that a link to it opens the fold.
  const fold = (head: Markup, body: Content) =>
    html`<details${isOpen && html` open`}>${head}<div id="${id}">${body}</div></details>\n`;
  if (step.kind === "turn") return fold(turnSummary(step), turnBody(step, id));
  if (step.kind === "gate") {
    const title = html`${mark(step.passed)} Gate ${step.name}`;
    const took = formatDuration(step.end - step.start);
    return fold(summary(title, firstLine(step.detail), took), block(step.detail));
  }
  const { kind, label, text, spend } = step;
  const named = kind === "message" ? `To the model (${label})` : label;
  const title = kind === "warning" ? html`<b class="warn">Warning</b>` : named;
  return fold(summary(title, text, spend && formatCost(spend.cost_usd)), block(text));
}

function turnSummary(turn: Turn): Markup {
  const calls = turn.calls.map(({ name, input }) => `${name} ${subjectOf(input)}`.trim());
  const took = formatDuration(Math.max(turn.end, turn.calls.at(-1)?.end ?? 0) - turn.start);
  return summary(
    html`${mark(wentWell(turn))} Turn ${turn.number}`,
    calls.join(" · ") || (turn.reply?.text ?? ""),
    turn.reply && `${took} · ${formatCost(spendOf([turn]).cost_usd)}`,
  );
}

function turnBody({ reply, retries, calls }: Turn, id: string): Content {
  const isUsual = reply?.stop_reason === "tool_use" || reply?.stop_reason === "end_turn";
  return [
    retries.map(({ message }) => html`<p class="warn">Tried again: ${message}</p>`),
    !reply && html`<p class="bad">The log holds no reply to this model call.</p>`,
    prose(reply?.text),
    reply && !isUsual && html`<p class="warn">The reply ended with ${reply.stop_reason}.</p>`,
    calls.map((call, index) => callOf(call, `${id}-${index}`)),
  ];
}

function callOf(call: Call, id: string): Markup {
  const { name, input, denial, result } = call;
  const subject = oneLine(subjectOf(input), 200);
  const took = result && !denial && formatDuration(call.end - call.start);
  const outcome = denial
    ? denialOf(denial)
    : result
      ? [result.is_error && html`<p class="bad">Failed:</p>`, block(result.content)]
      : html`<p class="bad">The log holds no result of this call.</p>`;
  return html`<div class="call${result?.is_error !== false && " failed"}"><b>${name}</b> <code>${subject}</code> <small>${took}</small>
${inputOf(call, subject)}${[...stepsOf(call.steps, id)]}${outcome}</div>`;
}

/** What the call's heading does not show already. */
function inputOf(call: Call, heading: string): Content {
  const edit = editOf(call);
  const { old_string, new_string, content, ...rest } = call.input;
  const fields = Object.entries(edit ? rest : call.input)
    .filter(([, value]) => value !== heading)
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return [block(fields.join("\n")), edit];
}

function editOf({ name, input }: Call): Markup | false {
  const { old_string, new_string, content } = input;
  const [before, after] = name === "Write" ? ["", content] : [old_string, new_string];
  return (
    typeof before === "string" && typeof after === "string" && diff(signedLines(before, after))
  );
}

export function denialOf({ reason, suggestion }: Pick<Denial, "reason" | "suggestion">): Markup {
  return html`<p><b class="bad">Denied:</b> ${inline(reason)}</p>
${suggestion && html`<small>This rule would allow it:</small>${block(suggestion)}`}`;
}

export function mark(ok: boolean): Markup {
  return ok ? html`<b class="good">✓</b>` : html`<b class="bad">✗</b>`;
}
