import * as z from "zod/mini";
import { SEVERITIES } from "../../protocol/events.js";
import { deeperThan } from "../../util/nesting.js";

const MAX_DEPTH = 1000;

const text = z.nullable(z.string());
const amount = z.nullable(z.number());
const lineNumber = z.nullable(z.int().check(z.positive()));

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
  changed_files: z.array(z.string()),
  violations: z.array(z.string()),
  turns: z.number(),
  duration_ms: z.number(),
  usage: z.object({
    input_tokens: z.number(),
    output_tokens: z.number(),
    cache_read_tokens: z.number(),
    cache_write_tokens: z.number(),
  }),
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
