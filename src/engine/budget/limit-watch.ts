import type { ModelRequest } from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import type { Settings } from "../options.js";
import type { Meter, PromptSize } from "./meter.js";
import { type Claim, claimsOf } from "./reservation.js";

export const NEARLY = 0.8;
const ANSWER_TOKENS = 1500;
/** The model is told when no more than this many turns fit, at the pace of the latest ones. */
const TURNS_AHEAD = 2;
const PACE_TURNS = 3;

const WRAP_UP =
  "Wrap up now: leave the work in a sound state, and say what is done and what is not.";
const REPORT_FAILURE =
  "If the task is not wholly done, call Report with outcome fail: an answer without it counts as a success.";

/** Warns of each limit that is nearly used up. The model is told of the first alone. */
export class LimitWatch {
  readonly #warned = new Set<string>();
  /** What each cap had to spare before the latest turns. */
  readonly #spare = { cost: [] as number[], token: [] as number[] };

  constructor(
    private readonly settings: Settings,
    private readonly meter: Meter,
  ) {}

  get hasWarned(): boolean {
    return this.#warned.size > 0;
  }

  /** What the model should be told before this request, if anything. */
  async review(turns: number, next: ModelRequest, step: StepContext): Promise<string | undefined> {
    const { maxRounds, cost, budget, deadline, timeShare, clock, registry } = this.settings;
    const shares = {
      turn: turns / maxRounds,
      cost: (cost.spent + cost.inDoubt) / (cost.limit || Infinity),
      token: (budget.spent + budget.inDoubt) / (budget.limit || Infinity),
      time: deadline
        ? (clock.now() - deadline.from) / ((timeShare ?? deadline).at - deadline.from)
        : 0,
    };
    const size = await this.meter.measure(next, step.signal);
    const tight = this.#tightCaps(next, size);
    let notice: string | undefined;
    for (const [limit, share] of Object.entries(shares)) {
      if (!(share >= NEARLY || tight.includes(limit)) || this.#warned.has(limit)) continue;
      const rest =
        share >= NEARLY
          ? ""
          : `, and with a prompt of about ${size.likely} tokens the rest may cover only one more reply`;
      const message = `${Math.floor(share * 100)}% of the ${limit} limit is used${rest}.`;
      step.emit({ type: "warning", code: "limit_near", message });
      if (!this.hasWarned) {
        notice = [message, WRAP_UP, ...(registry.get("Report") ? [REPORT_FAILURE] : [])].join(" ");
      }
      this.#warned.add(limit);
    }
    return notice;
  }

  /** A call must fit even if the cache misses, so a long prompt closes a cap well before 80%. */
  #tightCaps(request: ModelRequest, { known, likely, atMost }: PromptSize): string[] {
    const claims = (tokens: number): [Claim, Claim] => claimsOf(request, tokens, this.settings);
    const spareOf = ({ cap, kept, prompt, perToken }: Claim): number =>
      cap.left - kept - prompt - ANSWER_TOKENS * perToken;
    // Once this call is paid for, the next must hold its prompt again. Only new text costs much.
    const later = { cost: claims(2 * likely - known)[0], token: claims(2 * likely)[1] };
    const tight = claims(atMost).filter((claim) => {
      if (claim.cap.limit === null || claim.perToken === 0) return false;
      const spare = spareOf(later[claim.name]);
      const earlier = this.#spare[claim.name];
      const pace = Math.max(0, (earlier[0] ?? spare) - spare) / (earlier.length || 1);
      this.#spare[claim.name] = [...earlier, spare].slice(-PACE_TURNS);
      return Math.min(spare, spareOf(claim)) < TURNS_AHEAD * pace;
    });
    return tight.map(({ name }) => name);
  }
}
