import { join } from "node:path";
import type { ProjectReader } from "./project-reader.js";
import { type ParsedPromptFile, type PromptFile, parsePromptFile } from "./prompt-file.js";

const MAX_FILES = 500;
const MAX_FOLDERS = 1000;
const MAX_COMMAND_DEPTH = 4;
const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_:-]{0,127}$/u;

/** The skills and commands in `homes`. Of two with one name, a skill wins, then the earlier home. */
export async function findPromptFiles(
  homes: string[],
  reader: ProjectReader,
): Promise<{ skills: PromptFile[]; commands: PromptFile[] }> {
  const search = new Search(reader);
  for (const home of homes) await search.skills(join(home, "skills"));
  for (const home of homes) await search.commands(join(home, "commands"), []);
  const all = [...search.found.values()];
  return {
    skills: all.filter((file) => file.forModel),
    commands: all.filter((file) => !file.forModel),
  };
}

class Search {
  readonly found = new Map<string, ParsedPromptFile>();
  readonly #reader: ProjectReader;
  readonly #limitsMet = new Set<string>();
  #files = 0;
  #folders = 0;

  constructor(reader: ProjectReader) {
    this.#reader = reader;
  }

  async skills(parent: string): Promise<void> {
    for (const entry of await this.#list(parent)) {
      const name = nameOf([entry]);
      const folder = join(parent, entry);
      const names = await this.#list(folder);
      if (names.length === 0 || !this.#admits(name, folder)) continue;
      const file = await this.#reader.textNamed("SKILL.md", folder, names);
      if (file) this.#add(name, file.path, file.text, this.#reader.shown(folder));
    }
  }

  async commands(folder: string, prefix: string[]): Promise<void> {
    for (const entry of await this.#list(folder)) {
      const path = join(folder, entry);
      if (prefix.length > MAX_COMMAND_DEPTH) {
        return this.#warnOnce(folder, `it lies more than ${MAX_COMMAND_DEPTH} folders deep`);
      }
      if (!/\.md$/i.test(entry)) {
        await this.commands(path, [...prefix, entry]);
        continue;
      }
      const name = nameOf([...prefix, entry.slice(0, -".md".length)]);
      if (!this.#admits(name, path)) continue;
      const text = await this.#reader.text(path);
      if (text !== undefined) this.#add(name, path, text);
    }
  }

  #add(name: string, path: string, text: string, skillFolder?: string): void {
    const file = parsePromptFile(name, text, skillFolder);
    if (file) this.found.set(name.toLowerCase(), file);
    else this.#reader.skip(path, "it holds no prompt");
  }

  /** Counted, because links can make a few folders look like countless ones. */
  async #list(folder: string): Promise<string[]> {
    if (this.#isPast(++this.#folders, MAX_FOLDERS, "folders", folder)) return [];
    return (await this.#reader.list(folder)).filter((name) => !name.startsWith("."));
  }

  #admits(name: string, path: string): boolean {
    if (this.found.has(name.toLowerCase())) return false;
    if (this.#isPast(++this.#files, MAX_FILES, "files", path)) return false;
    if (NAME.test(name)) return true;
    this.#reader.skip(path, "its name may hold only letters, digits and _ . : -");
    return false;
  }

  #isPast(count: number, limit: number, things: string, path: string): boolean {
    if (count <= limit) return false;
    this.#warnOnce(path, `only the first ${limit} ${things} of skills and commands are read`);
    return true;
  }

  #warnOnce(path: string, limit: string): void {
    if (!this.#limitsMet.has(limit)) this.#reader.skip(path, limit);
    this.#limitsMet.add(limit);
  }
}

/** A dot would make `/name` read as a file's path. */
function nameOf(parts: string[]): string {
  return parts.join(":").replaceAll(".", "-").normalize();
}
