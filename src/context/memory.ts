import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { ConfigError, messageOf } from "../protocol/ending.js";
import { makeFolder, withOpen } from "../util/disk.js";
import { orUndefined } from "../util/or-undefined.js";
import { spareName } from "../util/save-file.js";
import { clip, decodeText, encodingOf, isBinary, type Mask } from "../util/text.js";

export type Memory = Awaited<ReturnType<typeof openMemory>>;

const VERSION = 1;
/** The marker may stand twice, if two runs create the file at the same instant. */
const MARKER = /^[ \t]*<!--\s*checkrein memory, version (\d+)\s*-->\n*/gim;
const MAX_NOTE_CHARS = 1000;
const MAX_MEMORY_CHARS = 32_000;
const MAX_FILE_BYTES = 1024 * 1024;

export async function openMemory(file: string, mask: Mask) {
  let text = readNotes(file);
  return {
    /** The notes as Markdown, masked and bounded; empty if there are none. */
    notes: () => clip(mask(text), MAX_MEMORY_CHARS),
    /** A rejection leaves the file as it was. Nothing here awaits, so calls cannot interleave. */
    async remember(note: string) {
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
      appendLine(file, item);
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

/** Removes a file that was just seen empty. A note that another run has added since is kept. */
export function removeEmptyMemory(file: string): void {
  const aside = spareName(dirname(file));
  // Another run may have been quicker.
  if (!orUndefined(() => fs.renameSync(file, aside) ?? true)) return;
  const notes = readNotes(aside);
  if (notes !== "") appendLine(file, notes);
  fs.rmSync(aside);
}

/** One write in append mode, which the system never lets another run's write overlap or undo. */
function appendLine(file: string, line: string): void {
  const { O_RDWR, O_APPEND, O_CREAT, O_NOFOLLOW } = fs.constants;
  makeFolder(dirname(file));
  withOpen(file, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, (handle) => {
    const old = fs.readFileSync(handle);
    const gap = decodeText(old).endsWith("\n") ? "" : "\n";
    const lead = old.length === 0 ? `<!-- checkrein memory, version ${VERSION} -->\n\n` : gap;
    const bytes = encodedLike(old, `${lead}${line}\n`);
    const written = fs.writeSync(handle, bytes);
    const { size, ino } = fs.fstatSync(handle);
    if (written < bytes.length) {
      fs.ftruncateSync(handle, size - written);
      throw new Error("The disk is full, so the note was not kept.");
    }
    // Another run may have removed the file while it was open and still empty.
    const isGone = old.length === 0 && fs.lstatSync(file, { throwIfNoEntry: false })?.ino !== ino;
    if (isGone) appendLine(file, line);
  });
}

function encodedLike(old: Buffer, text: string): Buffer {
  const encoding = encodingOf(old);
  if (encoding === "utf-16be") return Buffer.from(text, "utf16le").swap16();
  return Buffer.from(text, encoding);
}

function readNotes(file: string): string {
  try {
    const text = readText(file);
    const [, version = VERSION] = new RegExp(MARKER, "im").exec(text) ?? [];
    if (Number(version) > VERSION) {
      throw new Error(`it has version ${version}, and this release reads ${VERSION}. Upgrade.`);
    }
    return text.replace(MARKER, "").trim();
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
  if (isBinary(bytes) || (text.includes("\uFFFD") && !isUtf8(bytes))) {
    throw new Error("it is not text in a known encoding. Save it as UTF-8.");
  }
  return text;
}
