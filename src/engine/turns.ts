import type { Ending } from "../protocol/ending.js";
import { callsOf, textOf } from "../protocol/messages.js";
import type { ModelReply } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import type { Billed } from "./budget/meter.js";
import type { Conversation } from "./conversation.js";
import { compact } from "./history/compaction.js";
import { lastRequest } from "./last-call.js";
import type { CallResult } from "./model-caller.js";
import { actionFor } from "./stop-reasons.js";
import { declineBatch, runBatch } from "./tools/batch.js";
import { StuckWatch } from "./tools/stuck.js";

export interface TurnResult {
  ending?: Ending | undefined;
  /** To tell the model before its next turn. */
  notice?: string | undefined;
  /** The model would stop here. */
  finished?: boolean;
}

const MAX_OVERFLOWS = 3;
const MAX_SETBACKS = 4;

/** The turns of one task. A turn is one model call and what its reply calls for. */
export class Turns {
  count = 0;
  /** The words with which the model last finished. */
  answer: string | null = null;
  readonly #stuck = new StuckWatch();
  /** Replies in a row that could not be acted on. */
  #setbacks = 0;
  /** The start of an answer that the output limit cut. */
  #begun = "";
  #needsMoreRoom = false;
  #started = 0;

  constructor(
    private readonly conversation: Conversation,
    private readonly step: StepContext,
  ) {}

  async next(): Promise<TurnResult> {
    this.#start();
    const { model, result } = await this.#ask();
    if ("ending" in result) return { ending: result.ending };
    this.#announce(model, result);
    return this.#actOn(result.reply, model);
  }

  /** A last turn for a run that a cap has ended: what the model says of its work, if it can. */
  async close(): Promise<string | null> {
    const hasTurn = this.count > 0 && this.count < this.conversation.settings.maxRounds;
    const request = hasTurn && lastRequest(this.conversation);
    if (!request) return null;
    this.#start();
    const result = await this.conversation.caller.call(request, this.step, this.#onText);
    if ("ending" in result) return null;
    this.#announce(request.model, result);
    return textOf(result.reply.content).trim() || null;
  }

  /** Emits `turn_start` once a turn: the last call reuses the turn whose call did not fit a cap. */
  #start(): void {
    if (this.#started === this.count + 1) return;
    this.#started = this.count + 1;
    this.step.emit({ type: "turn_start", turn: this.#started });
  }

  readonly #onText = (text: string): void => this.step.emit({ type: "text_delta", text });

  #announce(model: string, { reply, costUsd }: Billed): void {
    this.step.emit({
      type: "assistant",
      turn: ++this.count,
      model,
      text: textOf(reply.content),
      stop_reason: reply.stopReason,
      usage: reply.usage,
      cost_usd: costUsd,
    });
  }

  /** Calls the model, and fixes a history that the API rejects. */
  async #ask(): Promise<{ model: string; result: CallResult }> {
    const conversation = this.conversation;
    let overflows = 0;
    for (;;) {
      const request = conversation.request();
      if (this.#needsMoreRoom) request.maxTokens = Infinity;
      const sentAt = conversation.settings.clock.now();
      const result = await conversation.caller.call(request, this.step, this.#onText);
      const { model } = request;
      if ("reply" in result) {
        conversation.cache.note(request, sentAt, result.reply.usage);
        return { model, result };
      }
      if (conversation.recover(model, result, this.step)) continue;
      if (result.recoverBy !== "compacting" || ++overflows > MAX_OVERFLOWS)
        return { model, result };
      const ending = await compact(conversation, { trigger: "overflow" }, this.step);
      if (ending) return { model, result: ending.reason === "context" ? result : { ending } };
    }
  }

  async #actOn(reply: ModelReply, model: string): Promise<TurnResult> {
    const conversation = this.conversation;
    const action = actionFor(reply);
    const calls = callsOf(reply.content);
    const text = this.#begun + textOf(reply.content);
    this.#begun = "";
    if (action.do === "end") {
      const { ending } = action;
      const recoverBy = ending.reason === "refusal" ? "another_model" : undefined;
      return conversation.recover(model, { ending, recoverBy }, this.step) ? {} : { ending };
    }

    if (action.do === "finish" || action.do === "run_tools") {
      this.#setbacks = 0;
      this.answer = action.do === "finish" ? text : null;
      conversation.history.addReply(reply.content);
      if (action.do === "finish") return { finished: true };
      const batch = runBatch(calls, conversation, this.step, reply);
      const records = await conversation.cache.during("tools", batch, this.step);
      const ending = records.find(({ outcome }) => outcome.ending)?.outcome.ending;
      if (ending) return { ending };
      if (records.some(({ outcome }) => outcome.final)) return { finished: true };
      return this.#stuck.review(records);
    }

    if (++this.#setbacks > MAX_SETBACKS) return { ending: action.ending };
    if (action.do === "compact") {
      return { ending: await compact(conversation, { trigger: "overflow" }, this.step) };
    }
    if (reply.stopReason === "max_tokens") this.#needsMoreRoom = true;
    if (action.keep && conversation.history.addReply(reply.content)) {
      declineBatch(calls, conversation, this.step);
      if (calls.length === 0 && !reply.cutCalls) this.#begun = text;
    }
    return { notice: action.notice };
  }
}
