import * as z from "zod/mini";
import type { Tool } from "../../protocol/tool.js";
import { statIfThere } from "../../util/disk.js";
import { decodeText, encodingOf, type Mask, plural } from "../../util/text.js";
import { defineTool } from "../define.js";
import { findMatches, lineNumbers, replaceMatches } from "./edit-text.js";
import { type FileToolOptions, namedFile, regularFile } from "./file-access.js";
import { canEncode, isLegacy, maySplitCharacter, refuseGapNotes, textBytes } from "./intact.js";
import { savePinned } from "./pinned.js";

const MAX_EDIT_BYTES = 32 * 1024 * 1024;
const LISTED_LINES = 20;

export function editTool(options: FileToolOptions): Tool {
  return defineTool({
    name: "Edit",
    description: "Replace exact text in a file. It must match once, unless replace_all.",
    input: z.object({
      file_path: z.string().check(z.minLength(1)),
      old_string: z.string(),
      new_string: z.string(),
      replace_all: z.optional(z.boolean()),
    }),
    async run({ file_path: name, old_string, new_string, replace_all = false }, { mask }) {
      if (old_string === "") throw new Error("old_string is empty. Write creates a file.");
      if (old_string === new_string) throw new Error("old_string and new_string are the same.");
      const { real, isPrivate } = namedFile(name, "write", options);
      const stats = regularFile(statIfThere(real), name);
      if (stats.size > MAX_EDIT_BYTES) {
        throw new Error(`${name} is over Edit's limit of 32 MB. Change it with a shell command.`);
      }
      const bytes = await textBytes(real, name);
      refuseGapNotes(new_string, bytes);
      if (!canEncode(old_string + new_string, bytes)) {
        throw new Error(
          `${name} is not UTF-8, so both strings must be ASCII. Match beside the bytes shown as \ufffd, and write other characters as escapes.`,
        );
      }
      const file = editable(bytes);
      const matches = findMatches(file.text, file.encode(old_string), !replace_all);
      if (matches.spans.length === 0) throw new Error(await noMatch(name, bytes, old_string, mask));

      const count = matches.spans.length;
      const lines = lineNumbers(file.text, matches.spans.slice(0, LISTED_LINES));
      const where = `line${count > 1 ? "s" : ""} ${lines.join(", ")}${count > LISTED_LINES ? ", …" : ""}`;
      if (count > 1 && !replace_all) {
        throw new Error(
          `old_string matches ${count} times in ${name}, at ${where}. Add text around it to pick one, or set replace_all.`,
        );
      }
      const unsure = matches.spans.filter(([start]) => maySplitCharacter(bytes, start));
      if (unsure.length > 0 && isLegacy(bytes)) {
        throw new Error(
          `${name} is not UTF-8, and the match at line ${lineNumbers(file.text, unsure)[0]} may begin inside a character. Begin old_string elsewhere, or use a shell command.`,
        );
      }
      const edited = file.toBytes(replaceMatches(file.text, matches, file.encode(new_string)));
      if (edited.equals(bytes)) return `${name} already has this content.`;
      await savePinned(real, edited);
      if (!isPrivate) options.onWrite?.(real);
      return `Edited ${name}: ${plural(count, "replacement")}, at ${where}.`;
    },
  });
}

/** Reads each code unit of a file as one character, so that unedited bytes are written back as is. */
export function editable(bytes: Buffer) {
  const encoding = encodingOf(bytes);
  if (encoding === "utf-8") {
    return {
      text: bytes.toString("latin1"),
      encode: (text: string) => Buffer.from(text).toString("latin1"),
      toBytes: (text: string) => Buffer.from(text, "latin1"),
    };
  }
  const ordered = (units: Buffer) => (encoding === "utf-16be" ? units.swap16() : units);
  const even = bytes.length - (bytes.length % 2);
  return {
    text: ordered(Buffer.from(bytes.subarray(0, even))).toString("utf16le"),
    encode: (text: string) => text,
    toBytes: (text: string) =>
      Buffer.concat([ordered(Buffer.from(text, "utf16le")), bytes.subarray(even)]),
  };
}

async function noMatch(name: string, bytes: Buffer, wanted: string, mask: Mask): Promise<string> {
  const { lookAlikesBetween, nearestText } = await import("./nearest-text.js");
  const text = decodeText(bytes);
  const masked = mask(text);
  const parts = [`old_string was not found in ${name}.`];
  if (masked !== text && wanted.includes("***")) {
    parts.push("*** stands for a secret and cannot be matched: match the text beside it.");
  }
  const nearest = nearestText(masked, wanted);
  parts.push(nearest ? `The nearest text is:\n${nearest}` : "Read the file for its present text.");
  const lookAlikes = nearest && lookAlikesBetween(nearest, wanted);
  return parts.join(" ") + (lookAlikes ? `\n${lookAlikes}` : "");
}
