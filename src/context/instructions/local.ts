/** The instructions that are due only once the model works in a sub-folder, or on certain files. */
import { join, relative, resolve } from "node:path";
import { factsOf, takesFilePath } from "../../protocol/built-in-tools.js";
import type { ToolUseBlock } from "../../protocol/messages.js";
import { resolvePath } from "../../util/paths.js";
import type { ProjectReader } from "../project-reader.js";
import type { InstructionFile } from "./read.js";

/** Instructions inside a dependency were written by a stranger, and are never sent. */
const FOREIGN_FOLDER = /^(\.git|node_modules|site-packages|vendor)$/;
const MAX_WORDS = 100;

export class LocalInstructions {
  readonly #folders = new Map<string, Promise<InstructionFile[]>>();

  constructor(
    private readonly workspace: string,
    private readonly reader: ProjectReader,
    private readonly read: (folder: string) => Promise<InstructionFile[]>,
    /** The rules with `paths` that the workspace and the folders above it have. */
    readonly rules: InstructionFile[],
  ) {}

  /** What holds for the files that the call names. */
  async forCall({ name, input }: ToolUseBlock): Promise<InstructionFile[]> {
    const { rules } = factsOf(name);
    const named = takesFilePath(name) ? input.file_path : rules === "search" && input.path;
    const isCommand = rules === "run" && typeof input.command === "string";
    const paths = typeof named === "string" ? [resolvePath(this.workspace, named)] : [];
    const found = new Set(this.rules);
    for (const path of isCommand ? this.#pathsIn(input.command as string) : paths) {
      const { instructions, exists } = await this.downTo(path);
      if (isCommand && exists) paths.push(path);
      for (const each of instructions) found.add(each);
    }
    const all = [...found];
    if (!all.some(({ only }) => only)) return all;
    return (await import("./rule-paths.js")).applyingTo(paths, all, this.reader);
  }

  /** Any word may be a path. A wrong guess costs a look at a listing that is already known. */
  #pathsIn(command: string): string[] {
    const paths = new Set<string>();
    let folder = this.workspace;
    let last = "";
    for (const word of command.split(/[\s;&|<>()"'=]+/, MAX_WORDS).filter(Boolean)) {
      const path = resolve(folder, word);
      paths.add(path);
      if (last === "cd") folder = path;
      last = word;
    }
    return [...paths];
  }

  /** What the folders say that lie between the workspace and the path, as far as they exist. */
  async downTo(path: string): Promise<{ instructions: InstructionFile[]; exists: boolean }> {
    const instructions: InstructionFile[] = [];
    let folder = this.workspace;
    for (const name of relative(this.workspace, path).split("/")) {
      if (FOREIGN_FOLDER.test(name) || !(await this.reader.has(folder, name))) {
        return { instructions, exists: false };
      }
      folder = join(folder, name);
      // What `.claude` holds belongs to the folder above it.
      if (name === ".claude" || name === ".agents") continue;
      const reading = this.#folders.get(folder) ?? this.read(folder);
      this.#folders.set(folder, reading);
      instructions.push(...(await reading));
    }
    return { instructions, exists: true };
  }
}
