import * as z from "zod/mini";
import type { Shell } from "../protocol/shell.js";
import type { Tool } from "../protocol/tool.js";
import { defineTool } from "./define.js";

export function taskStopTool(shell: Shell): Tool {
  return defineTool({
    name: "TaskStop",
    description: "End a background job.",
    input: z.object({ task_id: z.string() }),
    run: ({ task_id }) => shell.stopJob(task_id),
  });
}
