import type { Ending } from "../protocol/ending.js";
import { callsOf, textOf } from "../protocol/messages.js";
import type { ModelReply } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import { type Conversation, USUAL_MAX_TOKENS } from "./conversation.js";
import { compact } from "./history/compaction.js";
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
  readonly #conversation: Conversation;
  readonly #step: StepContext;
  readonly #stuck = new StuckWatch();
  /** Replies in a row that could not be acted on. */
  #setbacks = 0;
  /** The start of an answer that the output limit cut. */
  #begun = "";
  #maxTokens = USUAL_MAX_TOKENS;

  constructor(conversation: Conversation, step: StepContext) {
    this.#conversation = conversation;
    this.#step = step;
  }

  async next(): Promise<TurnResult> {
    const { emit } = this.#step;
    emit({ type: "turn_start", turn: this.count + 1 });
    const { model, result } = await this.#ask();
    if ("ending" in result) return { ending: result.ending };
    const { reply, costUsd } = result;
    emit({
      type: "assistant",
      turn: ++this.count,
      model,
      text: textOf(reply.content),
      stop_reason: reply.stopReason,
      usage: reply.usage,
      cost_usd: costUsd,
    });
    return this.#actOn(reply);
  }

  /** Calls the model, and fixes a history that the API rejects. */
  async #ask(): Promise<{ model: string; result: CallResult }> {
    const conversation = this.#conversation;
    const purpose = conversation.settings.parentId === undefined ? "main" : "agent";
    const onText = (text: string): void => this.#step.emit({ type: "text_delta", text });
    let overflows = 0;
    for (;;) {
      const request = { ...conversation.request(purpose), maxTokens: this.#maxTokens };
      const result = await conversation.caller.call(request, this.#step, onText);
      const { model } = request;
      if ("reply" in result) return { model, result };
      if (result.recoverBy === "dropping_thinking" && conversation.history.dropThinking()) continue;
      if (result.recoverBy !== "compacting" || ++overflows > MAX_OVERFLOWS)
        return { model, result };
      const ending = await compact(conversation, { trigger: "overflow" }, this.#step);
      if (ending) return { model, result: ending.reason === "context" ? result : { ending } };
    }
  }

  async #actOn(reply: ModelReply): Promise<TurnResult> {
    const conversation = this.#conversation;
    const action = actionFor(reply);
    const calls = callsOf(reply.content);
    const text = this.#begun + textOf(reply.content);
    this.#begun = "";
    if (action.do === "end") return { ending: action.ending };

    if (action.do === "finish" || action.do === "run_tools") {
      this.#setbacks = 0;
      this.answer = action.do === "finish" ? text : null;
      conversation.history.addReply(reply.content);
      if (action.do === "finish") return { finished: true };
      const records = await runBatch(calls, conversation, this.#step);
      const ending = records.find(({ outcome }) => outcome.ending)?.outcome.ending;
      if (ending) return { ending };
      if (records.some(({ outcome }) => outcome.final)) return { finished: true };
      return this.#stuck.review(records);
    }

    if (++this.#setbacks > MAX_SETBACKS) return { ending: action.ending };
    if (action.do === "compact") {
      return { ending: await compact(conversation, { trigger: "overflow" }, this.#step) };
    }
    if (reply.stopReason === "max_tokens") this.#maxTokens = Infinity;
    if (action.keep && conversation.history.addReply(reply.content)) {
      declineBatch(calls, conversation, this.#step);
      if (calls.length === 0 && !reply.cutCalls) this.#begun = text;
    }
    return { notice: action.notice };
  }
}
