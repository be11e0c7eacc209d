import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import type { Tool, ToolContext } from "../../protocol/tool.js";
import { firstBytes, statIfThere } from "../../util/disk.js";
import { isBinary, plural } from "../../util/text.js";
import { defineTool } from "../define.js";
import { type FileToolOptions, namedFile, regularFile } from "./file-access.js";
import { clipLine, PAGE_CHARS, pickLines } from "./file-lines.js";
import { checkImageBytes, imageBlock, imageType } from "./image.js";
import { withPinned } from "./pinned.js";

const DEFAULT_LINES = 2000;
const LINE_WIDTH = 20_000;
/** The lines of a larger file are not counted to its end. */
const COUNTED_BYTES = 16 * 1024 * 1024;

export function readTool(options: FileToolOptions): Tool {
  return defineTool({
    name: "Read",
    description: "Read a text file as numbered lines, or see an image.",
    readOnly: true,
    input: z.object({
      file_path: z.string().check(z.minLength(1)),
      offset: z.optional(z.int().check(z.gte(0), z.describe("First line"))),
      limit: z.optional(z.int().check(z.gte(1))),
    }),
    run({ file_path: name, offset, limit = DEFAULT_LINES }, context) {
      const { real } = namedFile(name, "read", options);
      const { size } = regularFile(statIfThere(real), name);
      return withPinned(real, (path) => {
        const start = firstBytes(path);
        if (imageType(start)) {
          checkImageBytes(size, name);
          const image = imageBlock(readFileSync(path), name);
          if (image) return { text: `${name} is an image of ${size} bytes.`, images: [image] };
        }
        if (isBinary(start))
          throw new Error(`${name} is a binary file of ${size} bytes, not text.`);
        return readPage({ path, name, size }, offset || 1, limit, context);
      });
    },
  });
}

async function readPage(
  file: { path: string; name: string; size: number },
  first: number,
  limit: number,
  { mask, signal }: ToolContext,
): Promise<string> {
  let room = PAGE_CHARS;
  const { lines, total } = await pickLines(file.path, {
    pick({ number, text }) {
      if (number < first) return "skip";
      room -= Math.min(text.length, LINE_WIDTH + 100) + `${number}\t\n`.length;
      return number < first + limit && room >= 0 ? "take" : "done";
    },
    count: file.size <= COUNTED_BYTES,
    mask,
    signal,
  });
  const last = lines.at(-1)?.number;
  if (total === 0) return `${file.name} is empty.`;
  if (last === undefined) {
    throw new Error(
      `${file.name} has ${plural(total ?? 0, "line")}: offset ${first} is past its end.`,
    );
  }
  const rows = lines.map((line) => `${line.number}\t${clipLine(line, LINE_WIDTH)}`);
  if (lines.some((line) => line.gap > 0 || line.text.length > LINE_WIDTH)) {
    rows.push("[A shell command such as cut -c can show the middle of a long line.]");
  }
  if (last !== total) {
    const whole = total ?? `a file of ${file.size} bytes`;
    rows.push(`[Lines ${first}-${last} of ${whole}. Read on with offset ${last + 1}.]`);
  }
  return rows.join("\n");
}
