import type { Ending } from "../../protocol/ending.js";
import { type Message, textOf } from "../../protocol/messages.js";
import type { ModelReply } from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import type { Billed } from "../budget/meter.js";
import { tokensOf } from "../budget/prompt-size.js";
import type { Conversation } from "../conversation.js";
import type { FailedCall } from "../model-caller.js";
import { windowOf } from "../options.js";
import { actionFor } from "../stop-reasons.js";
import { withLastText, withoutThinking } from "./history.js";
import { shortened } from "./trim.js";

const MAX_SUMMARY_TOKENS = 8000;
const MAX_ATTEMPTS = 5;

const REQUEST =
  "Your context is about to be replaced by a summary that you write now. Call no tool. Give what you need to carry on: what is done, the files changed, what you learned (exact names, errors and figures, also from attachments), what failed, and what is left. The user's instructions are kept word for word.";
const AGAIN = "Your last try gave no summary. No tool will run: answer in plain text.";

interface Order {
  focus: string | undefined;
  /** How many messages must be summarised. Those after them stay in the history. */
  needed: number;
  /** Every call that is billed is added. */
  calls: Billed[];
}

/** `isCut`: it is of a shortened history. `missing` tells why the model gave no whole summary. */
type Summary = { text: string; isCut: boolean } | { missing: Ending } | { ending: Ending };

export async function summarise(
  conversation: Conversation,
  order: Order,
  step: StepContext,
): Promise<Summary> {
  const { settings } = conversation;
  const { focus, needed, calls } = order;
  let ask = settings.mask(focus ? `${REQUEST} Above all: ${focus}` : REQUEST);
  // The prompt is left as it is, so that all but the last block is read from the cache.
  const whole = conversation.request("compaction");
  let messages: readonly Message[] = whole.messages;
  let isCut = false;
  for (let attempt = 1; ; attempt++) {
    const request = { ...whole, messages: withLastText(messages, ask) };
    const result = await conversation.askForText(request, MAX_SUMMARY_TOKENS, step, calls);
    if ("reply" in result && actionFor(result.reply).do === "finish") {
      return { text: textOf(result.reply.content).trim(), isCut };
    }
    const failure = "reply" in result ? failureOf(result.reply) : result;
    if (conversation.recover(request.model, failure, step)) {
      return summarise(conversation, order, step);
    }
    const missing = failure.ending;
    if (failure.recoverBy !== "compacting") {
      if ("ending" in result) return result;
      // A reply that was cut has had its second try, with more room.
      const isFinal = ["max_tokens", "refusal"].includes(result.reply.stopReason);
      if (isFinal || ask.endsWith(AGAIN)) return { missing };
      ask += ` ${AGAIN}`;
    } else if (messages.length > needed) {
      // What came before the last turn has fitted once.
      messages = messages.slice(0, needed);
    } else {
      const size = tokensOf(messages);
      messages = shortened(withoutThinking(messages), Math.min(size, windowOf(settings)) / 2);
      if (attempt >= MAX_ATTEMPTS || tokensOf(messages) === size) return { missing };
      isCut = true;
    }
  }
}

function failureOf({ stopReason }: ModelReply): FailedCall {
  const message = `The model gave no whole summary (stop reason: ${stopReason}).`;
  if (stopReason === "refusal") {
    return { ending: { reason: "refusal", message }, recoverBy: "another_model" };
  }
  if (stopReason === "model_context_window_exceeded") {
    return { ending: { reason: "context", message }, recoverBy: "compacting" };
  }
  return { ending: { reason: "bad_response", message } };
}
