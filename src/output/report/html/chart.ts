import { promptTokensOf } from "../../../protocol/model.js";
import { formatCost, formatCount } from "../../../util/text.js";
import { type Content, html, type Markup } from "../markup.js";
import { type Step, spendOf, type Turn } from "../timeline.js";
import { wentWell } from "./steps.js";

/** Keeps the bars of a short run from being as wide as the page. */
const MIN_SLOTS = 6;

interface Bar {
  turn: Turn;
  anchor: string;
  cost: number | null;
  context: number;
}

/** Cost and context by turn. Each bar leads to its turn. */
export function chart(steps: readonly Step[], runId: string): Content {
  let counted = 0;
  const bars = steps.flatMap((turn, index): Bar[] => {
    if (turn.kind !== "turn" || !turn.reply) return [];
    // With the upkeep since the turn before, so that the bars add up.
    const cost = spendOf(steps.slice(counted, index + 1)).cost_usd;
    counted = index + 1;
    return [{ turn, anchor: `${runId}-${index}`, cost, context: promptTokensOf(turn.reply.usage) }];
  });
  if (bars.length === 0) return undefined;
  const inTokens = (count: number) => `${formatCount(count)} tokens`;
  const isPriced = bars.some(({ cost }) => cost !== null);
  return html`<h2>Cost and context by turn</h2>
<div class="charts">${isPriced && panel(bars, "Cost", ({ cost }) => cost, formatCost)}
${panel(bars, "Context", ({ context }) => context, inTokens)}</div>
<div class="axis"><span>Turns ${bars[0]?.turn.number} to ${bars.at(-1)?.turn.number}</span>
${bars.some(({ turn }) => !wentWell(turn)) && html`<span class="bad">■ a call failed or was denied</span>`}</div>`;
}

function panel(
  bars: readonly Bar[],
  title: string,
  measure: (bar: Bar) => number | null,
  format: (value: number) => string,
): Markup {
  const most = bars.reduce((max, bar) => Math.max(max, measure(bar) ?? 0), 0);
  // Gaps thinner than a pixel would only blur the bars.
  const width = bars.length > 200 ? 1 : 0.85;
  const shapes = bars.map((bar, x) => {
    const value = measure(bar);
    const height = Math.max(Math.round((100 * (value ?? 0)) / (most || 1)), 1);
    const label = `Turn ${bar.turn.number}: ${value === null ? "unknown" : format(value)}`;
    return html`<a href="#${bar.anchor}" tabindex="-1" class="${!wentWell(bar.turn) && "bad"}"><title>${label}</title><rect x="${x}" y="${100 - height}" width="${width}" height="${height}"/></a>`;
  });
  return html`<figure><figcaption><span>${title}</span><span>highest ${format(most)}</span></figcaption>
<svg role="img" aria-label="${title} by turn" viewBox="0 0 ${Math.max(bars.length, MIN_SLOTS)} 100" preserveAspectRatio="none" shape-rendering="crispEdges">${shapes}</svg></figure>`;
}
