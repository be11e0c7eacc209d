import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { saveFile } from "../util/save-file.js";
import { clip, decodeText, isBinary, type Mask } from "../util/text.js";

export interface Memory {
  /** The notes as Markdown, masked and bounded; empty if there are none. */
  notes(): string;
  /** Rejects, with the file as it was, if the note cannot be kept. */
  remember(note: string): Promise<void>;
}

const VERSION = 1;
const MARKER = /^\s*<!--\s*checkrein memory, version (\d+)\s*-->/i;
const MAX_NOTE_CHARS = 1000;
const MAX_MEMORY_CHARS = 32_000;
const MAX_FILE_BYTES = 1024 * 1024;

export async function openMemory(file: string, mask: Mask): Promise<Memory> {
  let text = readNotes(file);
  return {
    notes: () => clip(mask(text), MAX_MEMORY_CHARS),
    // Nothing here awaits, so parallel calls cannot interleave.
    async remember(note) {
      const item = listItem(mask(note));
      // Another run may have added notes since.
      text = readNotes(file);
      if (text.split("\n").includes(item)) return;
      const longer = text === "" ? item : `${text}\n${item}`;
      if (longer.length > MAX_MEMORY_CHARS) {
        throw new Error(
          `The memory is full (${MAX_MEMORY_CHARS} characters), so the note was not kept. ` +
            `Say in your answer that ${file} needs pruning.`,
        );
      }
      saveFile(file, Buffer.from(`<!-- checkrein memory, version ${VERSION} -->\n\n${longer}\n`));
      text = longer;
    },
  };
}

function listItem(note: string): string {
  const line = note.replace(/[\s\p{Cc}]+/gu, " ").trim();
  if (line === "") throw new Error("The note is empty.");
  if (line.length > MAX_NOTE_CHARS) {
    throw new Error(`The note has ${line.length} characters. Shorten it to ${MAX_NOTE_CHARS}.`);
  }
  return `- ${line.toWellFormed()}`;
}

function readNotes(file: string): string {
  try {
    const text = readText(file);
    const [marker = "", version = VERSION] = MARKER.exec(text) ?? [];
    if (Number(version) > VERSION) {
      throw new Error(`it has version ${version}, and this release reads ${VERSION}. Upgrade.`);
    }
    return text.slice(marker.length).trim();
  } catch (error) {
    throw new ConfigError("input", `Cannot use the memory file ${file}: ${messageOf(error)}`);
  }
}

function readText(file: string): string {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stats) return "";
  // The file may lie in a checkout, where a link could bring any other file into the prompt.
  if (stats.isSymbolicLink()) throw new Error("it is a symbolic link. Name the file itself.");
  if (!stats.isFile()) throw new Error("it is not a regular file. Name a Markdown file.");
  if (stats.size > MAX_FILE_BYTES) throw new Error("it is larger than 1 MiB. Shorten it.");
  const bytes = fs.readFileSync(file);
  const text = decodeText(bytes);
  // Writing such a file back would destroy the bytes that could not be read.
  if (isBinary(bytes) || (text.includes("\uFFFD") && !isUtf8(bytes))) {
    throw new Error("it is not text in a known encoding. Save it as UTF-8.");
  }
  return text;
}
