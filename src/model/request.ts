import type { Message } from "../protocol/messages.js";
import { EFFORTS, type Effort, type ModelRequest } from "../protocol/model.js";
import { mapStrings } from "../protocol/text.js";
import { bedrockId, entryOf, type ModelEntry, vertexId } from "./catalogue.js";
import type { Provider } from "./options.js";

const CACHED = { cache_control: { type: "ephemeral" } };

const messageJson = new WeakMap<Message, string>();

/**
 * The body of a streaming call, as JSON. A message is serialised once, however many requests
 * carry it, so each request extends the one before byte for byte, as the cache needs.
 */
export function requestBody(request: ModelRequest, provider: Provider): string {
  const { model, system, tools } = request;
  const entry = entryOf(model);
  const effort = effortFor(entry, request.effort);
  const onBedrock = provider === "bedrock";
  const settings = json({
    model: onBedrock ? bedrockId(model) : provider === "vertex" ? vertexId(model) : model,
    max_tokens: Math.min(request.maxTokens, entry.maxOutputTokens),
    stream: true,
    ...(onBedrock && entry.legacyOnBedrock && { anthropic_version: "bedrock-2023-05-31" }),
    ...(entry.thinksOnRequest && { thinking: { type: "adaptive" } }),
    ...(effort && { output_config: { effort } }),
    ...(!onBedrock && CACHED),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: inputSchema,
      })),
    }),
    // A marker of its own lets other jobs, and this one after a compaction, read this much.
    ...(system.trim() && { system: [{ type: "text", text: system, ...CACHED }] }),
  });
  // Not every model on Bedrock takes the top-level marker, but all take one on a block.
  const marked = onBedrock ? request.messages.length - 1 : -1;
  const messages = request.messages.map((message, index) =>
    index === marked ? json(withMarker(message)) : jsonOnce(message),
  );
  return `${settings.slice(0, -1)},"messages":[${messages.join(",")}]}`;
}

/** The highest level that the model takes and that is not above the one asked for. */
function effortFor(entry: ModelEntry, asked: Effort | undefined): Effort | undefined {
  if (!asked) return entry.defaultEffort;
  return entry.efforts.findLast((level) => EFFORTS.indexOf(level) <= EFFORTS.indexOf(asked));
}

function withMarker({ role, content }: Message): object {
  return { role, content: [...content.slice(0, -1), { ...content.at(-1), ...CACHED }] };
}

function jsonOnce(message: Message): string {
  const text = messageJson.get(message) ?? json({ role: message.role, content: message.content });
  messageJson.set(message, text);
  return text;
}

/** The API refuses a lone surrogate, which is the only kind that `JSON.stringify` escapes. */
function json(value: object): string {
  const text = JSON.stringify(value);
  if (!text.includes("\\ud")) return text;
  return JSON.stringify(mapStrings(value, (string) => string.toWellFormed()));
}
