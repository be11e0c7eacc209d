import type { Emit } from "../../protocol/events.js";
import type { Settings } from "../options.js";

const NEARLY = 0.8;

/** Warns of each limit that is nearly used up. The model is told of the first alone. */
export class LimitWatch {
  readonly #warned = new Set<string>();

  /** What the model should be told, if anything. */
  review(turns: number, settings: Settings, emit: Emit): string | undefined {
    const { maxRounds, cost, budget, deadline, clock } = settings;
    const shares = {
      turn: turns / maxRounds,
      cost: cost.spent / (cost.limit ?? Infinity),
      token: budget.spent / (budget.limit ?? Infinity),
      time: deadline ? (clock.now() - deadline.from) / (deadline.at - deadline.from) : 0,
    };
    let notice: string | undefined;
    for (const [limit, share] of Object.entries(shares)) {
      if (!(share >= NEARLY) || this.#warned.has(limit)) continue;
      const message = `${Math.floor(share * 100)}% of the ${limit} limit is used.`;
      emit({ type: "warning", code: "limit_near", message });
      if (this.#warned.size === 0) {
        notice = `${message} Wrap up now: leave the work in a sound state, and say what is done and what is not.`;
      }
      this.#warned.add(limit);
    }
    return notice;
  }
}
