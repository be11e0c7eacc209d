import * as z from "zod/mini";
import type { Tool, ToolContext, ToolOutput } from "../protocol/tool.js";
import { defineTool } from "./define.js";

/** `types` lists the kinds of sub-agent, a line for each. */
export function agentTool(
  types: string,
  start: (prompt: string, type: string | undefined, context: ToolContext) => Promise<ToolOutput>,
): Tool {
  return defineTool({
    name: "Agent",
    description: `Hand a self-contained job to a sub-agent. It sees only the prompt, and only its answer returns. Its types:\n${types}`,
    input: z.object({
      prompt: z.string().check(z.trim(), z.minLength(1)),
      description: z.optional(z.string()),
      subagent_type: z.optional(z.string()),
    }),
    untimed: true,
    run: ({ prompt, subagent_type }, context) => start(prompt, subagent_type, context),
  });
}
