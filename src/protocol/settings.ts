import type { Limits } from "./events.js";
import type { JsonObject } from "./messages.js";
import type { Price } from "./model.js";
import type { RuleRef } from "./permission.js";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "Stop",
  "PreCompact",
  "SessionEnd",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface HookConfig {
  event: HookEvent;
  matcher?: string | undefined;
  /** The `matcher`, compiled: takes a tool's name, a session's source or a compaction's trigger. */
  matches(subject: string): boolean;
  /** The `if` rule, compiled. */
  appliesTo?: ((name: string, input: JsonObject) => boolean) | undefined;
  command: string;
  args?: string[] | undefined;
  env: Record<string, string>;
  timeoutMs?: number | undefined;
  at: RuleRef;
}

/** `${VAR}` and `${VAR:-default}` in the strings are still to be filled from our environment. */
export type McpServerConfig = { name: string; optional: boolean; at: RuleRef } & (
  | { type: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { type: "http"; url: string; headers: Record<string, string> }
);

export function textsToFill(server: McpServerConfig): string[] {
  return server.type === "stdio"
    ? [server.command, ...server.args, ...Object.values(server.env)]
    : [server.url, ...Object.values(server.headers)];
}

/** The strictest last. */
export const SANDBOX_MODES = ["off", "auto", "confined", "required"] as const;

/** All of a policy that is not a rule, merged over what it extends. */
export interface PolicySettings {
  /** Names or patterns, with `*` as the wildcard. */
  env: string[];
  unmask: string[];
  network: string[];
  sandbox: (typeof SANDBOX_MODES)[number];
  limits: Partial<Limits>;
  prices: Record<string, Price>;
  /** The known model that an id stands for. */
  models: Record<string, string>;
  /** Globs from the workspace, beside the usual paths of tests. */
  testFiles: string[];
  hooks: HookConfig[];
  mcp: McpServerConfig[];
}
