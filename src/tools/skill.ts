import * as z from "zod/mini";
import type { Tool } from "../protocol/tool.js";
import type { PromptFile } from "../protocol/workspace.js";
import { defineTool } from "./define.js";

export function skillTool(skills: readonly PromptFile[]): Tool {
  const text = z.optional(z.string());
  return defineTool({
    name: "Skill",
    description: "Load a skill's instructions by its name.",
    readOnly: true,
    // Claude is used to calling the name `skill`.
    input: z.object({ name: text, skill: text, args: text }),
    run({ skill, name = skill ?? "", args = "" }) {
      const found = skillNamed(name.replace(/^\//, ""), skills);
      if (found) return found.expand(args);
      const names = skills.map((each) => each.name).join(", ");
      return { text: `There is no skill "${name}". The skills are: ${names}.`, isError: true };
    },
  });
}

export function skillNamed(name: string, skills: readonly PromptFile[]): PromptFile | undefined {
  return skills.find((each) => each.name === name) ?? skills.find((each) => each.alias === name);
}
