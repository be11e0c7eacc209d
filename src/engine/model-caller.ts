import type { Ending } from "../protocol/ending.js";
import { ModelError, type ModelFault, type ModelRequest } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import { formatDuration } from "../util/duration.js";
import { endingOfAbort, sleep } from "./abort.js";
import { type Billed, Meter } from "./budget/meter.js";
import type { Settings } from "./options.js";

export interface FailedCall {
  ending: Ending;
  /** The change after which the call may work. */
  recoverBy?: "compacting" | "dropping_thinking" | "dropping_images" | "another_model" | undefined;
  imagePaths?: ModelFault["imagePaths"];
}

export type CallResult = Billed | FailedCall;

type OnText = (text: string) => void;

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 16_000;
const LEAST_REPLY_TOKENS = 4000;

/** The one way to the model. Caps, retries, billing and recording hold for all that passes here. */
export class ModelCaller {
  readonly meter: Meter;
  /** The longest reply that the service has been found to allow. */
  #replyLimit = Infinity;

  constructor(private readonly settings: Settings) {
    this.meter = new Meter(settings);
  }

  async call(request: ModelRequest, given: StepContext, onText?: OnText): Promise<CallResult> {
    const { clock, maxRetries, deadline, timeShare, contextWindow } = this.settings;
    const signal = timeShare ? AbortSignal.any([given.signal, timeShare.signal]) : given.signal;
    const step = { ...given, signal };
    // The model's own window is the service's to hold. One that the user gave may be all that does.
    const tokens = contextWindow && (await this.meter.sizePast(contextWindow, request, signal));
    if (tokens) {
      const message = `The prompt takes about ${tokens} tokens, and the context window is ${contextWindow}. Shorten the task or the attachments, or raise --context-window.`;
      return { ending: { reason: "context", message }, recoverBy: "compacting" };
    }
    for (let attempt = 1; ; attempt++) {
      const outcome = await this.#attempt(request, step, onText);
      if (!(outcome instanceof ModelError)) return outcome;
      if (signal.aborted) return { ending: endingOfAbort(signal) };
      const { fault, message } = outcome;
      if (!fault.retryable) return failure(fault, message);
      if (attempt > maxRetries) return failure(fault, `${message} (attempts: ${attempt})`);

      const delay = Math.round(fault.retryAfterMs ?? backoff(attempt));
      if (clock.now() + delay >= (deadline?.at ?? clock.now() + 3_600_000)) {
        const why = `a wait of ${formatDuration(delay)} would pass the time limit`;
        return failure(fault, `${message} (not tried again: ${why})`);
      }
      step.emit({ type: "retry", attempt, delay_ms: delay, message });
      await sleep(delay, clock, signal);
    }
  }

  /** A small model refuses a request whose longest reply it could not write or hold. */
  async #attempt(request: ModelRequest, step: StepContext, onText?: OnText) {
    const { maxOutputTokens } = this.settings.model.info(request.model);
    for (;;) {
      const maxTokens = Math.min(request.maxTokens, maxOutputTokens, this.#replyLimit);
      const outcome = await this.meter.attempt({ ...request, maxTokens }, step, onText);
      if (!(outcome instanceof ModelError) || outcome.fault.remedy !== "shorter_reply")
        return outcome;
      // At the shortest reply, the prompt must shrink instead. After that, a long reply fits again.
      this.#replyLimit = maxTokens > LEAST_REPLY_TOKENS ? Math.floor(maxTokens / 2) : Infinity;
      if (this.#replyLimit === Infinity) return outcome;
    }
  }
}

/** The jitter keeps the jobs of one matrix from all coming back at once. */
function backoff(attempt: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), LONGEST_DELAY_MS) * (1 - Math.random() / 4);
}

function failure(fault: ModelFault, message: string): FailedCall {
  const { kind, retryable, httpStatus, requestId, remedy, imagePaths } = fault;
  const details = { message, retryable, httpStatus, requestId };
  if (kind === "overflow")
    return { ending: { reason: "context", ...details }, recoverBy: "compacting" };
  if (kind === "thinking_rejected")
    return { ending: { reason: "bad_request", ...details }, recoverBy: "dropping_thinking" };
  const ending = { reason: kind, ...details };
  // The clouds and LiteLLM report a model that has no capacity left as a rate limit.
  if (kind === "overloaded" || kind === "rate_limit") return { ending, recoverBy: "another_model" };
  return { ending, recoverBy: remedy === "shorter_reply" ? undefined : remedy, imagePaths };
}
