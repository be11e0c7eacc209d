import { join, relative } from "node:path";
import type { PromptFile } from "../protocol/workspace.js";
import { MAX_FILES, type ProjectReader } from "./project-reader.js";
import { type ParsedPromptFile, parsePromptFile } from "./prompt-file.js";

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_:-]{0,127}$/u;

/** The skills and commands in `homes`. Of two with one name, a skill wins, then the earlier home. */
export async function findPromptFiles(
  homes: string[],
  reader: ProjectReader,
  variables: Record<string, string>,
): Promise<{ skills: PromptFile[]; commands: PromptFile[] }> {
  const found = new Map<string, ParsedPromptFile>();

  async function add(typedName: string, path: string, skillFolder?: string): Promise<void> {
    // A dot would make `/name` read as a file's path.
    const name = typedName.replaceAll("/", ":").replaceAll(".", "-").normalize();
    if (found.has(name.toLowerCase())) return;
    if (!NAME.test(name)) {
      return reader.skip(skillFolder ?? path, "its name may hold only letters, digits and _ . : -");
    }
    const text = await reader.text(path);
    if (text === undefined) return;
    const file = parsePromptFile(name, text, skillFolder && reader.shown(skillFolder), variables);
    if (!file) return reader.skip(path, "it holds no prompt");
    for (const setting of file.ignored) reader.ignore(path, setting);
    found.set(name.toLowerCase(), file);
  }

  for (const parent of homes.map((home) => join(home, "skills"))) {
    for (const name of await reader.list(parent)) {
      const folder = join(parent, name);
      if (reader.isPast(MAX_FILES, "files of skills", folder)) break;
      const path = await reader.find("SKILL.md", folder);
      if (path) await add(name, path, folder);
    }
  }
  for (const top of homes.map((home) => join(home, "commands"))) {
    for await (const path of reader.markdownUnder(top)) {
      await add(relative(top, path).slice(0, -".md".length), path);
    }
  }
  const all = [...found.values()];
  return {
    skills: all.filter((file) => file.forModel),
    commands: all.filter((file) => !file.forModel),
  };
}
