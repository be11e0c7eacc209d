import type { JsonObject, Message } from "../protocol/messages.js";
import { EFFORTS, type Effort, type ModelRequest } from "../protocol/model.js";
import { mapStrings } from "../util/text.js";
import { bedrockId, entryOf, isLegacyOnBedrock, type ModelEntry, vertexId } from "./catalogue.js";
import type { Provider } from "./options.js";

const CACHED = {
  "5m": { cache_control: { type: "ephemeral" } },
  "1h": { cache_control: { type: "ephemeral", ttl: "1h" } },
};

/** From a marker, the cache looks for an earlier entry among this many blocks. */
const LOOKBACK_BLOCKS = 20;

const encoded = new WeakMap<Message, Buffer>();

/**
 * The body of a streaming call, as JSON. A message is encoded once, however many requests
 * carry it, so each request extends the one before byte for byte, as the cache needs.
 * It is written into `spare` if it fits. `known` is the model that the request's id stands for.
 */
export function requestBody(
  request: ModelRequest,
  provider: Provider,
  spare?: ArrayBufferLike,
  known = request.model,
): Buffer {
  const { model, system, tools } = request;
  const entry = entryOf(known);
  const usualEffort = effortFor(entry, request.effort);
  const effort = usualEffort && request.isLast ? "low" : usualEffort;
  const marker = CACHED[request.cacheTtl ?? "5m"];
  const isLegacy = isLegacyOnBedrock(known);
  const onBedrock = provider === "bedrock";
  const settings = json({
    model: onBedrock ? bedrockId(model) : provider === "vertex" ? vertexId(model) : model,
    max_tokens: Math.min(request.maxTokens, entry.maxOutputTokens),
    stream: true,
    ...(onBedrock && isLegacy && { anthropic_version: "bedrock-2023-05-31" }),
    thinking: thinkingFor(entry, provider, isLegacy),
    ...(effort && { output_config: { effort } }),
    ...(!onBedrock && marker),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: inputSchema,
      })),
    }),
    // A marker of its own lets other jobs, and this one after a compaction, read this much.
    ...(system.trim() && { system: [{ type: "text", text: system, ...marker }] }),
  });
  // Not every model on Bedrock takes the top-level marker, but all take one on a block.
  const marked = [onBedrock ? request.messages.length - 1 : -1, endOutOfReach(request.messages)];
  const messages = request.messages.map((message, index) =>
    marked.includes(index) ? withComma(withMarker(message, marker)) : encodedOnce(message),
  );
  const last = messages.pop()?.subarray(0, -1) ?? [];
  const opening: Buffer = Buffer.from(`${settings.slice(0, -1)},"messages":[`);
  return joined([opening].concat(messages, last, Buffer.from("]}")), spare);
}

/** The body of a call that only counts the prompt. */
export function countBody(request: ModelRequest, provider: Provider, known: string): string {
  const whole: JsonObject = JSON.parse(String(requestBody(request, provider, undefined, known)));
  const { max_tokens: _, stream: __, cache_control: ___, ...prompt } = whole;
  return JSON.stringify(prompt);
}

/** The message that ended the previous request, if the last marker is too far from it; else -1. */
function endOutOfReach(messages: readonly Message[]): number {
  const reply = messages.findLastIndex(({ role }) => role === "assistant");
  const blocks = messages.slice(reply).flatMap(({ content }) => content as unknown[]).length;
  return reply > 0 && blocks >= LOOKBACK_BLOCKS ? reply - 1 : -1;
}

function thinkingFor(entry: ModelEntry, provider: Provider, isLegacy: boolean): object | undefined {
  // Bedrock sends no pings, so only a summary of the thinking shows that its stream is alive.
  if (provider === "bedrock" && entry.defaultEffort && !isLegacy) {
    return { type: "adaptive", display: "summarized" };
  }
  return entry.thinksOnRequest && { type: "adaptive" };
}

/** Reuses one growing buffer: a new copy of the history for each turn piles up before it is freed. */
function joined(pieces: readonly Buffer[], spare: ArrayBufferLike | undefined): Buffer {
  const size = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const room = spare && spare.byteLength >= size ? spare : new ArrayBuffer(size * 2);
  const body = Buffer.from(room, 0, size);
  let filled = 0;
  for (const piece of pieces) {
    body.set(piece, filled);
    filled += piece.length;
  }
  return body;
}

/** The highest level that the model takes and that is not above the one asked for. */
function effortFor(entry: ModelEntry, asked: Effort | undefined): Effort | undefined {
  if (!asked) return entry.defaultEffort;
  return entry.efforts.findLast((level) => EFFORTS.indexOf(level) <= EFFORTS.indexOf(asked));
}

function withMarker({ role, content }: Message, marker: object): object {
  return { role, content: [...content.slice(0, -1), { ...content.at(-1), ...marker }] };
}

function encodedOnce(message: Message): Buffer {
  if (!encoded.has(message)) {
    encoded.set(message, withComma({ role: message.role, content: message.content }));
  }
  return encoded.get(message) as Buffer;
}

const withComma = (message: object): Buffer => Buffer.from(`${json(message)},`);

/** The API refuses a lone surrogate, which is the only kind that `JSON.stringify` escapes. */
function json(value: object): string {
  const text = JSON.stringify(value);
  if (!text.includes("\\ud")) return text;
  return JSON.stringify(mapStrings(value, (string) => string.toWellFormed()));
}
