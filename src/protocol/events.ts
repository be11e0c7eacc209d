import type { Reason, Status } from "./ending.js";
import type { JsonObject } from "./messages.js";
import type { Usage } from "./model.js";
import type { RuleRef } from "./permission.js";

export const SCHEMA_VERSION = 1;

export const SEVERITIES = ["error", "warning", "note"] as const;
export type Severity = (typeof SEVERITIES)[number];

export type SandboxKind = "bubblewrap" | "landlock" | "none";

export interface Finding {
  /** Relative to the workspace. */
  path: string | null;
  line: number | null;
  end_line: number | null;
  severity: Severity;
  message: string;
  suggestion: string | null;
}

export interface GateResult {
  name: string;
  passed: boolean;
  detail: string;
}

export interface Denial {
  id: string;
  name: string;
  input: JsonObject;
  reason: string;
  rule: RuleRef | null;
  suggestion: string | null;
}

export interface Limits {
  turns: number;
  cost_usd: number | null;
  total_tokens: number | null;
  timeout_ms: number;
  tool_timeout_ms: number;
  idle_timeout_ms: number;
  retries: number;
  denials: number;
  repairs: number;
  context_window: number;
}

export interface RunStart {
  type: "run_start";
  schema_version: typeof SCHEMA_VERSION;
  run_id: string;
  version: string;
  model: string;
  cwd: string;
  /** The workspace's path from the repository's root, such as `packages/api/`; else empty. */
  repo_prefix: string;
  tools: string[];
  env: string[];
  policy: string;
  limits: Limits;
  sandbox: SandboxKind;
  provider: string;
  task: string;
  /** `HEAD` at the start. */
  commit: string | null;
  /** These two as the CI system names them. */
  repository: string | null;
  actor: string | null;
  policy_sha256: string | null;
  ceiling: string | null;
}

export interface Proof {
  before: "passed" | "failed" | null;
  after: "passed" | "failed" | null;
  changed_tests: string[];
  /** These two are null without `--test-report`. */
  fixed_tests: string[] | null;
  lost_tests: string[] | null;
}

export interface RunResult {
  type: "result";
  schema_version: typeof SCHEMA_VERSION;
  status: Status;
  reason: Reason;
  exit_code: number;
  text: string | null;
  output: unknown;
  findings: Finding[];
  gates: GateResult[];
  denials: Denial[];
  changed_files: string[];
  violations: string[];
  patch_sha256: string | null;
  proof: Proof | null;
  turns: number;
  duration_ms: number;
  usage: Usage;
  cost_usd: number | null;
  cost_by_model: Record<string, number | null>;
  sandbox: SandboxKind;
  error: {
    message: string;
    retryable: boolean;
    http_status: number | null;
    request_id: string | null;
  } | null;
}

/** The `id` of a control message, as it was sent. */
export type MessageId = string | number | null;

export type UserMessageKind = "steer" | "follow_up" | "gate" | "notice";
export type CompactionTrigger = "auto" | "manual" | "overflow";

/** An event before it is numbered. A sub-agent's has the id of the call that started it. */
export type EventBody = { parent_id?: string } & (
  | RunStart
  | { type: "turn_start"; turn: number }
  | { type: "text_delta"; text: string }
  | {
      type: "assistant";
      turn: number;
      model: string;
      text: string;
      stop_reason: string;
      usage: Usage;
      cost_usd: number | null;
    }
  | { type: "tool_call"; id: string; name: string; input: JsonObject }
  | {
      type: "permission";
      id: string;
      decision: "allow" | "deny";
      reason: string;
      rule: RuleRef | null;
      suggestion: string | null;
    }
  | {
      type: "tool_result";
      id: string;
      name: string;
      is_error: boolean;
      content: string;
      duration_ms: number;
    }
  | { type: "user_message"; kind: UserMessageKind; text: string }
  | ({ type: "gate" } & GateResult)
  | { type: "retry"; attempt: number; delay_ms: number; message: string }
  | {
      type: "compaction";
      trigger: CompactionTrigger;
      tokens_before: number;
      tokens_after: number;
      model?: string;
      usage?: Usage;
      cost_usd?: number | null;
    }
  | { type: "cache_refresh"; model: string; usage: Usage; cost_usd: number | null }
  | { type: "command"; name: string; text: string }
  | { type: "side_answer"; id: MessageId; text: string }
  | { type: "hook"; event: string; outcome: string; message?: string }
  | { type: "control"; id: MessageId; accepted: boolean; message?: string }
  | { type: "warning"; code: string; message: string }
  | RunResult
);

export interface Stamp {
  seq: number;
  /** ISO 8601, in UTC. */
  ts: string;
}

export type RunEvent = EventBody & Stamp;

export type Emit = (event: EventBody) => void;

/** Emits a `warning` event. */
export type Warn = (code: string, message: string) => void;
