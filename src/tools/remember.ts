import * as z from "zod/mini";
import type { Tool } from "../protocol/tool.js";
import { defineTool } from "./define.js";

export function rememberTool(memory: { remember(note: string): Promise<void> }): Tool {
  return defineTool({
    name: "Remember",
    description: "Keep one short, lasting fact about this project for later runs.",
    input: z.object({ note: z.string() }),
    async run({ note }) {
      await memory.remember(note);
      return "Remembered.";
    },
  });
}
