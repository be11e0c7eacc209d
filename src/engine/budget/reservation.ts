import type { Ending } from "../../protocol/ending.js";
import type { Price } from "../../protocol/model.js";
import { formatCost } from "../../util/text.js";
import type { CostTracker } from "./cost-tracker.js";
import type { TokenBudget } from "./token-budget.js";

/** A reply that must be shorter than this is not worth its prompt. */
const USEFUL_OUTPUT_TOKENS = 512;

interface ReservationRequest {
  model: string;
  price: Price | null;
  promptTokens: number;
  maxTokens: number;
}

interface Reservation {
  maxTokens: number;
  release(): void;
}

/** Holds the worst case of one call against both caps, with `maxTokens` lowered to fit. */
export async function reserve(
  wanted: ReservationRequest,
  cost: CostTracker,
  budget: TokenBudget,
): Promise<Reservation | Ending> {
  const { model, price, promptTokens } = wanted;
  if (!price && !cost.allowsUnpriced) return { reason: "usage", message: unpricedMessage(model) };
  const worst = price ? cost.worstCase(model, promptTokens, price) : { prompt: 0, perToken: 0 };
  const byCost = worst.perToken > 0 ? (cost.free - worst.prompt) / worst.perToken : Infinity;
  const affordable = worst.prompt > Math.max(cost.free, 0) ? 0 : byCost;
  const maxTokens = Math.floor(Math.min(wanted.maxTokens, affordable, budget.free - promptTokens));

  // Calls under way give back most of what they hold, so waiting beats a shorter reply.
  const release = maxTokens < wanted.maxTokens && (cost.nextRelease() ?? budget.nextRelease());
  if (release) return release.then(() => reserve(wanted, cost, budget));

  const floor = Math.min(USEFUL_OUTPUT_TOKENS, wanted.maxTokens);
  if (affordable < floor) return overCost(cost, worst.prompt + floor * worst.perToken);
  if (maxTokens < floor) return overTokens(budget, promptTokens + floor);
  const holds = [
    cost.hold(worst.prompt + maxTokens * worst.perToken),
    budget.hold(promptTokens + maxTokens),
  ];
  return {
    maxTokens,
    release() {
      for (const giveBack of holds) giveBack();
    },
  };
}

export function unpricedMessage(model: string): string {
  return `The price of ${model} is unknown, so the cost cap cannot hold. Give it under \`prices\` in the policy, or use --max-cost none with --max-total-tokens.`;
}

function overCost(cost: CostTracker, needed: number): Ending {
  return {
    reason: "max_cost",
    message: `${formatCost(cost.spent)} of the ${formatCost(cost.limit)} cap is spent, and the next model call could take ${formatCost(needed)}. Raise --max-cost.`,
  };
}

function overTokens(budget: TokenBudget, needed: number): Ending {
  return {
    reason: "max_total_tokens",
    message: `${budget.spent} of ${budget.limit} tokens are spent, and the next model call could take ${needed}. Raise --max-total-tokens.`,
  };
}
