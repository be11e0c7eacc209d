/**
 * The one declaration of the events. The types and the readers of logs come from it, and
 * `npm run schemas` writes `schemas/` from it. A run never loads it.
 */
import * as z from "zod/mini";
import { EXIT_CODES, type Reason, STATUS_OF_REASON, type Status } from "./ending.js";
import { CAUSES, SCHEMA_VERSION, SEVERITIES } from "./event-values.js";

/** A field that is always written, and what it reads as in the log of a release that lacks it. */
const added = z._default;

/** The published schema lists the values. A reader takes any text: later releases add values. */
function oneOf<const Value extends string>(values: readonly Value[]) {
  const open: z.ZodMiniType = z.string().register(z.globalRegistry, { enum: values });
  return open as z.ZodMiniType<Value, string>;
}

function event<Type extends string, Fields extends z.core.$ZodShape>(type: Type, fields: Fields) {
  return z.object({ type: z.literal(type), ...fields });
}

const maybe = z.nullable;
const text = z.string();
const texts = z.array(text);
const count = z.int().check(z.gte(0));
const lineNumber = z.int().check(z.positive());
const dollars = maybe(z.number().check(z.gte(0)));
const input = z.record(text, z.unknown());
const messageId = maybe(z.union([text, z.number()]));
const sandbox = oneOf(["bubblewrap", "landlock", "none"]);
const reason = oneOf(Object.keys(STATUS_OF_REASON) as Reason[]);
/** A null effort is the model's default. */
const attempt = { model: text, effort: maybe(text) };
const gate = { name: text, passed: z.boolean(), detail: text };
const refusal = {
  reason: text,
  rule: maybe(z.object({ source: text, line: count })),
  suggestion: maybe(text),
};

export const usage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_tokens: count,
  cache_write_tokens: count,
});

export const finding = z.object({
  /** Relative to the workspace. */
  path: maybe(text),
  line: maybe(lineNumber),
  end_line: maybe(lineNumber),
  severity: z.pipe(
    oneOf(SEVERITIES),
    z.transform((severity) => (SEVERITIES.includes(severity) ? severity : "error")),
  ),
  message: text,
  suggestion: maybe(text),
  /** This and the rest come only with `--confirm-findings`. */
  evidence: z.optional(maybe(oneOf(["confirmed", "refuted"]))),
  repro: z.optional(
    z.object({ files: z.array(z.object({ path: text, content: text })), command: text }),
  ),
  /** A sentence on the repro's runs, and below it what the test printed. */
  observed: z.optional(text),
  /** With the suggestion the repro passes, and no other test breaks. False if one does. */
  tried: z.optional(maybe(z.boolean())),
});

const outcome = maybe(oneOf(["passed", "failed"]));
/** Null where the tests could not be counted. */
const testNames = maybe(texts);

const updatedTest = z.object({
  name: text,
  path: text,
  kind: oneOf(["behaviour", "refactored", "unpinned", "unknown"]),
  reason: maybe(text),
  /** The test's old and new text, clipped. */
  before: text,
  after: text,
});

const hunk = z.object({ path: text, line: count, end_line: count });

const proof = z.object({
  before: outcome,
  /** Also "failed" in a run that passed with known failures. */
  after: outcome,
  commands: added(z.array(z.object({ command: text, before: outcome, after: outcome })), []),
  tests_ran: added(maybe(count), null),
  changed_tests: texts,
  fixed_tests: testNames,
  lost_tests: testNames,
  new_tests: added(testNames, null),
  /** Tests that fail with the patch, and did not without it. */
  failing_tests: added(testNames, null),
  known_failures: added(testNames, null),
  flaky_tests: added(testNames, null),
  updated_tests: added(z.array(updatedTest), []),
  /** Null if not tried. */
  unneeded_changes: added(maybe(z.array(hunk)), null),
  suppressions: added(z.array(z.object({ path: text, line: count, text })), []),
  /** Whole sentences on what the proof does not cover. */
  caveats: added(texts, []),
  /** The true length of each list by its name, since a list is cut at 200. */
  counts: added(z.record(text, count), {}),
});

