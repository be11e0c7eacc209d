import * as z from "zod/mini";
import type { Tool } from "../protocol/tool.js";
import { defineTool } from "./define.js";

export function skillTool(skills: readonly { name: string; expand(args: string): string }[]): Tool {
  return defineTool({
    name: "Skill",
    description: "Load a skill's instructions.",
    readOnly: true,
    input: z.object({ name: z.string() }),
    run({ name }) {
      const skill = skills.find((each) => each.name === name.replace(/^\//, ""));
      if (skill) return skill.expand("");
      const names = skills.map((each) => each.name).join(", ");
      return { text: `There is no skill "${name}". The skills are: ${names}.`, isError: true };
    },
  });
}
