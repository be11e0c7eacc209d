import type { Ending } from "../protocol/ending.js";
import { type Message, textOf } from "../protocol/messages.js";
import type { StepContext } from "../protocol/tool.js";
import type { Conversation } from "./conversation.js";
import { withLastText, withoutThinking } from "./history/history.js";

const MAX_ANSWER_TOKENS = 4000;

/** Answers from a snapshot of the history, which stays as it is. No tool runs. */
export async function askAside(
  conversation: Conversation,
  question: string,
  step: StepContext,
): Promise<string | Ending> {
  const { history, settings } = conversation;
  const text = `A side question. Answer it briefly from what you know so far, and call no tool: ${settings.mask(question)}`;
  const current = conversation.currentPrefix();
  const bound = history.boundTo(current);
  // While tools run, their reply is left out: the API refuses a call without its result.
  const lastReply = history.messages.findLastIndex((message) => message.role === "assistant");
  const snapshot = history.messages.slice(
    0,
    history.unanswered().length > 0 ? lastReply : undefined,
  );
  const ask = (messages: readonly Message[]) => {
    const request = conversation.requestOf("side", bound ?? current, withLastText(messages, text));
    return conversation.askForText(request, MAX_ANSWER_TOKENS, step);
  };

  let result = await ask(bound ? snapshot : withoutThinking(snapshot));
  if ("ending" in result && result.recoverBy === "dropping_thinking") {
    result = await ask(withoutThinking(snapshot));
  }
  if ("ending" in result) return result.ending;
  const answer = textOf(result.reply.content).trim();
  const message = `The model gave no answer (stop reason: ${result.reply.stopReason}).`;
  return answer || { reason: "bad_response", message };
}
