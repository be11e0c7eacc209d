import * as z from "zod/mini";
import type { Tool } from "../../protocol/tool.js";
import { MASKED } from "../../secrets/mask.js";
import { statIfThere } from "../../util/disk.js";
import { decodeText, type Mask, plural } from "../../util/text.js";
import { defineTool } from "../define.js";
import { editable } from "./edit.js";
import { withLineEnds } from "./edit-text.js";
import { type FileToolOptions, namedFile, regularFile } from "./file-access.js";
import { canEncode, refuseGapNotes, textBytes } from "./intact.js";
import { savePinned } from "./pinned.js";

const MAX_COMPARED_BYTES = 32 * 1024 * 1024;
const BOM = "\ufeff";

export function writeTool(options: FileToolOptions): Tool {
  return defineTool({
    name: "Write",
    description: "Create or replace a file, and any missing folders.",
    input: z.object({ file_path: z.string().check(z.minLength(1)), content: z.string() }),
    async run({ file_path: name, content }, { mask }) {
      if (name.endsWith("/")) throw new Error(`${name} names a folder. Give a file's path.`);
      const { real, isPrivate } = namedFile(name, "write", options);
      const found = statIfThere(real);
      const old =
        found && regularFile(found, name).size <= MAX_COMPARED_BYTES
          ? await textBytes(real, name)
          : undefined;
      refuseGapNotes(content, old);
      if (old && !canEncode(content, old)) {
        throw new Error(
          `Not written: ${name} is not UTF-8, so only ASCII can be written to it. Use Edit, or convert it first, as with iconv.`,
        );
      }
      const text =
        old && content.includes(MASKED) ? unmasked(content, decodeText(old), mask) : content;
      const bytes = old ? inFormOf(old, text) : Buffer.from(text);
      const keptForm = bytes.equals(Buffer.from(text))
        ? ""
        : " It keeps its encoding and line ends; only a shell command changes those.";
      if (old?.equals(bytes)) return `${name} already has this content.${keptForm}`;
      await savePinned(real, bytes);
      if (!isPrivate) options.onWrite?.(real);
      const note = text === content ? "" : ` The secrets that you saw as ${MASKED} were kept.`;
      return `${found ? "Replaced" : "Created"} ${name} (${plural(bytes.length, "byte")}).${keptForm}${note}`;
    },
  });
}

/** Read shows no encoding, BOM or CRLF, so the model cannot keep them by itself. */
function inFormOf(old: Buffer, content: string): Buffer {
  const { text, encode, toBytes } = editable(old);
  const hidesCrlf = text.includes("\r\n") && !content.includes("\r");
  const bom = text.startsWith(encode(BOM)) && !content.startsWith(BOM) ? BOM : "";
  const encoded = encode(bom + content);
  return toBytes(hidesCrlf ? withLineEnds(encoded, text, "\r\n") : encoded);
}

/** Puts the secret back into each line that the model writes as it saw it, with `***`. */
function unmasked(content: string, old: string, mask: Mask): string {
  const [real, shown] = [old.split("\n"), mask(old).split("\n")];
  const hidden = new Map<string, string[]>();
  for (const [index, line] of shown.entries()) {
    const original = real[index]?.trim() ?? "";
    if (line.trim() === original) continue;
    hidden.set(line.trim(), [...(hidden.get(line.trim()) ?? []), original]);
  }
  const plain = new Set(real.map((line) => line.trim()));
  let unexplained: string | undefined;
  const restored = content.replace(/\S.*\S/g, (line) => {
    if (!line.includes(MASKED)) return line;
    const original = hidden.get(line)?.shift();
    if (original === undefined && !plain.has(line)) unexplained ??= line;
    return original ?? line;
  });
  if (unexplained === undefined || [...hidden.values()].every((left) => left.length === 0)) {
    return restored;
  }
  throw new Error(
    `Not written: ${MASKED} in this file stands for a secret, which this line would lose: ${unexplained}\nKeep such a line as it is, or use Edit on the text beside the secret.`,
  );
}
