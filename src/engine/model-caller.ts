import type { Ending } from "../protocol/ending.js";
import {
  ModelError,
  type ModelFault,
  type ModelReply,
  type ModelRequest,
} from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import { formatDuration } from "../util/duration.js";
import { endingOfAbort, sleep } from "./abort.js";
import { PromptSizer } from "./budget/prompt-size.js";
import { reserve } from "./budget/reservation.js";
import type { Settings } from "./options.js";

export type CallResult =
  | { reply: ModelReply; costUsd: number | null }
  /** `recoverBy` names the change of the history after which the call may work. */
  | { ending: Ending; recoverBy?: "compacting" | "dropping_thinking" };

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 16_000;

/** The one way to the model. Caps, retries, billing and recording hold for all that passes here. */
export class ModelCaller {
  readonly sizer = new PromptSizer();
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  async call(
    request: ModelRequest,
    step: StepContext,
    onText: (text: string) => void = () => {},
  ): Promise<CallResult> {
    const { clock, maxRetries, deadline } = this.#settings;
    for (let attempt = 1; ; attempt++) {
      const outcome = await this.#attempt(request, step.signal, onText);
      if (!(outcome instanceof ModelError)) return outcome;
      if (step.signal.aborted) return { ending: endingOfAbort(step.signal) };
      const { fault, message } = outcome;
      if (!fault.retryable) return failure(fault, message);
      if (attempt > maxRetries) return failure(fault, `${message} (attempts: ${attempt})`);

      const delay = Math.round(fault.retryAfterMs ?? backoff(attempt));
      if (clock.now() + delay >= (deadline?.at ?? clock.now() + 3_600_000)) {
        const why = `a wait of ${formatDuration(delay)} would pass the time limit`;
        return failure(fault, `${message} (not tried again: ${why})`);
      }
      step.emit({ type: "retry", attempt, delay_ms: delay, message });
      await sleep(delay, clock, step.signal);
    }
  }

  async #attempt(
    request: ModelRequest,
    signal: AbortSignal,
    onText: (text: string) => void,
  ): Promise<CallResult | ModelError> {
    const { model, cost, budget, record, parentId } = this.#settings;
    const { price, maxOutputTokens } = model.info(request.model);
    const wanted = {
      model: request.model,
      price,
      promptTokens: this.sizer.atMost(request),
      maxTokens: Math.min(request.maxTokens, maxOutputTokens),
    };
    const held = await reserve(wanted, cost, budget);
    if ("reason" in held) return { ending: signal.aborted ? endingOfAbort(signal) : held };
    try {
      if (signal.aborted) return { ending: endingOfAbort(signal) };
      const sent = { ...request, parentId, maxTokens: held.maxTokens };
      const reply = await model.call(sent, { signal, onText });
      budget.record(reply.usage);
      const costUsd = cost.record(request.model, reply, price);
      this.sizer.learn(request, reply);
      const { purpose } = request;
      if (purpose !== "side") record({ type: "reply", purpose, parent_id: parentId, reply });
      return { reply, costUsd };
    } catch (error) {
      if (!(error instanceof ModelError)) {
        if (signal.aborted) return { ending: endingOfAbort(signal) };
        throw error;
      }
      const { partial } = error.fault;
      if (partial) {
        budget.record(partial.usage);
        cost.record(request.model, partial, price);
      }
      return error;
    } finally {
      held.release();
    }
  }
}

/** The jitter keeps the jobs of one matrix from all coming back at once. */
function backoff(attempt: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), LONGEST_DELAY_MS) * (1 - Math.random() / 4);
}

function failure(fault: ModelFault, message: string): CallResult {
  const { kind, retryable, httpStatus, requestId } = fault;
  const details = { message, retryable, httpStatus, requestId };
  if (kind === "overflow")
    return { ending: { reason: "context", ...details }, recoverBy: "compacting" };
  if (kind !== "thinking_rejected") return { ending: { reason: kind, ...details } };
  return { ending: { reason: "bad_request", ...details }, recoverBy: "dropping_thinking" };
}
