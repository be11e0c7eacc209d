import { join, relative, sep } from "node:path";
import { oneLine } from "../util/text.js";
import { ProjectReader, type ProjectSource } from "./project-reader.js";
import type { PromptFile } from "./prompt-file.js";

export type { PromptFile };

export interface ProjectContext {
  /** A section of the system prompt, or empty. */
  instructions: string;
  /** The same, for the list of skills. */
  skillsSection: string;
  /** What the model may load. Each is a slash command too. */
  skills: PromptFile[];
  /** Slash commands alone: command files, and skills that the model may not load. */
  commands: PromptFile[];
}

export interface ProjectOptions extends ProjectSource {
  /** The repository's root; outside git, the workspace. */
  root: string;
}

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const HOMES = [".agents", ".claude"];
const MAX_INSTRUCTION_CHARS = 256 * 1024;
const MAX_DESCRIPTION_CHARS = 1024;
const MAX_CHARS_OF_ALL_DESCRIPTIONS = 32_000;

interface Level {
  folder: string;
  names: string[];
}

/** What the project tells an agent. One that tells nothing costs a listing of each folder. */
export async function loadProjectContext(options: ProjectOptions): Promise<ProjectContext> {
  const reader = new ProjectReader(options);
  const levels = await Promise.all(
    foldersDown(options.root, options.workspace).map(async (folder) => ({
      folder,
      names: await reader.list(folder),
    })),
  );
  const instructions = await readInstructions(levels, reader);
  const homes = levels
    .toReversed()
    .flatMap(({ folder, names }) =>
      HOMES.filter((home) => names.includes(home)).map((home) => join(folder, home)),
    );
  if (homes.length === 0) return { instructions, skillsSection: "", skills: [], commands: [] };

  const { findPromptFiles } = await import("./find-prompt-files.js");
  const { skills, commands } = await findPromptFiles(homes, reader);
  return { instructions, skillsSection: describeSkills(skills), skills, commands };
}

function foldersDown(root: string, workspace: string): string[] {
  const steps = relative(root, workspace).split(sep).filter(Boolean);
  return [root, ...steps.map((_, index) => join(root, ...steps.slice(0, index + 1)))];
}

async function readInstructions(levels: Level[], reader: ProjectReader): Promise<string> {
  const sections: string[] = [];
  let room = MAX_INSTRUCTION_CHARS;
  for (const level of levels) {
    const found = await instructionsIn(level, reader);
    if (!found) continue;
    if (found.text.length > room) {
      reader.skip(found.path, "the instruction files together are longer than 256 KiB");
      continue;
    }
    room -= found.text.length;
    sections.push(`# Project instructions from ${reader.shown(found.path)}\n\n${found.text}`);
  }
  return sections.join("\n\n");
}

async function instructionsIn({ folder, names }: Level, reader: ProjectReader) {
  for (const wanted of INSTRUCTION_FILES) {
    const file = await reader.textNamed(wanted, folder, names);
    if (file?.text) return file;
  }
  return undefined;
}

function describeSkills(skills: PromptFile[]): string {
  if (skills.length === 0) return "";
  const share = Math.floor(MAX_CHARS_OF_ALL_DESCRIPTIONS / skills.length);
  const limit = Math.min(MAX_DESCRIPTION_CHARS, share);
  const lines = skills.map(({ name, description }) => `- ${name}: ${oneLine(description, limit)}`);
  return `# Skills\n\nWhen one fits the task, load it with the Skill tool first.\n${lines.join("\n")}`;
}
