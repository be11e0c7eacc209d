/** Read does not show all of a file. These checks keep Write and Edit from damaging the rest. */
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { firstBytes } from "../../util/disk.js";
import { decodeText, encodingOf, isBinary } from "../../util/text.js";
import { withPinned } from "./pinned.js";

/** What Read, Grep and Bash put in the place of text that they leave out. */
const GAP_NOTE =
  /\[… (?:\d+ lines?|\d+ [a-z ]+ left out|from character \d+ of \d+) …\]|\[Lines \d+-\d+ of [\w ]+\. Read on with offset \d+\.\]/g;

/** Refuses what Read calls binary: it may be text in an encoding that we would not keep. */
export function textBytes(real: string, name: string): Promise<Buffer> {
  return withPinned(real, (path) => {
    if (!isBinary(firstBytes(path))) return readFileSync(path);
    throw new Error(`${name} is binary, or UTF-16 with no BOM. Change it with a shell command.`);
  });
}

export function isLegacy(bytes: Buffer): boolean {
  return encodingOf(bytes) === "utf-8" && !isUtf8(bytes);
}

/** Of an unknown encoding, only ASCII can be matched or written. */
export function canEncode(text: string, file: Buffer): boolean {
  return !/[^\0-\x7f]/.test(text) || !isLegacy(file);
}

/** In Shift-JIS, Big5 and GB 18030, a character's later bytes may look like ASCII. */
export function maySplitCharacter(bytes: Buffer, at: number): boolean {
  return /^[\x80-\xff][0-9@-~]$/.test(bytes.toString("latin1", at - 1, at + 1));
}

/** A note that the file holds already is its own text. */
export function refuseGapNotes(text: string, old: Buffer | undefined): void {
  const notes = text.match(GAP_NOTE);
  const own = notes && old ? decodeText(old) : "";
  const note = notes?.find((each) => !own.includes(each));
  if (note === undefined) return;
  throw new Error(
    `Not written: ${note} is a tool's note, and the text that it stands for would be lost. Use Edit on the text beside it, or a shell command. If you only quote it, reword it.`,
  );
}
