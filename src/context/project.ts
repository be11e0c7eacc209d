import { join } from "node:path";
import { foldersUp, isInside } from "../util/paths.js";
import { oneLine } from "../util/text.js";
import { LocalInstructions } from "./instructions/local.js";
import type { InstructionFile, InstructionReader } from "./instructions/read.js";
import { ProjectReader, type ProjectSource } from "./project-reader.js";
import type { PolicyInUse } from "./unread-settings.js";

export type ProjectContext = Awaited<ReturnType<typeof loadProjectContext>>;

export interface ProjectOptions extends ProjectSource {
  /** The repository's root; outside git, the workspace. */
  root: string;
  /** What `${NAME}` stands for in skills and commands. */
  variables: Record<string, string>;
  policy: PolicyInUse;
}

const SKILLS_HEADING = "# Skills\n\nWhen one fits the task, load it with the Skill tool first.";
const SUB_FOLDER_PARTS = ["skills", "commands", "agents"];
const MAX_DESCRIPTION_CHARS = 1024;
const MAX_CHARS_OF_ALL_DESCRIPTIONS = 32_000;

/** Loads instructions, skills, commands and sub-agents. Without any, it only lists the folders. */
export async function loadProjectContext(options: ProjectOptions) {
  const { root, workspace } = options;
  const reader = new ProjectReader(options);
  let instructionReader: Promise<InstructionReader> | undefined;
  const instructionsIn = async (folder: string, forPrompt: boolean): Promise<InstructionFile[]> => {
    if (!(await reader.mayInstruct(folder))) return [];
    instructionReader ??= import("./instructions/read.js").then(
      ({ InstructionReader }) => new InstructionReader(reader, root),
    );
    return (await instructionReader).inFolder(folder, forPrompt);
  };
  const inSubFolder = async (folder: string): Promise<InstructionFile[]> => {
    await nameUnloadedParts(folder, reader);
    return instructionsIn(folder, false);
  };

  const found: InstructionFile[] = [];
  const homes: string[] = [];
  const folders = foldersUp(workspace).filter((folder) => isInside(root, folder));
  for (const folder of folders.reverse()) {
    await reader.list(folder);
    found.push(...(await instructionsIn(folder, true)));
    homes.unshift(...(await reader.homesIn(folder)));
    if ((await reader.has(folder, ".claude")) || (await reader.has(folder, ".mcp.json"))) {
      const { nameUnreadSettings } = await import("./unread-settings.js");
      await nameUnreadSettings(folder, reader, options.policy);
    }
  }
  const rules = found.filter(({ only }) => only);
  const { skills, commands, agents } = await loadPrompts(homes, reader, options);
  return {
    /** The instructions that go into the system prompt. */
    instructions: found.filter(({ only }) => !only),
    /** The instructions that are sent once the model works on their folder or files. */
    local: new LocalInstructions(workspace, reader, inSubFolder, rules),
    /** A section of the system prompt that lists the skills, or empty. */
    skillsSection: skills.length > 0 ? `${SKILLS_HEADING}\n${described(skills)}` : "",
    /** What the model may load. Each is a slash command too. */
    skills,
    /** Slash commands alone: command files, and skills that the model may not load. */
    commands,
    agents,
  };
}

async function loadPrompts(homes: string[], reader: ProjectReader, options: ProjectOptions) {
  if (homes.length === 0) return { skills: [], commands: [], agents: [] };
  const { findPromptFiles } = await import("./find-prompt-files.js");
  const { findAgentFiles } = await import("./agent-files.js");
  const prompts = await findPromptFiles(homes, reader, options.variables);
  const agents = await findAgentFiles(homes, reader, options.policy);
  reader.nameIgnored();
  return { ...prompts, agents };
}

/** A line for each skill or sub-agent. The more there are, the shorter each description is. */
export function described(files: readonly { name: string; description: string }[]): string {
  const share = Math.floor(MAX_CHARS_OF_ALL_DESCRIPTIONS / files.length);
  const limit = Math.min(MAX_DESCRIPTION_CHARS, share);
  return files
    .map(({ name, description }) => `- ${name}: ${oneLine(description, limit)}`)
    .join("\n");
}

async function nameUnloadedParts(folder: string, reader: ProjectReader): Promise<void> {
  for (const home of await reader.homesIn(folder)) {
    for (const part of SUB_FOLDER_PARTS) {
      if (!(await reader.has(home, part))) continue;
      reader.skip(join(home, part), `it counts only with --cwd ${reader.shown(folder)}`);
    }
  }
}
