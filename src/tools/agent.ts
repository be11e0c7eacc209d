import * as z from "zod/mini";
import type { Tool, ToolContext, ToolOutput } from "../protocol/tool.js";
import { defineTool } from "./define.js";

export function agentTool(
  start: (prompt: string, context: ToolContext) => Promise<ToolOutput>,
): Tool {
  return defineTool({
    name: "Agent",
    description:
      "Hand a self-contained job to a sub-agent with your tools. It sees only the prompt, and only its answer returns.",
    input: z.object({
      prompt: z.string().check(z.trim(), z.minLength(1)),
      description: z.optional(z.string()),
    }),
    untimed: true,
    run: ({ prompt }, context) => start(prompt, context),
  });
}