export const result = event("result", {
  schema_version: z.literal(SCHEMA_VERSION),
  status: oneOf(Object.keys(EXIT_CODES) as Status[]),
  reason,
  exit_code: count,
  text: maybe(text),
  output: z.unknown(),
  findings: z.array(finding),
  gates: z.array(z.object(gate)),
  denials: z.array(z.object({ id: text, name: text, input, ...refusal })),
  changed_files: texts,
  violations: texts,
  merged: added(maybe(text), null),
  patch_sha256: added(maybe(text), null),
  proof: added(maybe(proof), null),
  cause: added(maybe(oneOf(CAUSES)), null),
  /** The first commit after `--last-good` that fails. */
  culprit: added(maybe(text), null),
  /** Empty without `--escalate`. The last is the one that counts. */
  attempts: added(z.array(z.object({ ...attempt, reason, turns: count, cost_usd: dollars })), []),
  turns: count,
  duration_ms: count,
  usage,
  cost_usd: dollars,
  cost_by_model: z.record(text, dollars),
  sandbox,
  error: maybe(
    z.object({
      message: text,
      retryable: z.boolean(),
      http_status: maybe(count),
      request_id: maybe(text),
    }),
  ),
});

export const runStart = event("run_start", {
  schema_version: z.literal(SCHEMA_VERSION),
  run_id: text,
  version: text,
  /** Empty for `agent prove`. */
  model: text,
  cwd: text,
  /** The workspace's path from the repository's root, such as `packages/api/`; else empty. */
  repo_prefix: text,
  tools: texts,
  env: texts,
  policy: text,
  limits: z.object({
    turns: count,
    cost_usd: dollars,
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
  provider: added(text, ""),
  task: added(text, ""),
  /** `HEAD` at the start. */
  commit: added(maybe(text), null),
  /** The repository and the actor, as the CI system names them. */
  repository: added(maybe(text), null),
  actor: added(maybe(text), null),
  policy_sha256: added(maybe(text), null),
  ceiling: added(maybe(text), null),
});

export const events = [
  runStart,
  event("attempt", { attempt: count, ...attempt }),
  event("turn_start", { turn: count }),
  event("text_delta", { text }),
  event("assistant", {
    turn: count,
    model: text,
    text,
    stop_reason: text,
    usage,
    cost_usd: dollars,
  }),
  event("tool_call", { id: text, name: text, input }),
  event("permission", { id: text, decision: oneOf(["allow", "deny"]), ...refusal }),
  event("tool_result", {
    id: text,
    name: text,
    is_error: z.boolean(),
    content: text,
    duration_ms: count,
  }),
  event("user_message", { kind: oneOf(["steer", "follow_up", "gate", "notice"]), text }),
  event("gate", gate),
  event("trial", {
    purpose: text,
    passed: z.boolean(),
    timed_out: z.optional(z.boolean()),
    duration_ms: count,
  }),
  event("retry", { attempt: count, delay_ms: count, message: text }),
  event("compaction", {
    trigger: oneOf(["auto", "manual", "overflow"]),
    tokens_before: count,
    tokens_after: count,
    model: z.optional(text),
    usage: z.optional(usage),
    cost_usd: z.optional(dollars),
  }),
  event("cache_refresh", { model: text, usage, cost_usd: dollars }),
  event("command", { name: text, text }),
  event("side_answer", { id: messageId, text }),
  event("hook", { event: text, outcome: text, message: z.optional(text) }),
  event("control", { id: messageId, accepted: z.boolean(), message: z.optional(text) }),
  event("warning", { code: text, message: text, id: z.optional(messageId) }),
  result,
];

/** What the stream adds to each event. */
export const stamp = { seq: count, ts: text, parent_id: z.optional(text) };

export type Declared = z.output<(typeof events)[number]>;
