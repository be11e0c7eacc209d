import { dirname, join, resolve } from "node:path";
import { isInside } from "../../util/paths.js";
import { FrontMatter } from "../front-matter.js";
import type { ProjectReader } from "../project-reader.js";
import { importsIn, withoutComments, withoutRepeats } from "./markdown.js";

export interface InstructionFile {
  /** The file, as the user would type it. */
  file: string;
  /** With a heading that names the file, and by which compaction knows to keep it. */
  text: string;
  /** For a rule with `paths`: its patterns, and the folder that they start from. */
  only?: { folder: string; patterns: string[] } | undefined;
}

type Scope = InstructionFile["only"];

const MAX_CHARS = 256 * 1024;
const MAX_IMPORT_DEPTH = 4;
const MAX_IMPORTS = 1000;

/** Most words after an `@` name people and packages. A word of this form can only mean a file. */
const MEANS_A_FILE = /^(\.\.?|~)\/|\.md$/i;

/** Reads instruction files and what they import. The limits hold for all of a run's together. */
export class InstructionReader {
  /** The paths and the texts of what is in the system prompt. */
  readonly #inPrompt = new Set<string>();
  #room = MAX_CHARS;

  constructor(
    private readonly reader: ProjectReader,
    private readonly root: string,
  ) {}

  /** All that one folder says. `forPrompt`: what has no `paths` goes into the system prompt. */
  async inFolder(folder: string, forPrompt: boolean): Promise<InstructionFile[]> {
    const reader = this.reader;
    const found: InstructionFile[] = [];
    const seen = forPrompt ? this.#inPrompt : new Set(this.#inPrompt);
    const homes = await reader.homesIn(folder);
    const mains = [
      await reader.find("AGENTS.md", folder),
      await reader.find("CLAUDE.md", folder),
      ...(await Promise.all(homes.map((home) => reader.find("CLAUDE.md", home)))),
      await reader.find("CLAUDE.local.md", folder),
    ];
    let twin = "";
    for (const path of mains) {
      if (path === undefined || seen.has(path)) continue;
      const text = withoutComments((await reader.text(path)) ?? "");
      found.push(...(await this.#take([path], twin ? withoutRepeats(text, twin) : text, seen)));
      if (seen.has(text)) twin ||= text;
    }
    for (const home of homes) {
      for await (const path of reader.markdownUnder(join(home, "rules"))) {
        if (seen.has(path)) continue;
        const rule = new FrontMatter((await reader.text(path)) ?? "");
        const patterns = rule.list("paths") ?? [];
        const everywhere = patterns.length === 0 || patterns.includes("**");
        const only = everywhere ? undefined : { folder, patterns };
        const text = withoutComments(rule.body);
        found.push(...(await this.#take([path], text, only ? new Set(seen) : seen, only)));
      }
    }
    return found;
  }

  /** `chain` is the file, and then the files that imported it. */
  async #take(
    chain: [string, ...string[]],
    text: string,
    seen: Set<string>,
    only?: Scope,
  ): Promise<InstructionFile[]> {
    const [path] = chain;
    seen.add(path);
    if (text === "" || seen.has(text)) return [];
    if (text.length > this.#room) {
      this.reader.skip(path, "the instruction files together are longer than 256 KiB");
      return [];
    }
    this.#room -= text.length;
    seen.add(text);
    const file = this.reader.shown(path);
    const about = only ? `, for ${only.patterns.join(", ")}` : "";
    const found: InstructionFile[] = [
      { file, text: `# Project instructions from ${file}${about}\n\n${text}`, only },
    ];
    for (const typed of importsIn(text)) {
      const imported = await this.#resolve(typed, chain);
      if (imported === undefined || seen.has(imported)) continue;
      const inner = withoutComments((await this.reader.text(imported)) ?? "");
      found.push(...(await this.#take([imported, ...chain], inner, seen, only)));
    }
    return found;
  }

  async #resolve(typed: string, chain: [string, ...string[]]): Promise<string | undefined> {
    const reader = this.reader;
    const [from] = chain;
    const refuse = (why: string): undefined =>
      reader.leaveOut(`The import @${typed} in ${reader.shown(from)}`, why);
    if (reader.isPast(MAX_IMPORTS, "imports", from)) return undefined;
    const path = resolve(dirname(from), typed);
    const isFile = await reader.isFile(path);
    if (!isFile && !MEANS_A_FILE.test(typed)) return undefined;
    if (typed.startsWith("~/") || !isInside(this.root, path)) {
      return refuse("it is outside the repository");
    }
    if (!isFile) return refuse("there is no such file; the path starts at the importing file");
    if (chain.includes(path)) return refuse("the imports form a circle");
    if (chain.length > MAX_IMPORT_DEPTH)
      return refuse(`imports go ${MAX_IMPORT_DEPTH} deep at most`);
    return path;
  }
}
