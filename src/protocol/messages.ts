/** Content blocks, in the shape that the Messages API sends and takes. */

export type JsonObject = Record<string, unknown>;

export interface TextBlock {
  type: "text";
  text: string;
}

export type ImageType = "image/jpeg" | "image/png" | "image/gif" | "image/webp";

export interface ImageBlock {
  type: "image";
  source: { type: "base64"; media_type: ImageType; data: string };
}

export interface ThinkingBlock {
  type: "thinking";
  thinking: string;
  signature: string;
}

export interface RedactedThinkingBlock {
  type: "redacted_thinking";
  data: string;
}

export interface ToolUseBlock {
  type: "tool_use";
  id: string;
  name: string;
  input: JsonObject;
}

export interface ToolResultBlock {
  type: "tool_result";
  tool_use_id: string;
  content: string | (TextBlock | ImageBlock)[];
  is_error?: boolean;
}

export type UserBlock = TextBlock | ImageBlock | ToolResultBlock;

/** A reply may also hold block types that we do not know. They go back to the API untouched. */
export type AssistantBlock = TextBlock | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock;

export interface UserMessage {
  role: "user";
  content: UserBlock[];
}

export interface AssistantMessage {
  role: "assistant";
  content: AssistantBlock[];
}

export type Message = UserMessage | AssistantMessage;

export function textBlock(text: string): TextBlock {
  return { type: "text", text };
}

export function textOf(blocks: readonly (UserBlock | AssistantBlock)[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

export function callsOf(blocks: readonly (UserBlock | AssistantBlock)[]): ToolUseBlock[] {
  return blocks.filter((block) => block.type === "tool_use");
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether a JSON value nests more than so many levels. It never recurses further than that. */
export function deeperThan(levels: number, value: unknown): boolean {
  if (value === null || typeof value !== "object") return false;
  return levels === 0 || Object.values(value).some((item) => deeperThan(levels - 1, item));
}
