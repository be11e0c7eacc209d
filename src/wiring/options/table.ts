/** Every option of a run. The command line, `run()`, `/config` and the action all read it here. */
import { ENGINE_DEFAULTS } from "../../engine/options.js";
import { GATE_OPTIONS } from "../../gates/options.js";
import { DEFAULT_MODEL } from "../../model/catalogue.js";
import { PROVIDERS } from "../../model/options.js";
import type { Limits, RunEvent } from "../../protocol/events.js";
import { EFFORTS, type Model } from "../../protocol/model.js";
import {
  count,
  dollars,
  duration,
  list,
  modelId,
  name,
  type OptionRow,
  type OptionsOf,
  once,
  oneOf,
  text,
  toggle,
  variables,
} from "../../util/option.js";

/** The flags of `agent run`, in camel case. Durations are milliseconds, and costs USD. */
type Flags = OptionsOf<typeof OPTIONS>;

export interface RunOptions extends Flags {
  /** Gets every event, masked. The last is the result. */
  onEvent?(event: RunEvent): void;
  /** Abort it, with an `Ending` as the reason if you like, to end the run. */
  signal?: AbortSignal;
  /** Where credentials and secrets are looked for. By default the process's own. */
  env?: Record<string, string | undefined>;
  /** What `-` and `control` read. By default the process's own. */
  stdin?: AsyncIterable<Uint8Array>;
  /** Answers in place of a provider. */
  client?: Model;
}

export interface RunOption extends OptionRow {
  /** The heading in `--help` under which this row and the next ones stand. */
  group?: string;
  /** The limit that it sets, in place of the policy's. */
  limit?: keyof Limits;
  /** That limit where nobody sets it. Null is none. */
  usual?: number | null;
}

export const OPTIONS = {
  task: {
    group: "The task:",
    value: once(text()),
    help: "the task, or a slash command; - is stdin",
  },
  taskFile: { value: name(), help: "a file that holds the task" },
  attach: { value: list("file"), help: "text or an image to work on; - is stdin" },
  followUp: { value: list("text"), help: "a message or command for when the model would stop" },
  instructions: { value: text(), help: "appended to the system prompt" },
  plan: { value: toggle, help: "plan mode: nothing may change, and the answer is the plan" },
  control: { value: toggle, help: "read control messages from stdin", notInAction: true },

  policy: { group: "Permission:", value: name(), help: "the policy (default: read-only)" },
  ceiling: { value: name(), help: "a second policy, which no policy or flag can exceed" },
  vars: { flag: "var", value: variables, help: "NAME=VALUE, for a variable in the policy's rules" },
  cwd: { value: name("dir"), help: "the workspace; other paths do not start from it (default: .)" },
  trustedRef: { value: name("ref"), help: "take the policy and instructions from this git ref" },
  allowMerge: {
    value: name("ref"),
    help: "the branch that the run may merge (default: the trusted ref)",
  },

  model: { group: "The model:", value: modelId, help: `the model (default: ${DEFAULT_MODEL})` },
  fallbackModel: {
    value: modelId,
    help: "takes over when the model is overloaded or rate-limited, is not found, or refuses",
  },
  escalate: {
    value: list("step"),
    help: "if an attempt fails, start over with this model, effort or both, as in opus,high",
  },
  secondOpinion: { value: modelId, help: "this model reads the patch, and must accept it" },
  cacheTtl: {
    value: oneOf("time", ["5m", "1h", "auto"]),
    help: "how long the prompt cache must last: 5m, 1h or auto (default: auto)",
  },
  effort: { value: oneOf("level", EFFORTS), help: EFFORTS.join(", ") },
  provider: { value: oneOf("name", PROVIDERS), help: PROVIDERS.join(", ") },

  maxTurns: {
    group: "Limits (a duration is 500ms, 90s, 15m or 1h):",
    value: count(1),
    help: "model calls of the main loop",
    limit: "turns",
    usual: ENGINE_DEFAULTS.maxRounds,
  },
  maxCost: { value: dollars, help: "cap in USD, or none", limit: "cost_usd", usual: 5 },
  maxTotalTokens: { value: count(1), help: "cap on tokens", limit: "total_tokens", usual: null },
  timeout: { value: duration, help: "for the whole run", limit: "timeout_ms", usual: 1_800_000 },
  toolTimeout: {
    value: duration,
    help: "for one tool call or one command of a gate",
    limit: "tool_timeout_ms",
    usual: ENGINE_DEFAULTS.toolTimeout,
  },
  idleTimeout: {
    value: duration,
    help: "for a model stream that sends nothing; five times the default on Bedrock or a gateway",
    limit: "idle_timeout_ms",
    usual: 120_000,
  },
  maxRetries: {
    value: count(0),
    help: "retries of one model call",
    limit: "retries",
    usual: ENGINE_DEFAULTS.maxRetries,
  },
  maxDenials: {
    value: count(0),
    help: "denied calls to tolerate",
    limit: "denials",
    usual: ENGINE_DEFAULTS.maxDenials,
  },
  maxRepairs: {
    value: count(0),
    help: "how often a failed gate goes back to the model",
    limit: "repairs",
    usual: 3,
  },
  contextWindow: {
    value: count(1000, "tokens"),
    help: "compact the history before the prompt outgrows this",
    limit: "context_window",
  },

  ...underHeading("Gates:", GATE_OPTIONS),

  patch: { group: "Files and output:", value: name(), help: "write the changes for git apply" },
  apply: { value: name(), help: "begin with this patch, which counts as the run's change" },
  includeUncommitted: { value: toggle, help: "what is uncommitted at the start is in the patch" },
  requireClean: {
    value: toggle,
    help: "no tracked file that the run may write may start modified",
  },
  session: { value: name(), help: "write a session file" },
  resume: { value: name(), help: "continue a session file, and append to it" },
  replay: { value: name(), help: "take the model's replies from a session file" },
  memory: { value: name(), help: "notes kept from run to run" },
  debugLog: { value: name(), help: "write full requests and replies", notInAction: true },
  otel: { value: toggle, help: "send traces where the OTEL_* variables say" },
  deltas: { value: toggle, help: "add text_delta events", notInAction: true },
} satisfies Record<string, RunOption>;

export const OPTION_ROWS = Object.entries(OPTIONS) as [keyof Flags, RunOption][];

function underHeading<Rows extends Record<string, OptionRow>>(group: string, rows: Rows): Rows {
  return Object.fromEntries(
    Object.entries(rows).map(([key, row]) => [key, { ...row, group }]),
  ) as unknown as Rows;
}
