import {
  addUsage,
  type Charge,
  noUsage,
  type Price,
  promptTokensOf,
  type Rates,
  roundCost,
  totalCost,
  type Usage,
} from "../../protocol/model.js";
import { Allowance } from "./allowance.js";

export interface ModelSpend {
  usage: Usage;
  /** Null where the price is unknown. */
  costUsd: number | null;
}

/** Reserved until a model's first reply tells whether the organisation pays for US-only inference. */
const UNSEEN_PREMIUM = 1.1;

/** What a model with no price counts at: the highest of each rate in the table of models. */
export const HIGHEST_PRICE: Price = {
  input: 15,
  output: 75,
  cacheRead: 1.5,
  cacheWrite: 18.75,
  cacheWrite1h: 30,
};

/** Counts USD by model, against a hard cap if it is given one. */
export class CostTracker extends Allowance {
  /** Whether a model with no price may be chosen, although it could cost more than it counts. */
  readonly allowsUnpriced: boolean;
  readonly #byModel = new Map<string, ModelSpend>();
  readonly #premiums = new Map<string, number>();

  constructor(limitUsd: number | null = null, { allowUnpriced = false } = {}) {
    super(limitUsd);
    this.allowsUnpriced = allowUnpriced || limitUsd === null;
  }

  get byModel(): ReadonlyMap<string, ModelSpend> {
    return this.#byModel;
  }

  /** Null once a model with no price was called: a part of the sum is not the sum. */
  get totalUsd(): number | null {
    const unpriced = [...this.#byModel.values()].some((spend) => spend.costUsd === null);
    return unpriced ? null : roundCost(this.spent);
  }

  /** Bills one call, and returns its cost. */
  record(model: string, charge: Charge, price: Price | null): number | null {
    const counted = costOf(charge, price ?? HIGHEST_PRICE);
    const cost = price && counted;
    const before = this.#byModel.get(model) ?? { usage: noUsage(), costUsd: 0 };
    this.#byModel.set(model, {
      usage: addUsage(before.usage, charge.usage),
      costUsd: totalCost([before.costUsd, cost]),
    });
    this.#premiums.set(model, Math.max(charge.priceFactor ?? 1, this.#premiums.get(model) ?? 0));
    this.spend(counted);
    return cost;
  }

  /** The most that a prompt of this size, and each token of its reply, can cost. */
  worstCase(
    model: string,
    promptTokens: number,
    price: Price | null,
    cacheTtl = "5m",
  ): { prompt: number; perToken: number } {
    const rates = ratesFor(promptTokens, price ?? HIGHEST_PRICE);
    const write = cacheTtl === "1h" ? rates.cacheWrite1h : rates.cacheWrite;
    const scale = (this.#premiums.get(model) ?? UNSEEN_PREMIUM) / 1e6;
    return {
      prompt: promptTokens * Math.max(rates.input, write, rates.cacheRead) * scale,
      perToken: rates.output * scale,
    };
  }
}

function costOf({ usage, cacheWrite1hTokens = 0, priceFactor = 1 }: Charge, price: Price): number {
  const rates = ratesFor(promptTokensOf(usage), price);
  const microUsd =
    usage.input_tokens * rates.input +
    usage.output_tokens * rates.output +
    usage.cache_read_tokens * rates.cacheRead +
    (usage.cache_write_tokens - cacheWrite1hTokens) * rates.cacheWrite +
    cacheWrite1hTokens * rates.cacheWrite1h;
  return roundCost((microUsd * priceFactor) / 1e6);
}

function ratesFor(promptTokens: number, price: Price): Rates {
  return price.above && promptTokens > price.above.promptTokens ? price.above.rates : price;
}
