import { noUsage, promptTokensOf, type Usage } from "../../protocol/model.js";
import { Allowance } from "./allowance.js";

/** Counts input, cache and output tokens together, against a hard cap if it is given one. */
export class TokenBudget extends Allowance {
  #usage = noUsage();

  constructor(limit: number | null = null) {
    super(limit);
  }

  get usage(): Usage {
    return this.#usage;
  }

  record(usage: Usage): void {
    this.#usage = addUsage(this.#usage, usage);
    this.spend(promptTokensOf(usage) + usage.output_tokens);
  }
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
  };
}
