import { formatCount } from "../../../util/text.js";
import type { ProofTable, Row } from "../../proof-table.js";
import { type Content, html, type Markup } from "../markup.js";
import { block, inline } from "./text.js";

const MARKS = { good: "✓", bad: "✗", warn: "!", plain: "·" };

export function evidence({ rows, notes, updates }: ProofTable): Content {
  return [
    html`<table class="evidence">${rows.map(rowOf)}</table>`,
    notes.map((note) => html`<p class="note">${inline(note)}</p>`),
    updates.length > 0 && html`<h2>Updated tests</h2>`,
    updates.map(
      ({ name, path, why, before, after }) =>
        html`<div class="call"><code>${name}</code> <small>in ${path}</small><p>${inline(why)}</p>
<div class="sides"><div><small>Before</small>${block(before)}</div><div><small>After</small>${block(after)}</div></div></div>`,
    ),
  ];
}

function rowOf({ tone, label, items, count }: Row): Markup {
  const more =
    count > items.length &&
    html`<li class="dim">and ${formatCount(count - items.length)} more</li>`;
  return html`<tr><th><b class="${tone}">${MARKS[tone]}</b>${label}</th>
<td><ul>${items.map((item) => html`<li><code>${item.slice(0, 500)}</code></li>`)}${more}</ul></td></tr>\n`;
}
