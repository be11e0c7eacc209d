/** Shortens a history without a model. A cut falls before a reply, so calls keep their results. */
import {
  type AssistantBlock,
  type Message,
  type TextBlock,
  textBlock,
  type UserBlock,
} from "../../protocol/messages.js";
import { clip, mapStrings } from "../../util/text.js";
import { tokensOf } from "../budget/prompt-size.js";
import { instructionsIn } from "./history.js";
import { standingTextIn } from "./standing.js";

const SHORTEST_CHARS = 200;

/** As many of the latest turns as fit, whole. */
export function lastTurns(messages: readonly Message[], tokens: number): Message[] {
  let start = messages.length;
  let size = 0;
  for (let index = messages.length - 1; index > 0; index--) {
    size += tokensOf(messages[index]);
    if (size > tokens) break;
    if (messages[index]?.role === "assistant") start = index;
  }
  return messages.slice(start);
}

/**
 * Cuts the longest results and replies until the messages fit, or nothing more can be cut. No turn
 * is dropped, and what the user or the project said stays whole.
 */
export function shortened(messages: readonly Message[], tokens: number): readonly Message[] {
  const standingText = standingTextIn(messages);
  const cutTo = (chars: number): Message[] =>
    messages.map(({ role, content }) =>
      role === "user"
        ? { role, content: content.map((it) => (standingText(it) ? it : cutResult(it, chars))) }
        : { role, content: content.map((it) => cutReply(it, chars)) },
    );
  let cut = messages;
  let chars = Math.max(tokens * 4, SHORTEST_CHARS);
  for (; chars >= SHORTEST_CHARS && tokensOf(cut) > tokens; chars *= 0.8) cut = cutTo(chars);
  return cut;
}

/** A history that opens with the instructions, unless the kept turns still hold them. */
export function restarted(
  pinned: readonly string[],
  opening: readonly TextBlock[],
  kept: readonly Message[],
): Message[] {
  const keptTexts = instructionsIn(kept);
  let end = pinned.length;
  while (end > 1 && keptTexts.includes(pinned[end - 1] as string)) end--;
  const content = [...pinned.slice(0, end).map(textBlock), ...opening];
  return [{ role: "user", content: content.length > 0 ? content : [textBlock("Go on.")] }, ...kept];
}

/** A note takes the place of each image at these paths, or of all if the paths name none. */
export function withoutImages(
  history: readonly Message[],
  paths?: readonly string[],
): { messages: Message[]; count: number } {
  let count = 0;
  const replaced = (block: UserBlock, path: string): UserBlock => {
    if (block.type === "tool_result" && typeof block.content !== "string") {
      const content = block.content.map((part, k) => replaced(part, `${path}.content.${k}`));
      return { ...block, content } as UserBlock;
    }
    if (block.type !== "image" || paths?.includes(path) === false) return block;
    count++;
    return textBlock("[An image was removed here: the model service could not take it.]");
  };
  const messages = history.map((message, i): Message => {
    if (message.role !== "user") return message;
    const content = message.content.map((block, j) =>
      replaced(block, `messages.${i}.content.${j}`),
    );
    return { role: "user", content };
  });
  return count === 0 && paths ? withoutImages(history) : { messages, count };
}

function cutReply(block: AssistantBlock, chars: number): AssistantBlock {
  if (block.type === "text") return textBlock(clip(block.text, chars));
  if (block.type !== "tool_use") return block;
  return { ...block, input: mapStrings(block.input, (text) => clip(text, chars)) };
}

function cutResult(block: UserBlock, chars: number): UserBlock {
  if (block.type !== "tool_result") return block;
  const text =
    typeof block.content === "string"
      ? block.content
      : block.content.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
  return { ...block, content: clip(text, chars) };
}
