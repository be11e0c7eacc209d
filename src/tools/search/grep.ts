import * as z from "zod/mini";
import type { Tool, ToolContext } from "../../protocol/tool.js";
import { firstBytes } from "../../util/disk.js";
import { resolveLinks } from "../../util/links.js";
import { resolvePath } from "../../util/paths.js";
import { headOf, isBinary, tailOf } from "../../util/text.js";
import { defineTool } from "../define.js";
import type { FileToolOptions } from "../files/file-access.js";
import { clipLine, type FileLine, PAGE_CHARS, pickLines } from "../files/file-lines.js";
import { withPinned } from "../files/pinned.js";
import {
  firstReadable,
  globListFilter,
  page,
  ripgrep,
  type SearchArea,
  searchArea,
  searchFiles,
} from "./ripgrep.js";

const DEFAULT_RESULTS = 200;
const MAX_RESULTS = 2000;
const MAX_CONTEXT = 100;
const LINE_WIDTH = 500;
const ADVICE = "Narrow the pattern, path or glob, or go on with offset.";
/** What models call a type that ripgrep knows by another name. */
const TYPES: Record<string, string> = {
  javascript: "js",
  jsx: "js",
  tsx: "ts",
  rs: "rust",
  yml: "yaml",
};

const amount = z.optional(z.int().check(z.gte(0)));

/** A file's matches: the column of each, by its line. */
type Hits = Map<number, number>;

export function grepTool(options: FileToolOptions): Tool {
  const { workspace } = options;
  return defineTool({
    name: "Grep",
    description: "Search file contents by ripgrep regex. Skips what git ignores.",
    readOnly: true,
    input: z.object({
      pattern: z.string().check(z.minLength(1)),
      path: z.optional(z.string()),
      glob: z.optional(z.string()),
      output_mode: z.optional(z.enum(["content", "files_with_matches", "count"])),
      "-i": z.optional(z.boolean()),
      "-n": z.optional(z.boolean()),
      "-A": amount,
      "-B": amount,
      "-C": amount,
      context: amount,
      type: z.optional(z.string()),
      multiline: z.optional(z.boolean()),
      head_limit: amount,
      offset: amount,
    }),
    unlisted: ["-n", "context"],
    async run(input, context) {
      const { output_mode: mode = "content", head_limit = DEFAULT_RESULTS, offset = 0 } = input;
      const end = offset + Math.min(head_limit || MAX_RESULTS, MAX_RESULTS);
      const area = searchArea(resolvePath(workspace, input.path ?? "."), options);
      if (!area) return "No matches.";
      const pattern = input.multiline ? withEitherLineEnd(input.pattern) : input.pattern;
      const regex = ["--crlf", "--engine=auto", input["-i"] ? "-i" : "-s", "-e", pattern];
      if (input.multiline) regex.push("--multiline", "--multiline-dotall");
      if (input.type) regex.push(`--type=${TYPES[input.type] ?? input.type}`);
      const search = (...args: string[]) =>
        ripgrep([...regex, "--with-filename", ...args], workspace, context.signal);

      // Counting first keeps ripgrep's output small, and no line of a hidden file ever reaches us.
      const count = (...args: string[]) => search("--count", ...args);
      const counts = await searchFiles(count, /([^\0]+)\0(\d+)\r?\n/g, area.root, options);
      const wanted = globListFilter(input.glob ?? "", area.tops);
      const { files, more } = firstReadable([...counts.keys()].filter(wanted), end, area);
      if (files.length === 0) return "No matches.";
      const pastEnd = `There are matches, but none after offset ${offset}.`;
      if (mode !== "content") {
        const suffix = (file: string) => (mode === "count" ? `:${counts.get(file)}` : "");
        const rows = files.slice(offset).map((file) => area.show(file) + suffix(file));
        return page(rows, more, ADVICE) || pastEnd;
      }

      let total = 0;
      const needed = files.filter((file) => {
        const before = total;
        total += Number(counts.get(file));
        return before < end;
      });
      const places = ["--line-number", "--column", "--max-columns=1", "--text", `-m${end}`];
      const found = hitsByFile(await search(...places, "--", ...needed), needed, offset, end);
      const around = input["-C"] ?? input.context ?? 0;
      const view = {
        before: Math.min(input["-B"] ?? around, MAX_CONTEXT),
        after: Math.min(input["-A"] ?? around, MAX_CONTEXT),
        numbered: input["-n"] !== false,
      };
      const { rows, full } = await contentRows(found.hits, view, area, context);
      return page(rows, more || full || Math.max(total, found.total) > end, ADVICE) || pastEnd;
    },
  });
}

