import { createHash } from "node:crypto";

export const blocksOf = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const isThinking = (block) => ["thinking", "redacted_thinking"].includes(block.type);

/** A block as the model sees it: moving a cache marker changes nothing. */
export const seen = ({ cache_control: _, ...block }) => JSON.stringify(block);

export const digest = (...texts) =>
  createHash("sha1").update(texts.join("\0")).digest("hex").slice(0, 16);

const IMAGE_TOKENS = 1500;

/** About a token for four bytes. */
export function tokensOf(block) {
  if (block.type === "image") return IMAGE_TOKENS;
  if (block.type === "tool_result") {
    return blocksOf(block.content).reduce((sum, inner) => sum + tokensOf(inner), 4);
  }
  const text = isThinking(block) ? (block.thinking ?? "") : (block.text ?? seen(block));
  return Math.ceil(Buffer.byteLength(text) / 4) || 1;
}
