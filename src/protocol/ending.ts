/** How a run can end. A reason gives the status, and a status gives the exit code. */

export const EXIT_CODES = {
  success: 0,
  failed: 1,
  config_error: 2,
  denied: 3,
  limit: 4,
  api_error: 5,
  internal_error: 70,
  aborted: 130,
} as const;

export type Status = keyof typeof EXIT_CODES;

/** The reasons of `failed` stand in their order of precedence. */
export const STATUS_OF_REASON = {
  completed: "success",
  flaky: "failed",
  conflicts: "failed",
  verify: "failed",
  unproven: "failed",
  tests_changed: "failed",
  no_fix: "failed",
  no_changes: "failed",
  no_call: "failed",
  no_report: "failed",
  output_schema: "failed",
  findings: "failed",
  reported_failure: "failed",
  rejected: "failed",
  refusal: "failed",
  hook: "failed",
  usage: "config_error",
  policy: "config_error",
  input: "config_error",
  credentials: "config_error",
  sandbox: "config_error",
  mcp: "config_error",
  max_denials: "denied",
  stop_rule: "denied",
  out_of_policy_changes: "denied",
  max_turns: "limit",
  max_cost: "limit",
  max_total_tokens: "limit",
  timeout: "limit",
  context: "limit",
  stuck: "limit",
  auth: "api_error",
  billing: "api_error",
  rate_limit: "api_error",
  overloaded: "api_error",
  network: "api_error",
  bad_request: "api_error",
  bad_response: "api_error",
  replay_diverged: "api_error",
  crash: "internal_error",
  signal: "aborted",
  control: "aborted",
  output_closed: "aborted",
} as const satisfies Record<string, Status>;

export type Reason = keyof typeof STATUS_OF_REASON;

export type ReasonOf<S extends Status> = {
  [R in Reason]: (typeof STATUS_OF_REASON)[R] extends S ? R : never;
}[Reason];

/** An expected ending is a value, never an exception. */
export interface Ending {
  reason: Reason;
  /** The cause and the fix, for a person. */
  message?: string;
  retryable?: boolean;
  httpStatus?: number;
  requestId?: string;
  /** Only a signal and a closed stdout have an exit code of their own. */
  exitCode?: number;
}

export function exitCodeOf(ending: Ending): number {
  return ending.exitCode ?? EXIT_CODES[STATUS_OF_REASON[ending.reason]];
}

/** Something that the user set up is wrong: exit 2. The message names the cause and the fix. */
export class ConfigError extends Error {
  constructor(
    readonly reason: ReasonOf<"config_error">,
    message: string,
  ) {
    super(message);
    this.name = "ConfigError";
  }
}

/** The flags ask for what cannot work. */
export function refuse(message: string): never {
  throw new ConfigError("usage", message);
}

export function refuseWithoutGit(what: string): never {
  refuse(`${what} needs a git repository. Check the project out with git.`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
