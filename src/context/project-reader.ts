import { basename, dirname, join, relative } from "node:path";
import { messageOf } from "../protocol/ending.js";
import type { Warn } from "../protocol/events.js";
import type { ProjectFiles } from "../protocol/workspace.js";
import { decodeText, isBinary, listOf } from "../util/text.js";

export interface ProjectSource {
  workspace: string;
  files: ProjectFiles;
  canRead(path: string): boolean;
  warn: Warn;
}

const HOMES = [".agents", ".claude"];
const INSTRUCTS = /^((agents|claude|claude\.local)\.md|\.agents|\.claude)$/i;
const MAX_FILE_BYTES = 256 * 1024;
const MAX_FOLDERS = 1000;
const MAX_DEPTH = 4;
const MAX_NAMED_FILES = 5;
export const MAX_FILES = 500;

/** The only way to a project's files. A stranger may have written them, so none can fail a run. */
export class ProjectReader {
  readonly #listings = new Map<string, Promise<Set<string> | string>>();
  readonly #said = new Set<string>();
  readonly #ignored = new Map<string, string[]>();
  readonly #counts = new Map<string, number>();

  constructor(private readonly source: ProjectSource) {}

  /** The names that do not start with a dot. Listings are limited, since links can form a loop. */
  async list(folder: string): Promise<string[]> {
    if (this.isPast(MAX_FOLDERS, "folders", folder)) return [];
    const names = await this.#listing(folder);
    if (typeof names === "string") return this.skip(folder, names) ?? [];
    return [...names].filter((name) => !name.startsWith("."));
  }

  async has(folder: string, name: string): Promise<boolean> {
    return (await this.#names(folder)).has(name);
  }

  async isFile(path: string): Promise<boolean> {
    return (await this.has(dirname(path), basename(path))) && (await this.#names(path)).size === 0;
  }

  /** The path of the file of this name, in any letter case. */
  async find(wanted: string, folder: string): Promise<string | undefined> {
    const names = await this.#names(folder);
    const lower = wanted.toLowerCase();
    const name = names.has(wanted) ? wanted : [...names].find((n) => n.toLowerCase() === lower);
    return name && join(folder, name);
  }

  /** The folder's `.agents` and `.claude`, where they exist. */
  async homesIn(folder: string): Promise<string[]> {
    const names = await this.#names(folder);
    return HOMES.filter((home) => names.has(home)).map((home) => join(folder, home));
  }

  async mayInstruct(folder: string): Promise<boolean> {
    return [...(await this.#names(folder))].some((name) => INSTRUCTS.test(name));
  }

  async *markdownUnder(top: string, folder = top, depth = 0): AsyncGenerator<string> {
    for (const name of await this.list(folder)) {
      const path = join(folder, name);
      if (depth > MAX_DEPTH) {
        return this.#skipFirst(folder, `it lies more than ${MAX_DEPTH} folders deep`);
      }
      if (!/\.md$/i.test(name)) yield* this.markdownUnder(top, path, depth + 1);
      else if (!this.isPast(MAX_FILES, `files of ${basename(top)}`, path)) yield path;
    }
  }

  /** The trimmed text of a file that a listing showed. */
  async text(path: string): Promise<string | undefined> {
    try {
      if (!this.source.canRead(path)) {
        return this.skip(path, "the policy does not allow reading it, or what it links to");
      }
      const bytes = await this.source.files.read(path, MAX_FILE_BYTES);
      if (!bytes) return this.skip(path, "it is not a file, or is a link to nothing");
      return isBinary(bytes)
        ? this.skip(path, "it is not text; save it as UTF-8")
        : decodeText(bytes).trim();
    } catch (error) {
      return this.skip(path, messageOf(error));
    }
  }

  /** Counts one more of these things. The first that is past the limit is named. */
  isPast(limit: number, things: string, path: string): boolean {
    const count = (this.#counts.get(things) ?? 0) + 1;
    this.#counts.set(things, count);
    if (count > limit) this.#skipFirst(path, `only the first ${limit} ${things} are read`);
    return count > limit;
  }

  skip(path: string, why: string): undefined {
    return this.leaveOut(this.shown(path), why);
  }

  leaveOut(what: string, why: string): undefined {
    const message = `${what} is left out: ${why}`;
    if (this.#isNew(message)) this.source.warn("project_file", message);
  }

  /** Notes a setting that has no effect here. `nameIgnored` tells of each once, for all files. */
  ignore(path: string, setting: string): undefined {
    this.#ignored.set(setting, [...(this.#ignored.get(setting) ?? []), this.shown(path)]);
  }

  nameIgnored(): void {
    for (const [setting, files] of this.#ignored) {
      this.warnOfSetting(`${setting} has no effect here, in ${listOf(files, MAX_NAMED_FILES)}`);
    }
  }

  warnOfSetting(message: string): void {
    this.source.warn("project_setting", message);
  }

  /** The path as the model and the user would type it. */
  shown(path: string): string {
    return relative(this.source.workspace, path) || ".";
  }

  /** Unlike `list`, this gives no warning: a folder that cannot be listed counts as empty. */
  async #names(folder: string): Promise<ReadonlySet<string>> {
    const names = await this.#listing(folder);
    return typeof names === "string" ? new Set() : names;
  }

  /** The names, or why there are none. Cached, since under a trusted ref a listing starts git. */
  #listing(folder: string): Promise<Set<string> | string> {
    const listing =
      this.#listings.get(folder) ??
      this.source.files.list(folder).then((names) => new Set(names), messageOf);
    this.#listings.set(folder, listing);
    return listing;
  }

  #skipFirst(path: string, limit: string): void {
    if (this.#isNew(limit)) this.skip(path, limit);
  }

  #isNew(message: string): boolean {
    return this.#said.size < this.#said.add(message).size;
  }
}
