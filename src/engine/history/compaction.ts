import type { Ending } from "../../protocol/ending.js";
import type { CompactionTrigger } from "../../protocol/events.js";
import { textBlock } from "../../protocol/messages.js";
import { totalCost, totalUsage } from "../../protocol/model.js";
import type { StepContext } from "../../protocol/tool.js";
import { unlessAbandoned } from "../abort.js";
import type { Billed } from "../budget/meter.js";
import { tokensOf } from "../budget/prompt-size.js";
import type { Conversation } from "../conversation.js";
import { windowOf } from "../options.js";
import { withoutThinking } from "./history.js";
import { standing } from "./standing.js";
import { summarise } from "./summary.js";
import { lastTurns, restarted, shortened } from "./trim.js";

const DUE_AT = 0.8;
/** A share of the window: for the latest turns, for skills, and the least that is worth a summary. */
const KEPT_SHARE = 0.2;

const LEAD = "Your own summary of the work so far, which replaces the earlier turns:";
const CUT =
  "Long tool results and calls above were cut for lack of room. Read again what you need, in smaller parts.";

export async function compactIfDue(
  conversation: Conversation,
  step: StepContext,
): Promise<Ending | undefined> {
  const window = windowOf(conversation.settings);
  const size = conversation.size();
  if (size < window * DUE_AT || !conversation.history.hasReplies) return undefined;
  const unshrinkable = tokensOf([conversation.currentPrefix(), conversation.history.pinned]);
  if (size - unshrinkable < window * KEPT_SHARE) return undefined;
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
  const messages = withoutThinking(history.messages);
  const lastTurn = messages.findLastIndex(({ role }) => role === "assistant");
  const needed = trigger === "manual" ? messages.length : lastTurn;
  const calls: Billed[] = [];
  const summary = await summarise(conversation, { focus, needed, calls }, step);
  if ("ending" in summary) return summary.ending;
  if ("missing" in summary && trigger === "manual") return summary.missing;

  // After an overflow, the real window is known to be smaller than the prompt that it refused.
  const room = Math.min(windowOf(settings), trigger === "overflow" ? before : Infinity);
  const share = room * KEPT_SHARE;
  const spare = (...parts: unknown[]): number =>
    room * DUE_AT - tokensOf([conversation.currentPrefix(), parts]);
  const warn = (message: string) => step.emit({ type: "warning", code: "history_cut", message });

  if ("missing" in summary) {
    // Only what a tool can give again may go: attachments and an earlier summary stay.
    const cut = shortened(messages, tokensOf(messages[0]) + spare(messages[0]) / 2);
    const { reason, message } = summary.missing;
    if (spare(cut) < 0) {
      const advice = "Try another model, or raise --context-window.";
      return { reason, message: `${message} The history does not fit without one. ${advice}` };
    }
    history.replace(cut, history.pinned);
    const added = await unlessAbandoned(settings.afterCompaction?.(step), patience);
    history.addUser((added ? [added, CUT] : [CUT]).map(textBlock));
    warn(`${message} Long tool results were cut instead.`);
  } else {
    const latest = lastTurns(messages, trigger === "manual" ? 0 : share);
    const turns = latest.length > 0 ? latest : messages.slice(needed);
    const added = await unlessAbandoned(settings.afterCompaction?.(step), patience);
    const given = standing(messages, turns, share);
    const opening = [
      settings.getSurroundings(),
      ...given,
      added ?? "",
      `${LEAD}\n\n${summary.text}`,
    ]
      .filter(Boolean)
      .map((text) => textBlock(settings.mask(text)));
    const left = spare(history.pinned, opening);
    const afterOverflow = (left + room * (1 - DUE_AT)) / 2;
    const kept = shortened(turns, trigger === "overflow" ? afterOverflow : Math.max(left, share));
    history.replace(restarted(history.pinned, opening, kept), history.pinned);
    const isCut = tokensOf(kept) < tokensOf(turns);
    if (isCut) history.addUser([textBlock(CUT)]);
    if (isCut || summary.isCut) warn("Long tool results were cut to fit the context window.");
  }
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