/** Read shows no CR, so `\n` stands for CRLF too. A class or a look-behind cannot take a group. */
function withEitherLineEnd(pattern: string): string {
  const parts = /\[(?:\[:\w+:\]|\\.|[^\\\]])+\]|\(\?<[=!][^)]*\)|\\.|\n/g;
  return pattern.replace(parts, (part) => (["\\n", "\n"].includes(part) ? "(?:\\r?\\n)" : part));
}

/** The matching lines from `start` up to `end`, counted through `files` in their order. */
function hitsByFile(output: string, files: string[], start: number, end: number) {
  const all = new Map(files.map((file) => [file, [] as [number, number][]]));
  for (const [, file = "", line, column] of output.matchAll(/([^\0]+)\0(\d+):(\d+):[^\n]*\n/g)) {
    all.get(file)?.push([Number(line), Number(column)]);
  }
  const hits = new Map<string, Hits>();
  let total = 0;
  for (const [file, places] of all) {
    const shown = places.slice(Math.max(0, start - total), Math.max(0, end - total));
    if (shown.length > 0 || places.length === 0) hits.set(file, new Map(shown));
    total += places.length;
  }
  return { hits, total };
}

/** The text comes from the file and not from ripgrep, so that it is masked with its surroundings. */
async function contentRows(
  found: Map<string, Hits>,
  { before, after, numbered }: { before: number; after: number; numbered: boolean },
  area: SearchArea,
  { mask, signal }: ToolContext,
): Promise<{ rows: string[]; full: boolean }> {
  const rows: string[] = [];
  let room = PAGE_CHARS;
  for (const [file, hits] of found) {
    if (room < 0) break;
    const name = area.show(file);
    const real = resolveLinks(file);
    if (!area.canRead(real)) continue;
    if (hits.size === 0 || isBinary(firstBytes(file))) {
      rows.push(`${name}: matches, but cannot be shown as text`);
      continue;
    }
    const ahead = [...hits.keys()].reverse();
    const pick = ({ number, text }: FileLine) => {
      while ((ahead.at(-1) ?? Infinity) + after < number) ahead.pop();
      const next = ahead.at(-1);
      if (next === undefined || room < 0) return "done";
      if (number < next - before) return "skip";
      room -= name.length + Math.min(text.length, LINE_WIDTH);
      return "take";
    };
    let previous = -1;
    const { lines } = await withPinned(real, (path) => pickLines(path, { pick, mask, signal }));
    for (const line of lines) {
      if (before + after > 0 && rows.length > 0 && line.number !== previous + 1) rows.push("--");
      const mark = hits.has(line.number) ? ":" : "-";
      rows.push(
        `${name}${mark}${numbered ? line.number + mark : ""}${excerpt(line, hits.get(line.number) ?? 0)}`,
      );
      previous = line.number;
    }
  }
  return { rows, full: room < 0 };
}

/** The part of a long line around the match. `column` counts bytes. */
function excerpt(line: FileLine, column: number): string {
  if (line.gap === 0 && line.text.length <= LINE_WIDTH) return line.text;
  const bytes = Buffer.from(line.text);
  if (column < LINE_WIDTH / 4 || column > bytes.length) return clipLine(line, LINE_WIDTH);
  const at = bytes.subarray(0, column).toString().length;
  const start = Math.max(0, at - LINE_WIDTH / 2);
  const length = line.text.length + line.gap + line.tail.length;
  const part = tailOf(headOf(line.text.slice(start), LINE_WIDTH), LINE_WIDTH);
  return `[… from character ${start + 1} of ${length} …]${part}`;
}
