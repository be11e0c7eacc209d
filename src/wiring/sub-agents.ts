import type { EngineOptions } from "../engine/options.js";
import { QueryEngine } from "../engine/query-engine.js";
import type { Reason } from "../protocol/ending.js";
import { isHistoryChange } from "../protocol/journal.js";
import type { Tool, ToolContext, ToolOutput } from "../protocol/tool.js";
import { agentTool } from "../tools/agent.js";

const MAX_SUB_AGENTS = 20;

/** These end a sub-agent alone. Any other reason is the whole run's. */
const ITS_OWN: readonly Reason[] = ["max_turns", "stuck", "context", "refusal"];

/**
 * The `Agent` tool. `shared` holds the run's policy, caps and denials, and tools without this one:
 * a sub-agent starts no other.
 */
export function subAgentTool(shared: EngineOptions, canOnlyRead: () => boolean): Tool {
  let started = 0;

  async function start(prompt: string, { id, signal, emit }: ToolContext): Promise<ToolOutput> {
    if (++started > MAX_SUB_AGENTS) {
      const text = `A run may start at most ${MAX_SUB_AGENTS} sub-agents. Do the rest yourself.`;
      return { text, isError: true };
    }
    const engine = new QueryEngine({
      ...shared,
      signal,
      parentId: id,
      record: (entry) => (isHistoryChange(entry) ? undefined : shared.record?.(entry)),
    });
    const { ending, text } = await engine.run(prompt, emit);
    if (ending.reason === "completed") return { text: text ?? "" };
    return {
      text: `The sub-agent did not finish (${ending.reason}). ${ending.message ?? ""}`,
      isError: true,
      ending: ITS_OWN.includes(ending.reason) ? undefined : ending,
    };
  }

  return {
    ...agentTool(start),
    get readOnly() {
      return canOnlyRead();
    },
  };
}
