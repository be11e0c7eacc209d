/** The published form of the events. A run never loads it: `schemas/` is generated from here. */
import * as z from "zod/mini";
import { EXIT_CODES, type Reason, STATUS_OF_REASON, type Status } from "../protocol/ending.js";
import { type RunEvent, type RunResult, SCHEMA_VERSION, SEVERITIES } from "../protocol/events.js";

const text = z.string();
const count = z.int().check(z.gte(0));
const amount = z.number().check(z.gte(0));
const maybe = z.nullable;
const texts = z.array(text);
const input = z.record(text, z.unknown());
const messageId = maybe(z.union([text, z.number()]));
const sandbox = z.enum(["bubblewrap", "landlock", "none"]);
const gate = { name: text, passed: z.boolean(), detail: text };
const refusal = {
  reason: text,
  rule: maybe(z.object({ source: text, line: count })),
  suggestion: maybe(text),
};
const usage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_tokens: count,
  cache_write_tokens: count,
});

const outcome = maybe(z.enum(["passed", "failed"]));

/** Always written, but the logs of the first release lack it and must stay valid. */
const added = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.optional(schema) as unknown as Schema;

function event<Type extends string, Fields extends z.core.$ZodShape>(type: Type, fields: Fields) {
  return z.object({
    type: z.literal(type),
    seq: count,
    ts: text,
    parent_id: z.optional(text),
    ...fields,
  });
}

export const resultSchema = event("result", {
  schema_version: z.literal(SCHEMA_VERSION),
  status: z.enum(Object.keys(EXIT_CODES) as Status[]),
  reason: z.enum(Object.keys(STATUS_OF_REASON) as Reason[]),
  exit_code: count,
  text: maybe(text),
  output: z.unknown(),
  findings: z.array(
    z.object({
      path: maybe(text),
      line: maybe(count),
      end_line: maybe(count),
      severity: z.enum(SEVERITIES),
      message: text,
      suggestion: maybe(text),
    }),
  ),
  gates: z.array(z.object(gate)),
  denials: z.array(z.object({ id: text, name: text, input, ...refusal })),
  changed_files: texts,
  violations: texts,
  patch_sha256: added(maybe(text)),
  proof: added(
    maybe(
      z.object({
        before: outcome,
        after: outcome,
        changed_tests: texts,
        fixed_tests: maybe(texts),
        lost_tests: maybe(texts),
      }),
    ),
  ),
  turns: count,
  duration_ms: count,
  usage,
  cost_usd: maybe(amount),
  cost_by_model: z.record(text, maybe(amount)),
  sandbox,
  error: maybe(
    z.object({
      message: text,
      retryable: z.boolean(),
      http_status: maybe(count),
      request_id: maybe(text),
    }),
  ),
}) satisfies z.ZodMiniType<RunResult>;

export const eventSchema = z.discriminatedUnion("type", [
  event("run_start", {
    schema_version: z.literal(SCHEMA_VERSION),
    run_id: text,
    version: text,
    model: text,
    cwd: text,
    repo_prefix: text,
    tools: texts,
    env: texts,
    policy: text,
    limits: z.object({
      turns: count,
      cost_usd: maybe(amount),
      total_tokens: maybe(count),
      timeout_ms: count,
      tool_timeout_ms: count,
      idle_timeout_ms: count,
      retries: count,
      denials: count,
      repairs: count,
      context_window: count,
    }),
    sandbox,
    provider: added(text),
    task: added(text),
    commit: added(maybe(text)),
    repository: added(maybe(text)),
    actor: added(maybe(text)),
    policy_sha256: added(maybe(text)),
    ceiling: added(maybe(text)),
  }),
  event("turn_start", { turn: count }),
  event("text_delta", { text }),
  event("assistant", {
    turn: count,
    model: text,
    text,
    stop_reason: text,
    usage,
    cost_usd: maybe(amount),
  }),
  event("tool_call", { id: text, name: text, input }),
  event("permission", { id: text, decision: z.enum(["allow", "deny"]), ...refusal }),
  event("tool_result", {
    id: text,
    name: text,
    is_error: z.boolean(),
    content: text,
    duration_ms: count,
  }),
  event("user_message", { kind: z.enum(["steer", "follow_up", "gate", "notice"]), text }),
  event("gate", gate),
  event("retry", { attempt: count, delay_ms: count, message: text }),
  event("compaction", {
    trigger: z.enum(["auto", "manual", "overflow"]),
    tokens_before: count,
    tokens_after: count,
    model: z.optional(text),
    usage: z.optional(usage),
    cost_usd: z.optional(maybe(amount)),
  }),
  event("cache_refresh", { model: text, usage, cost_usd: maybe(amount) }),
  event("command", { name: text, text }),
  event("side_answer", { id: messageId, text }),
  event("hook", { event: text, outcome: text, message: z.optional(text) }),
  event("control", { id: messageId, accepted: z.boolean(), message: z.optional(text) }),
  event("warning", { code: text, message: text }),
  resultSchema,
]) satisfies z.ZodMiniType<RunEvent>;
