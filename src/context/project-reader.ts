import { join, relative } from "node:path";
import { messageOf } from "../protocol/ending.js";
import type { Warn } from "../protocol/events.js";
import type { ProjectFiles } from "../protocol/workspace.js";
import { decodeText, isBinary } from "../util/text.js";

export interface ProjectSource {
  workspace: string;
  files: ProjectFiles;
  canRead(path: string): boolean;
  warn: Warn;
}

const MAX_FILE_BYTES = 256 * 1024;

/** The only way to a project's files. A stranger may have written them, so none can fail a run. */
export class ProjectReader {
  readonly #source: ProjectSource;

  constructor(source: ProjectSource) {
    this.#source = source;
  }

  async list(folder: string): Promise<string[]> {
    try {
      return await this.#source.files.list(folder);
    } catch (error) {
      this.skip(folder, messageOf(error));
      return [];
    }
  }

  /** The trimmed text of a file that a listing showed. */
  async text(path: string): Promise<string | undefined> {
    try {
      if (!this.#source.canRead(path)) {
        return this.skip(path, "the policy does not allow reading it, or what it links to");
      }
      const bytes = await this.#source.files.read(path, MAX_FILE_BYTES);
      if (!bytes) return this.skip(path, "it is not a file, or is a link to nothing");
      return isBinary(bytes)
        ? this.skip(path, "it is not text; save it as UTF-8")
        : decodeText(bytes).trim();
    } catch (error) {
      return this.skip(path, messageOf(error));
    }
  }

  /** The file of this name among a folder's `names`, in any letter case. */
  async textNamed(wanted: string, folder: string, names: string[]) {
    const lower = wanted.toLowerCase();
    const name = names.includes(wanted) ? wanted : names.find((n) => n.toLowerCase() === lower);
    if (name === undefined) return undefined;
    const path = join(folder, name);
    const text = await this.text(path);
    return text === undefined ? undefined : { path, text };
  }

  skip(path: string, why: string): undefined {
    this.#source.warn("project_file", `${this.shown(path)} is left out: ${why}`);
  }

  /** The path as the model and the user would type it. */
  shown(path: string): string {
    return relative(this.#source.workspace, path) || ".";
  }
}
