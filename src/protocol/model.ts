import type { ReasonOf } from "./ending.js";
import type { AssistantBlock, JsonObject, Message } from "./messages.js";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export type CacheTtl = "5m" | "1h" | "auto";

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
}

/** USD per million tokens. */
export interface Rates {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
}

export interface Price extends Rates {
  /** Rates for the whole request once its prompt is longer than `promptTokens`. */
  above?: { promptTokens: number; rates: Rates };
}

export interface ModelInfo {
  contextWindow: number;
  maxOutputTokens: number;
  /** Null where the price is unknown. */
  price: Price | null;
  /** The dearer model that the service sent instead, whose price that is. */
  answeredBy?: string;
  /** The levels that the model takes: none for a model without effort. */
  efforts: readonly Effort[];
}

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

export interface ModelRequest {
  /** Who asks: the main loop, a sub-agent, compaction, a side question or the cache's refresh. */
  purpose: "main" | "agent" | "compaction" | "side" | "refresh";
  /** For a sub-agent, the id of the call that started it. */
  parentId?: string | undefined;
  model: string;
  system: string;
  tools: readonly ToolDefinition[];
  /** Messages are never changed in place, so work on one can be cached by its identity. */
  messages: readonly Message[];
  maxTokens: number;
  effort?: Effort | undefined;
  /** How long the prompt stays in the cache. By default five minutes. */
  cacheTtl?: Exclude<CacheTtl, "auto">;
  /** The call that closes a run at its cap: it thinks little, and may spend what was kept for it. */
  isLast?: boolean;
}

/** What one call is billed for. */
export interface Charge {
  usage: Usage;
  /** The part of `cache_write_tokens` that was written for an hour. */
  cacheWrite1hTokens?: number;
  /** The premium that the reply announced, such as 1.1 for US-only inference. */
  priceFactor?: number;
  /** The service left a count out. The engine estimates a prompt that is given as zero. */
  estimated?: true;
}

export interface ModelReply extends Charge {
  /** A tool call whose JSON was cut by `max_tokens` is left out, and counted in `cutCalls`. */
  content: AssistantBlock[];
  stopReason: string;
  /** The category of a refusal. */
  stopDetail?: string;
  cutCalls?: number;
  /** By the id of its call, each input that is not a JSON object. The call has `{}` instead. */
  badInputs?: Record<string, string>;
  /** In a replay: the recorded run took this reply's verdict, whatever failed beside it. */
  wasAccepted?: boolean;
  /** The size of the prompt, where `usage` sums several passes over it. */
  promptTokens?: number;
}

export interface CallOptions {
  signal: AbortSignal;
  onText(text: string): void;
}

/** One attempt at one call. Retries, caps and billing belong to the engine. */
export interface Model {
  /** Rejects with a `ModelError`, also when `signal` aborts it. */
  call(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
  info(model: string): ModelInfo;
  /** The service's own estimate of a prompt, which is free. Nothing if it gives none. */
  countTokens?(request: ModelRequest, signal: AbortSignal): Promise<number | undefined>;
}

export interface ModelFault {
  /** The engine fixes `overflow` by compacting, and `thinking_rejected` by dropping thinking. */
  kind: ReasonOf<"api_error"> | "overflow" | "thinking_rejected";
  retryable: boolean;
  httpStatus?: number | undefined;
  requestId?: string | undefined;
  retryAfterMs?: number | undefined;
  /** For a stream that broke after it began: the counts it gave, and an estimate of its output. */
  partial?: Charge | undefined;
  /** The model may have written more than arrived, up to `maxTokens`, and that may be billed. */
  mayCostMore?: true | undefined;
  /** The most tokens that the model can have written, if it is known to have stopped. */
  wroteAtMost?: number | undefined;
  /** What else could make the call work. */
  remedy?: "another_model" | "dropping_images" | "shorter_reply" | undefined;
  /** The images at fault, as in `messages.0.content.1.content.0`, if the service names them. */
  imagePaths?: readonly string[] | undefined;
}

export class ModelError extends Error {
  constructor(
    message: string,
    readonly fault: ModelFault,
  ) {
    super(message);
    this.name = "ModelError";
  }
}

/** Null if any is unknown: a part of the sum is not the sum. */
export function totalCost(costs: readonly (number | null)[]): number | null {
  const known = costs.filter((cost) => cost !== null);
  return known.length < costs.length ? null : roundCost(known.reduce((sum, cost) => sum + cost, 0));
}

/** Keeps binary fractions, such as 0.30000000000000004, out of what users read. */
export function roundCost(usd: number): number {
  return Math.round(usd * 1e10) / 1e10;
}

export function noUsage(): Usage {
  return { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
}

export function promptTokensOf(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    cache_read_tokens: a.cache_read_tokens + b.cache_read_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
  };
}

export function totalUsage(parts: readonly { usage: Usage }[]): Usage {
  return parts.map(({ usage }) => usage).reduce(addUsage, noUsage());
}
