import type { Ending } from "../../protocol/ending.js";
import type { Message } from "../../protocol/messages.js";
import {
  type Charge,
  ModelError,
  type ModelReply,
  type ModelRequest,
  promptTokensOf,
} from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import { formatCost } from "../../util/text.js";
import { endingOfAbort, unlessAbandoned } from "../abort.js";
import type { Settings } from "../options.js";
import { PromptSizer } from "./prompt-size.js";
import { type Claim, claimsOf, reserve } from "./reservation.js";

export interface Billed {
  reply: ModelReply;
  costUsd: number | null;
}

/** In tokens. `known` is the part that an earlier call was billed for. */
export interface PromptSize {
  known: number;
  likely: number;
  atMost: number;
}

/** Below this many new bytes, asking the service for a count would free too little of a cap. */
const WORTH_COUNTING = 16_000;

/** A count is an estimate, and a gateway may make it with the tokenizer of another model. */
const COUNT_MARGIN = 1.5;

/** Makes one attempt at a call: its worst case is held against the caps, and then it is billed. */
export class Meter {
  readonly sizer = new PromptSizer();
  #counted: { last: Message | undefined; model: string; tokens: number | undefined } | undefined;
  #hasEstimated = false;

  constructor(private readonly settings: Settings) {}

  async attempt(
    request: ModelRequest,
    step: StepContext,
    onText: (text: string) => void = () => {},
  ): Promise<Billed | { ending: Ending } | ModelError> {
    const { model, record, parentId, timeShare } = this.settings;
    const { signal } = step;
    const { atMost } = await this.measure(request, signal);
    const held = await reserve(request, atMost, this.settings);
    if ("reason" in held) return { ending: signal.aborted ? endingOfAbort(signal) : held };
    try {
      if (signal.aborted) return { ending: endingOfAbort(signal) };
      const sent = { ...request, parentId, maxTokens: held.maxTokens };
      const given = await model.call(sent, { signal, onText });
      const reply = this.#withPrompt(given, request, atMost);
      const costUsd = this.#bill(request, reply);
      if (reply.estimated) this.#warnOfEstimate(step);
      const { purpose } = request;
      if (purpose === "refresh") return { reply, costUsd };
      this.sizer.learn(request, reply);
      if (purpose !== "side") record({ type: "reply", purpose, parent_id: parentId, reply });
      return { reply, costUsd };
    } catch (error) {
      if (!(error instanceof ModelError)) {
        if (signal.aborted) return { ending: endingOfAbort(signal) };
        throw error;
      }
      const { partial, mayCostMore, wroteAtMost = Infinity } = error.fault;
      if (partial) this.#bill(request, this.#withPrompt(partial, request, atMost));
      // The run goes on after these calls are given up, and the service may still bill them.
      const isGivenUp =
        signal.aborted && (request.purpose === "refresh" || timeShare?.signal.aborted);
      if (mayCostMore || isGivenUp)
        chargeUnseen(held.claims, Math.min(held.maxTokens, wroteAtMost), partial, step);
      return error;
    } finally {
      held.release();
    }
  }

  /** The prompt's tokens. If a token for each new byte would pinch a cap, the service counts them. */
  async measure(request: ModelRequest, signal: AbortSignal): Promise<PromptSize> {
    const { sizer } = this;
    const size = {
      known: sizer.known(request),
      likely: sizer.likely(request),
      atMost: sizer.atMost(request),
    };
    const pinches = ({ cap, prompt }: Claim): boolean => prompt > cap.left / 4;
    const isWorthIt =
      !request.isLast &&
      size.atMost - size.known > WORTH_COUNTING &&
      claimsOf(request, size.atMost, this.settings).some(pinches);
    const counted = isWorthIt ? await this.#count(request, signal) : undefined;
    // A count below what is known of the prompt is no count of this prompt.
    if (counted === undefined || counted < size.known) return size;
    const atMost = Math.ceil(size.known + (counted - size.known) * COUNT_MARGIN);
    return { known: size.known, likely: counted, atMost: Math.min(size.atMost, atMost) };
  }

  /** The prompt's tokens, if it is known to have more than `limit`. */
  async sizePast(limit: number, request: ModelRequest, signal: AbortSignal) {
    const { sizer } = this;
    if (sizer.atMost(request) <= limit) return undefined;
    const counted = await this.#count(request, signal);
    const tokens = counted ?? Math.max(sizer.known(request), sizer.atLeast(request));
    return tokens > limit ? tokens : undefined;
  }

  async #count(request: ModelRequest, signal: AbortSignal): Promise<number | undefined> {
    const { model, clock } = this.settings;
    const last = request.messages.at(-1);
    if (this.#counted?.last !== last || this.#counted?.model !== request.model) {
      const tokens = await unlessAbandoned(model.countTokens?.(request, signal), { signal, clock });
      this.#counted = { last, model: request.model, tokens };
    }
    return this.#counted.tokens;
  }

  /** Fills in an estimate where the service gave no count of the prompt, never above `atMost`. */
  #withPrompt<T extends Charge>(charge: T, request: ModelRequest, atMost: number): T {
    if (!charge.estimated || promptTokensOf(charge.usage) > 0) return charge;
    const input_tokens = Math.min(this.sizer.toBill(request), atMost);
    return { ...charge, usage: { ...charge.usage, input_tokens } };
  }

  #bill(request: ModelRequest, charge: Charge): number | null {
    const { model, cost, budget } = this.settings;
    budget.record(charge.usage);
    return cost.record(request.model, charge, model.info(request.model).price);
  }

  #warnOfEstimate({ emit }: StepContext): void {
    if (this.#hasEstimated) return;
    this.#hasEstimated = true;
    const message =
      "The model service gave no token counts, or far too low ones. Usage, cost and the caps rest on an estimate of one token for three bytes.";
    emit({ type: "warning", code: "usage_estimated", message });
  }
}

/** Counts against the caps all that a broken call may have taken and was not billed for. */
function chargeUnseen(
  claims: readonly Claim[],
  maxTokens: number,
  billed: Charge | undefined,
  { emit }: StepContext,
): void {
  const unseenTokens = Math.max(0, maxTokens - (billed?.usage.output_tokens ?? 0));
  const [usd, tokens] = claims.map(({ cap, prompt, perToken }) => {
    const amount = (billed ? 0 : prompt) + unseenTokens * perToken;
    cap.doubt(amount);
    return amount;
  });
  const message = `A model call broke off, and may be billed for up to ${tokens} tokens${usd ? ` (${formatCost(usd)})` : ""} more than it showed. They count against the caps, but are not in the result's usage and cost.`;
  emit({ type: "warning", code: "usage_unknown", message });
}
