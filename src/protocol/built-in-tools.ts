/** What the policy, the hooks, the gates and the wiring know of each tool. */

export interface ToolFacts {
  /**
   * Which rules decide a call. `read` and `write` go by its `file_path`, `search` by its `path`,
   * `run` by its `command`, `fetch` by its `url`, and `tool` by its name. With `none`, only a deny
   * of its name refuses it.
   */
  rules: "read" | "search" | "write" | "run" | "fetch" | "tool" | "none";
  /**
   * Plan mode withholds a tool that changes `files` or `notes`. One that changes things `by call`
   * stays, since each thing that it does is judged.
   */
  changes: "nothing" | "files" | "notes" | "by call";
  /** A sub-agent is not offered it. */
  mainOnly?: true;
  /** Not even a deny of its name removes it. */
  always?: true;
  /** The tool is offered only beside the one named here, and only where commands may do more than look. */
  needs?: "Bash";
}

/** In the order in which the model is shown them. */
export const BUILT_IN_TOOLS = {
  Read: { rules: "read", changes: "nothing" },
  Grep: { rules: "search", changes: "nothing" },
  Glob: { rules: "search", changes: "nothing" },
  Write: { rules: "write", changes: "files" },
  Edit: { rules: "write", changes: "files" },
  Bash: { rules: "run", changes: "by call" },
  TaskStop: { rules: "none", changes: "nothing", needs: "Bash" },
  WebFetch: { rules: "fetch", changes: "nothing" },
  ToolSearch: { rules: "none", changes: "nothing" },
  ToolCall: { rules: "none", changes: "by call" },
  Skill: { rules: "none", changes: "nothing" },
  Agent: { rules: "tool", changes: "by call", mainOnly: true },
  Remember: { rules: "none", changes: "notes", mainOnly: true },
  Report: { rules: "none", changes: "nothing", mainOnly: true, always: true },
} as const satisfies Record<string, ToolFacts>;

export type BuiltInTool = keyof typeof BUILT_IN_TOOLS;

export const TOOL_NAMES = Object.keys(BUILT_IN_TOOLS) as BuiltInTool[];

/** What a tool of an MCP server does is not known. */
const ANY_OTHER: ToolFacts = { rules: "tool", changes: "files" };

export function isBuiltInTool(name: string): name is BuiltInTool {
  return Object.hasOwn(BUILT_IN_TOOLS, name);
}

export function factsOf(name: string): ToolFacts {
  return isBuiltInTool(name) ? BUILT_IN_TOOLS[name] : ANY_OTHER;
}

export function isWithheldInPlan(name: string): boolean {
  return ["files", "notes"].includes(factsOf(name).changes);
}

export function takesFilePath(name: string): boolean {
  return ["read", "write"].includes(factsOf(name).rules);
}
