import { ENGINE_DEFAULTS } from "../../engine/options.js";
import type { Provider } from "../../model/options.js";
import { ConfigError } from "../../protocol/ending.js";
import { type Limits, type RunEvent, SEVERITIES, type Severity } from "../../protocol/events.js";
import type { Effort, Model } from "../../protocol/model.js";
import { LONGEST_MS } from "../../util/duration.js";

/** The flags of `agent run`, in camel case. Durations are milliseconds. */
export interface RunOptions {
  task?: string;
  taskFile?: string;
  attach?: string[];
  policy?: string;
  vars?: Record<string, string>;
  cwd?: string;
  trustedRef?: string;
  model?: string;
  effort?: Effort;
  provider?: Provider;
  instructions?: string;
  maxTurns?: number;
  /** USD. `"none"` lifts the cap. */
  maxCost?: number | "none";
  maxTotalTokens?: number;
  timeout?: number;
  toolTimeout?: number;
  idleTimeout?: number;
  maxRetries?: number;
  maxDenials?: number;
  contextWindow?: number;
  verify?: string[];
  requireChanges?: boolean;
  requireCall?: string[];
  requireReport?: boolean;
  outputSchema?: string;
  failOn?: Severity;
  maxRepairs?: number;
  patch?: string;
  plan?: boolean;
  followUp?: string[];
  /** Read control messages from `stdin`. */
  control?: boolean;
  session?: string;
  resume?: string;
  replay?: string;
  memory?: string;
  deltas?: boolean;
  debugLog?: string;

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

export const DEFAULT_LIMITS = {
  turns: ENGINE_DEFAULTS.maxRounds,
  cost_usd: 5,
  total_tokens: null,
  timeout_ms: 30 * 60_000,
  tool_timeout_ms: ENGINE_DEFAULTS.toolTimeout,
  idle_timeout_ms: 2 * 60_000,
  retries: ENGINE_DEFAULTS.maxRetries,
  denials: ENGINE_DEFAULTS.maxDenials,
  repairs: 3,
} satisfies Omit<Limits, "context_window">;

/** The limits that somebody set: a flag beats the policy. */
export function chosenLimits(options: RunOptions, ofPolicy: Partial<Limits>): Partial<Limits> {
  const flags: Partial<Limits> = {
    turns: options.maxTurns,
    cost_usd: options.maxCost === "none" ? null : options.maxCost,
    total_tokens: options.maxTotalTokens,
    timeout_ms: options.timeout,
    tool_timeout_ms: options.toolTimeout,
    idle_timeout_ms: options.idleTimeout,
    retries: options.maxRetries,
    denials: options.maxDenials,
    repairs: options.maxRepairs,
    context_window: options.contextWindow,
  };
  const given = [...Object.entries(ofPolicy), ...Object.entries(flags)];
  for (const [name, value] of given) {
    // NaN would pass every comparison with a cap.
    if (value != null && !(value >= 0)) refuse(`The limit ${name} is ${value}. Give 0 or more.`);
    // A timer that is set further ahead fires at once.
    if (name.endsWith("_ms") && value && value > LONGEST_MS) {
      refuse(`The limit ${name} is ${value}. Give at most ${LONGEST_MS}.`);
    }
  }
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

export function refuseContradictions(options: RunOptions): void {
  const { task, taskFile, attach = [], control, resume, followUp = [] } = options;
  if (task !== undefined && taskFile !== undefined) refuse("Give --task or --task-file, not both.");
  if (task === undefined && taskFile === undefined && resume === undefined) {
    refuse('There is no task. Give one with --task "…" or --task-file FILE.');
  }
  if ([task, taskFile, ...attach, control && "-"].filter((source) => source === "-").length > 1) {
    refuse(
      "Stdin can serve only one of the task, an attachment and --control. Use a file for the rest.",
    );
  }
  // In plain JavaScript a misspelt severity would be a gate that cannot fail.
  if (options.failOn !== undefined && !SEVERITIES.includes(options.failOn)) {
    refuse(`failOn is "${options.failOn}". Give one of ${SEVERITIES.join(", ")}.`);
  }
  if (followUp.some((text) => text.trim() === ""))
    refuse("A --follow-up is empty. Give it a text.");
}

function refuse(message: string): never {
  throw new ConfigError("usage", message);
}
