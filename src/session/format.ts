import * as z from "zod/mini";

const text = z.string();
const count = z.number().check(z.gte(0));
const commit = z.nullable(text.check(z.regex(/^[\da-f]{40,64}$/)));
const object = z.record(text, z.unknown());

const textBlock = z.object({ type: z.literal("text"), text });
const image = z.object({
  type: z.literal("image"),
  source: z.object({ type: z.literal("base64"), media_type: text, data: text }),
});
const toolResult = z.object({
  type: z.literal("tool_result"),
  tool_use_id: text,
  content: z.union([text, z.array(z.union([textBlock, image]))]),
  is_error: z.optional(z.boolean()),
});

const KNOWN_REPLY_BLOCKS = ["text", "thinking", "redacted_thinking", "tool_use"];
const replyBlock = z.union([
  textBlock,
  z.object({ type: z.literal("thinking"), thinking: text, signature: text }),
  z.object({ type: z.literal("redacted_thinking"), data: text }),
  z.object({ type: z.literal("tool_use"), id: text, name: text, input: object }),
  z.object({ type: text.check(z.refine((type) => !KNOWN_REPLY_BLOCKS.includes(type))) }),
]);

const message = z.discriminatedUnion("role", [
  z.object({
    role: z.literal("user"),
    content: z
      .array(z.discriminatedUnion("type", [textBlock, image, toolResult]))
      .check(z.minLength(1)),
  }),
  z.object({ role: z.literal("assistant"), content: z.array(replyBlock).check(z.minLength(1)) }),
]);

/** Every line of a version 1 session file but the first. */
export const entrySchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("prefix"),
    model: text,
    system: text,
    tools: z.array(z.object({ name: text, description: text, inputSchema: object })),
  }),
  z.object({ type: z.literal("message"), message, pinned: z.optional(z.literal(true)) }),
  z.object({ type: z.literal("history"), messages: z.array(message), pinned: z.array(text) }),
  z.object({
    type: z.literal("reply"),
    purpose: z.enum(["main", "agent", "compaction"]),
    parent_id: z.optional(text),
    reply: z.object({
      content: z.array(replyBlock),
      stopReason: text,
      usage: z.object({
        input_tokens: count,
        output_tokens: count,
        cache_read_tokens: count,
        cache_write_tokens: count,
      }),
    }),
  }),
  z.object({ type: z.literal("permission"), id: text, decision: z.enum(["allow", "deny"]) }),
  z.object({
    type: z.literal("changes"),
    commit,
    head: commit,
    merged: commit,
    files: z.array(z.object({ path: text, content: z.nullable(text), mixed: z.boolean() })),
  }),
]);
