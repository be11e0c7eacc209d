import * as z from "zod/mini";
import type { CommandResult, Shell } from "../protocol/shell.js";
import type { Tool, ToolOutput } from "../protocol/tool.js";
import { formatDuration, LONGEST_MS } from "../util/duration.js";
import { defineTool } from "./define.js";

export function bashTool(shell: Shell): Tool {
  return defineTool({
    name: "Bash",
    description:
      "Run a bash command. Each call starts in the workspace, and its background jobs end with it.",
    input: z.object({
      command: z.string().check(z.minLength(1)),
      timeout: z.optional(z.number().check(z.nonnegative(), z.describe("ms"))),
    }),
    async run({ command, timeout }, { signal, decision: { grants, readOnly } }) {
      const timeoutMs = timeout ? Math.min(timeout, LONGEST_MS) : undefined;
      const result = await shell.run(command, { signal, timeoutMs, grants, readOnly });
      return result.sandboxFault === undefined
        ? finished(result, timeoutMs)
        : broken(result.sandboxFault);
    },
  });
}

function finished(result: CommandResult, timeoutMs = 0): ToolOutput {
  const { output, exitCode, timedOut, notes } = result;
  const stopped = timedOut ? `Timed out after ${formatDuration(timeoutMs)}.` : "Stopped.";
  const failure = exitCode === null ? stopped : `Exit code ${exitCode}.`;
  const lines = [output.replace(/\n$/, ""), ...notes, exitCode === 0 ? "" : failure];
  return {
    text: lines.filter(Boolean).join("\n") || "(no output)",
    isError: exitCode !== 0,
    response: { stdout: output, stderr: "", interrupted: exitCode === null, isImage: false },
  };
}

function broken(fault: string): ToolOutput {
  const message = `A command could not be run: ${fault.replace(/\.$/, "")}. \`agent doctor\` checks this runner.`;
  return { text: message, isError: true, ending: { reason: "sandbox", message } };
}
