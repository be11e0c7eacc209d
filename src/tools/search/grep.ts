import * as z from "zod/mini";
import type { Tool, ToolContext } from "../../protocol/tool.js";
import { resolvePath } from "../../util/paths.js";
import { headOf, isBinary, tailOf } from "../../util/text.js";
import { defineTool } from "../define.js";
import type { FileToolOptions } from "../files/file-access.js";
import { clipLine, type FileLine, firstBytes, pickLines } from "../files/file-lines.js";
import {
  firstReadable,
  globFilter,
  isSearchable,
  listedPath,
  PAGE_CHARS,
  page,
  ripgrep,
} from "./ripgrep.js";

const DEFAULT_RESULTS = 200;
const MAX_RESULTS = 2000;
const MAX_CONTEXT = 100;
const LINE_WIDTH = 500;
const ADVICE = "Narrow the pattern, path or glob, or raise head_limit.";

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
      "-C": z.optional(z.int().check(z.gte(0))),
      head_limit: z.optional(z.int().check(z.gte(0))),
    }),
    async run(input, context) {
      const { output_mode: mode = "content", head_limit = DEFAULT_RESULTS } = input;
      const limit = Math.min(head_limit || MAX_RESULTS, MAX_RESULTS);
      const root = resolvePath(workspace, input.path ?? ".");
      if (!isSearchable(root, options)) return "No matches.";
      const regex = ["--crlf", "--engine=auto", input["-i"] ? "-i" : "-s", "-e", input.pattern];
      const search = (...args: string[]) =>
        ripgrep([...regex, "--with-filename", ...args], workspace, context.signal);

      // Counting first keeps ripgrep's output small, and no line of a hidden file ever reaches us.
      const counted = (await search("--count", "--", root)).matchAll(/([^\0]+)\0(\d+)\r?\n/g);
      const counts = new Map([...counted].map(([, file = "", count]) => [file, Number(count)]));
      const wanted = input.glob ? globFilter(input.glob, [root, workspace]) : () => true;
      const { files, more } = firstReadable([...counts.keys()].filter(wanted), limit, options);
      if (files.length === 0) return "No matches.";
      if (mode !== "content") {
        const suffix = (file: string) => (mode === "count" ? `:${counts.get(file)}` : "");
        const rows = files.map((file) => listedPath(workspace, file) + suffix(file));
        return page(rows, more, ADVICE);
      }

      let total = 0;
      const needed = files.filter((file) => {
        const before = total;
        total += counts.get(file) ?? 0;
        return before < limit;
      });
      const places = ["--line-number", "--column", "--max-columns=1", "--text", `-m${limit}`];
      const hits = hitsByFile(await search(...places, "--", ...needed), needed, limit);
      const around = Math.min(input["-C"] ?? 0, MAX_CONTEXT);
      const { rows, full } = await contentRows(hits, around, workspace, context);
      return page(rows, more || full || total > limit, ADVICE);
    },
  });
}

/** The first `limit` matches, in the order of `files`. */
function hitsByFile(output: string, files: string[], limit: number): Map<string, Hits> {
  const all = new Map(files.map((file) => [file, [] as [number, number][]]));
  for (const [, file = "", line, column] of output.matchAll(/([^\0]+)\0(\d+):(\d+):[^\n]*\n/g)) {
    all.get(file)?.push([Number(line), Number(column)]);
  }
  let room = limit;
  return new Map(
    [...all].map(([file, places]) => {
      const hits = new Map(places.slice(0, room));
      room -= hits.size;
      return [file, hits];
    }),
  );
}

/** The text comes from the file and not from ripgrep, so that it is masked with its surroundings. */
async function contentRows(
  found: Map<string, Hits>,
  around: number,
  workspace: string,
  { mask, signal }: ToolContext,
): Promise<{ rows: string[]; full: boolean }> {
  const rows: string[] = [];
  let room = PAGE_CHARS;
  for (const [file, hits] of found) {
    if (room < 0) break;
    const name = listedPath(workspace, file);
    if (hits.size === 0 || isBinary(firstBytes(file))) {
      rows.push(`${name}: matches, but cannot be shown as text`);
      continue;
    }
    const ahead = [...hits.keys()].reverse();
    const pick = ({ number, text }: FileLine) => {
      while ((ahead.at(-1) ?? Infinity) + around < number) ahead.pop();
      const next = ahead.at(-1);
      if (next === undefined || room < 0) return "done";
      if (number < next - around) return "skip";
      room -= name.length + Math.min(text.length, LINE_WIDTH);
      return "take";
    };
    let previous = -1;
    for (const line of (await pickLines(file, { pick, mask, signal })).lines) {
      if (around > 0 && rows.length > 0 && line.number !== previous + 1) rows.push("--");
      const mark = hits.has(line.number) ? ":" : "-";
      rows.push(`${name}${mark}${line.number}${mark}${excerpt(line, hits.get(line.number) ?? 0)}`);
      previous = line.number;
    }
  }
  return { rows, full: room < 0 };
}

/** Of a long line, the part around the match. `column` counts bytes. */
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
