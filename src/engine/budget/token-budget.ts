import { addUsage, noUsage, promptTokensOf, type Usage } from "../../protocol/model.js";
import { Allowance } from "./allowance.js";

/** Counts input, cache and output tokens together, against a hard cap if it is given one. */
export class TokenBudget extends Allowance {
  #usage = noUsage();

  get usage(): Usage {
    return this.#usage;
  }

  record(usage: Usage): void {
    this.#usage = addUsage(this.#usage, usage);
    this.spend(promptTokensOf(usage) + usage.output_tokens);
  }
}
