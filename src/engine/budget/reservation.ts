import type { Ending } from "../../protocol/ending.js";
import type { ModelRequest } from "../../protocol/model.js";
import { formatCost } from "../../util/text.js";
import type { Settings } from "../options.js";
import type { Allowance } from "./allowance.js";

/** A reply that must be shorter than this is not worth its prompt. */
const USEFUL_OUTPUT_TOKENS = 512;

/** The least that the call which closes a run needs. */
export const LAST_CALL = { promptTokens: 4000, outputTokens: 1000 };

/** A smaller cap needs all that it has for the work, and keeps nothing for the last call. */
const ROOMY = { usd: 0.25, tokens: 50_000 };

/** The most that one call can take of one cap. */
export interface Claim {
  name: "cost" | "token";
  cap: Allowance;
  prompt: number;
  /** For each token of the reply. */
  perToken: number;
  /** What the call must leave for the last one. */
  kept: number;
}

export type Caps = Pick<Settings, "model" | "cost" | "budget">;

export function claimsOf(request: ModelRequest, promptTokens: number, caps: Caps): [Claim, Claim] {
  const { cost, budget } = caps;
  const { price } = caps.model.info(request.model);
  const inUsd = (tokens: number, cacheTtl?: string): Pick<Claim, "prompt" | "perToken"> =>
    cost.worstCase(request.model, tokens, price, cacheTtl);
  const keeping = ({ limit }: Allowance, roomy: number, needed: number): number =>
    request.isLast || limit === null || limit < roomy ? 0 : Math.min(needed, limit / 2);
  const last = inUsd(LAST_CALL.promptTokens);
  return [
    {
      name: "cost",
      cap: cost,
      ...inUsd(promptTokens, request.cacheTtl),
      kept: keeping(cost, ROOMY.usd, last.prompt + last.perToken * LAST_CALL.outputTokens),
    },
    {
      name: "token",
      cap: budget,
      prompt: promptTokens,
      perToken: 1,
      kept: keeping(budget, ROOMY.tokens, LAST_CALL.promptTokens + LAST_CALL.outputTokens),
    },
  ];
}

/** The tokens of reply that the cap can pay for. */
export function roomOf({ cap, prompt, perToken, kept }: Claim): number {
  const spare = Math.max(cap.free - kept, 0) - prompt;
  if (spare < 0) return 0;
  return perToken > 0 ? Math.floor(spare / perToken) : Infinity;
}

interface Reservation {
  maxTokens: number;
  claims: readonly Claim[];
  release(): void;
}

/** Holds the worst case of one call against both caps, with `maxTokens` lowered to fit. */
export async function reserve(
  request: ModelRequest,
  promptTokens: number,
  caps: Caps,
): Promise<Reservation | Ending> {
  const { model, cost, budget } = caps;
  const { price, maxOutputTokens } = model.info(request.model);
  // A model that was called before lost its price to a reply that named another one.
  if (!price && !cost.allowsUnpriced && !cost.byModel.has(request.model)) {
    return { reason: "usage", message: unpricedMessage(request.model) };
  }
  const claims = claimsOf(request, promptTokens, caps);
  const wanted = Math.min(request.maxTokens, maxOutputTokens);
  const maxTokens = Math.min(wanted, ...claims.map(roomOf));

  // Calls under way give back most of what they hold, so waiting beats a shorter reply.
  const release = maxTokens < wanted && (cost.nextRelease() ?? budget.nextRelease());
  if (release) return release.then(() => reserve(request, promptTokens, caps));

  const floor = Math.min(USEFUL_OUTPUT_TOKENS, wanted);
  const unmet = claims.find((claim) => roomOf(claim) < floor);
  if (unmet) return overCap(unmet, floor, !price || cost.totalUsd === null);
  const holds = claims.map(({ cap, prompt, perToken }) => cap.hold(prompt + maxTokens * perToken));
  return {
    maxTokens,
    claims,
    release() {
      for (const giveBack of holds) giveBack();
    },
  };
}

/** Under a ceiling, only its own `prices` and `models` count. */
export type PriceSource = "policy" | "ceiling";

export function unpricedMessage(model: string, source: PriceSource = "policy"): string {
  const orUncapped = source === "policy" ? ", or use --max-cost none with --max-total-tokens" : "";
  return `The price of ${model} is unknown, so the cost cap cannot hold. ${priceAdvice(source)}${orUncapped}.`;
}

export function priceAdvice(source: PriceSource): string {
  return `In the ${source}, say under \`models\` which known model it stands for, or give its \`prices\``;
}

function overCap(claim: Claim, outputTokens: number, isUnpriced: boolean): Ending {
  const { name, cap, prompt, perToken, kept } = claim;
  const isCost = name === "cost";
  const shown = (amount: number | null): string => (isCost ? formatCost(amount) : String(amount));
  const used = isCost
    ? `${shown(cap.spent)} of the ${shown(cap.limit)} cap is spent`
    : `${cap.spent} of ${cap.limit} tokens are spent`;
  const doubt = cap.inDoubt > 0 ? `, broken calls may have taken ${shown(cap.inDoubt)} more` : "";
  const needed = shown(prompt + outputTokens * perToken + kept);
  const raiseCost = isUnpriced
    ? "A model with no price counts at the highest that we know. Give its `prices`, or raise --max-cost."
    : "Raise --max-cost.";
  return {
    reason: isCost ? "max_cost" : "max_total_tokens",
    message: `${used}${doubt}, and going on could take ${needed}. ${isCost ? raiseCost : "Raise --max-total-tokens."}`,
  };
}
