import * as z from "zod/mini";
import type { CommandResult, Shell } from "../protocol/shell.js";
import type { CallObserver, Tool, ToolOutput } from "../protocol/tool.js";
import { formatDuration, LONGEST_MS } from "../util/duration.js";
import { defineTool } from "./define.js";

/** Commands that the model runs to see their output, which is therefore not shortened. */
const SHOWS =
  /^\s*(?:cat|head|tail|sed|awk|grep|rg|jq|yq|diff|ls|find|tree|nl|sort|cut|curl|gh|git(?: -[cC] \S+| --\S+)* (?:diff|show|log|blame|grep|ls-files)|(?:node|python3?|ruby|perl) -[cep])(?:\s|$)/;
/** Commands that change a file in git's index alone. */
const INDEX_ONLY = /\bgit (?:rm|add|update-index)\b[^|;&\n]* --(?:cached|chmod|renormalize)\b/;
const NOT_IN_PATCH =
  "A change to git's index alone is not in the run's patch. If the task needs it, change or delete the file itself.";

export function bashTool(shell: Shell, offersJobs = true): Tool {
  return defineTool({
    name: "Bash",
    description:
      "Run a bash command. Each call starts in the workspace, and its processes end with it.",
    input: z.object({
      command: z.string().check(z.minLength(1)),
      timeout: z.optional(z.number().check(z.nonnegative(), z.describe("ms"))),
      run_in_background: z.optional(z.boolean().check(z.describe("for a server"))),
    }),
    unlisted: offersJobs ? [] : ["run_in_background"],
    async run({ command, timeout, run_in_background: background }, { signal, decision }) {
      const timeoutMs = timeout ? Math.min(timeout, LONGEST_MS) : undefined;
      const { grants, readOnly } = decision;
      const brief = !readOnly && !endsByShowing(command);
      const options = { signal, timeoutMs, grants, readOnly, brief, background };
      const result = await shell.run(command, { ...options, envSpans: grants?.envSpans });
      const notes = INDEX_ONLY.test(command) ? [...result.notes, NOT_IN_PATCH] : result.notes;
      if (result.sandboxFault === undefined) return finished({ ...result, notes }, timeoutMs);
      const message = `A command could not be run: ${result.sandboxFault.replace(/\.$/, "")}. \`agent doctor\` checks this runner.`;
      return { text: message, isError: true, ending: { reason: "sandbox", message } };
    },
  });
}

export function taskStopTool(shell: Shell): Tool {
  return defineTool({
    name: "TaskStop",
    description: "End a background job.",
    input: z.object({ task_id: z.string() }),
    run: ({ task_id }) => shell.stopJob(task_id),
  });
}

/** Adds to any tool's result that a job has ended. */
export function jobNews(shell: Shell): CallObserver {
  return {
    after() {
      const context = shell.news().join("\n");
      return context ? Promise.resolve({ context }) : undefined;
    },
  };
}

/**
 * Whether the line's last command shows something. Only the length of the result
 * rests on this, so a rough reading of the line will do.
 */
function endsByShowing(command: string): boolean {
  const unquoted = command.replace(/\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|\d?>&\d/g, "");
  return SHOWS.test(unquoted.split(/[|;&\n]/).findLast((part) => part.trim()) ?? "");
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
