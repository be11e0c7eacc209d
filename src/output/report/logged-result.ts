import * as z from "zod/mini";
import { SEVERITIES } from "../../protocol/events.js";
import { deeperThan } from "../../util/nesting.js";

export const MAX_DEPTH = 1000;

const text = z.nullable(z.string());
const amount = z.nullable(z.number());
const lineNumber = z.nullable(z.int().check(z.positive()));

const names = z.array(z.string());

export const loggedUsage = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  cache_read_tokens: z.number(),
  cache_write_tokens: z.number(),
});

/** Who asked for what. Each field is null where the log's release did not write it. */
const ifKnown = z.catch(text, null);
export const loggedStart = z.object({
  run_id: ifKnown,
  version: ifKnown,
  model: ifKnown,
  provider: ifKnown,
  task: ifKnown,
  commit: ifKnown,
  repository: ifKnown,
  actor: ifKnown,
  policy: ifKnown,
  policy_sha256: ifKnown,
  ceiling: ifKnown,
  cwd: ifKnown,
  repo_prefix: z.catch(z.string(), ""),
});

const proof = z.object({
  before: z.nullable(z.enum(["passed", "failed"])),
  after: z.nullable(z.enum(["passed", "failed"])),
  changed_tests: names,
  fixed_tests: z.nullable(names),
  lost_tests: z.nullable(names),
});

/** A result of any release with this schema version, which may have added statuses and fields. */
export const loggedResult = z.object({
  status: z.string(),
  reason: z.string(),
  exit_code: z.number(),
  text,
  output: z.unknown().check(z.refine((value) => !deeperThan(MAX_DEPTH, value), "nests too deeply")),
  findings: z.array(
    z.object({
      path: text,
      line: lineNumber,
      end_line: lineNumber,
      severity: z.catch(z.enum(SEVERITIES), "error"),
      message: z.string(),
      suggestion: text,
    }),
  ),
  gates: z.array(z.object({ name: z.string(), passed: z.boolean(), detail: z.string() })),
  denials: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      input: z.record(z.string(), z.unknown()),
      reason: z.string(),
      rule: z.nullable(z.object({ source: z.string(), line: z.number() })),
      suggestion: text,
    }),
  ),
  changed_files: names,
  violations: names,
  patch_sha256: ifKnown,
  proof: z._default(z.nullable(proof), null),
  turns: z.number(),
  duration_ms: z.number(),
  usage: loggedUsage,
  cost_usd: amount,
  cost_by_model: z.record(z.string(), amount),
  sandbox: z.string(),
  error: z.nullable(
    z.object({
      message: z.string(),
      retryable: z.boolean(),
      http_status: amount,
      request_id: text,
    }),
  ),
});

/** A field that should hold a name or a number, as text. `String` throws on some objects. */
export function word(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}
