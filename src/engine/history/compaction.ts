import type { Ending } from "../../protocol/ending.js";
import type { CompactionTrigger } from "../../protocol/events.js";
import { type Message, textBlock, textOf } from "../../protocol/messages.js";
import { totalCost, totalUsage } from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import { unlessAbandoned } from "../abort.js";
import type { Billed } from "../budget/meter.js";
import { tokensOf } from "../budget/prompt-size.js";
import type { Conversation } from "../conversation.js";
import { windowOf } from "../options.js";
import { withLastText, withoutThinking } from "./history.js";
import { lastTurns, restarted, shortened } from "./trim.js";

const DUE_AT = 0.8;
/** Shares of the window: the latest turns that stay as they are, and the least that is worth a summary. */
const KEPT_SHARE = 0.2;
const MAX_SUMMARY_TOKENS = 8000;
const MAX_SUMMARY_ATTEMPTS = 4;

const SUMMARY_REQUEST =
  "Your context is about to be replaced by a summary that you write now. Call no tool. Give what you need to carry on: what is done, the files changed, what you learned (exact names, errors and figures, also from attachments), what failed, and what is left. The user's instructions are kept word for word.";

export async function compactIfDue(
  conversation: Conversation,
  step: StepContext,
): Promise<Ending | undefined> {
  const window = windowOf(conversation.settings);
  const size = conversation.size();
  if (size < window * DUE_AT || !conversation.history.hasReplies) return undefined;
  const unshrinkable = tokensOf([conversation.currentPrefix(), conversation.history.pinned]);
  if (unshrinkable > window) {
    const message = `The instructions alone take about ${unshrinkable} tokens, and the context window is ${window}. Shorten them, or raise --context-window.`;
    return { reason: "context", message };
  }
  if (size < window && size - unshrinkable < window * KEPT_SHARE) return undefined;
  return compact(conversation, { trigger: "auto" }, step);
}

/** Replaces the history by its instructions, a summary and the latest turns. */
export async function compact(
  conversation: Conversation,
  { trigger, focus }: { trigger: CompactionTrigger; focus?: string | undefined },
  step: StepContext,
): Promise<Ending | undefined> {
  const { history, settings } = conversation;
  if (!history.hasReplies) {
    return { reason: "context", message: "There is no work in the history to summarise." };
  }
  const patience = { signal: step.signal, clock: settings.clock };
  await unlessAbandoned(settings.beforeCompaction?.(trigger, focus, step), patience);

  const before = conversation.size();
  const calls: Billed[] = [];
  const summary = await summarise(conversation, focus, calls, step);
  if (typeof summary === "object") return summary;

  // After an overflow, the real window is known to be smaller than the prompt that it refused.
  const room = Math.min(windowOf(settings), before);
  const messages = withoutThinking(history.messages);
  const kept =
    summary === undefined
      ? shortened(messages, room * KEPT_SHARE * 2)
      : lastTurns(messages, trigger === "manual" ? 0 : room * KEPT_SHARE);
  const lead =
    summary === undefined
      ? "Earlier turns were dropped for lack of room. Look at the workspace for what is already done."
      : `Your own summary of the work so far, which replaces the earlier turns:\n\n${summary}`;
  const added = await unlessAbandoned(settings.afterCompaction?.(step), patience);
  const opening = [settings.getSurroundings(), added ?? "", lead]
    .filter(Boolean)
    .map((text) => textBlock(settings.mask(text)));
  history.replace(restarted(history.pinned, opening, kept), history.pinned);
  step.emit({
    type: "compaction",
    trigger,
    tokens_before: before,
    tokens_after: conversation.size(),
    ...(calls.length > 0 && {
      model: settings.getModel(),
      usage: totalUsage(calls.map(({ reply }) => reply)),
      cost_usd: totalCost(calls.map(({ costUsd }) => costUsd)),
    }),
  });
  return undefined;
}

/** The summary; nothing if the model gives none; or how the run ends. It adds to `calls`. */
async function summarise(
  conversation: Conversation,
  focus: string | undefined,
  calls: Billed[],
  step: StepContext,
): Promise<string | Ending | undefined> {
  const { history, settings } = conversation;
  const ask = settings.mask(focus ? `${SUMMARY_REQUEST} Above all: ${focus}` : SUMMARY_REQUEST);
  // The prompt is left as it is, so that all but the last block is read from the cache.
  const whole = conversation.request("compaction");
  let messages: readonly Message[] = whole.messages;
  for (let attempt = 0; attempt < MAX_SUMMARY_ATTEMPTS; attempt++) {
    const request = { ...whole, messages: withLastText(messages, ask) };
    const result = await conversation.askForText(request, MAX_SUMMARY_TOKENS, step, calls);
    if ("reply" in result) {
      const { stopReason, content } = result.reply;
      const isSummary = stopReason === "end_turn" || stopReason === "max_tokens";
      return (isSummary && textOf(content).trim()) || undefined;
    }
    if (result.recoverBy !== "compacting" && result.recoverBy !== "dropping_thinking") {
      const mayWork = conversation.recover(request.model, result, step);
      return mayWork ? summarise(conversation, focus, calls, step) : result.ending;
    }
    messages = withoutThinking(messages);
    if (result.recoverBy === "compacting") {
      messages = restarted(history.pinned, [], shortened(messages, tokensOf(messages) / 2));
    }
  }
  return undefined;
}
