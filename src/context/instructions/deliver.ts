import { type Message, textBlock, type UserBlock } from "../../protocol/messages.js";
import type { CallObserver, StepContext } from "../../protocol/tool.js";
import type { Mask } from "../../util/text.js";
import type { LocalInstructions } from "./local.js";

/** The part of an engine by which instructions are added to its history. */
interface Recipient {
  getMessages(): readonly Message[];
  steer(input: (step: StepContext) => Promise<{ data: UserBlock[] }>): void;
}

/**
 * Adds the instructions that a call makes due, as a message after its batch: a tool's result is
 * only data, and the system prompt is cached. The history alone tells what was given, so that they
 * come again if a compaction had no room for them, and not again after a resume.
 */
export function deliverInstructions(
  local: LocalInstructions,
  recipient: () => Recipient,
  mask: Mask,
): CallObserver {
  const isGiven = (text: string): boolean =>
    recipient()
      .getMessages()
      .some(({ content }) => content.some((block) => block.type === "text" && block.text === text));
  return {
    // Read before the call, so that a file which the call writes does not come back as an order.
    before: async (call) => void (await local.forCall(call)),
    async after(call) {
      const due = await local.forCall(call);
      if (due.length === 0) return undefined;
      recipient().steer(async ({ emit }) => {
        // After a `/clear`, the call that made these instructions due is gone from the history.
        if (recipient().getMessages().length === 0) return { data: [] };
        const texts = due.map(({ text }) => mask(text)).filter((text) => !isGiven(text));
        for (const text of texts) emit({ type: "user_message", kind: "notice", text });
        return { data: texts.map(textBlock) };
      });
      return undefined;
    },
  };
}
