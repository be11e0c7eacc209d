/** The patch of a file that is too large for git, which holds both sides in memory several times. */

import * as fs from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createDeflate } from "node:zlib";
import type { TreeEntry } from "../git/git.js";
import type { Name } from "../git/names.js";

const DIGITS = Buffer.from(
  "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
);
const LINE_BYTES = 52;
export const CHUNK_BYTES = 256 * 1024;

export interface Content extends TreeEntry {
  path: fs.PathLike;
  size: number;
}

/** A binary patch that gives the whole new content, whatever the old one was. */
export async function* largeFilePatch(
  name: Name,
  before: TreeEntry | undefined,
  after: Content | undefined,
): AsyncGenerator<Buffer> {
  const none = "0".repeat((before ?? after)?.id.length ?? 0);
  const keepsMode = before?.mode === after?.mode;
  const lines = [
    `diff --git ${quoted(`a/${name}`)} ${quoted(`b/${name}`)}`,
    !before && `new file mode ${after?.mode}`,
    !after && `deleted file mode ${before?.mode}`,
    before && after && !keepsMode && `old mode ${before.mode}\nnew mode ${after.mode}`,
    `index ${before?.id ?? none}..${after?.id ?? none}${keepsMode ? ` ${after?.mode}` : ""}`,
    "GIT binary patch",
    `literal ${after?.size ?? 0}\n`,
  ];
  yield Buffer.from(lines.filter(Boolean).join("\n"));

  const content = after ? chunksOf(after.path) : Readable.from([]);
  const deflate = createDeflate({ level: 1, chunkSize: CHUNK_BYTES });
  let rest = Buffer.alloc(0);
  for await (const chunk of pipeline(content, deflate, () => {})) {
    const bytes = Buffer.concat([rest, chunk]);
    const whole = bytes.length - (bytes.length % LINE_BYTES);
    yield base85Lines(bytes.subarray(0, whole));
    rest = bytes.subarray(whole);
  }
  yield Buffer.concat([base85Lines(rest), Buffer.from("\n")]);
}

export function chunksOf(path: fs.PathLike, signal?: AbortSignal): Readable {
  return fs.createReadStream(path, { highWaterMark: CHUNK_BYTES, signal });
}

/** Each line begins with a letter for its number of bytes. Five digits stand for four bytes. */
function base85Lines(bytes: Buffer): Buffer {
  const padded = bytes.length % 4 === 0 ? bytes : Buffer.concat([bytes, Buffer.alloc(3)]);
  const text = Buffer.allocUnsafe(Math.ceil(bytes.length / LINE_BYTES) * 67);
  let end = 0;
  for (let line = 0; line < bytes.length; line += LINE_BYTES) {
    const count = Math.min(LINE_BYTES, bytes.length - line);
    text[end++] = count <= 26 ? 64 + count : 70 + count;
    for (let at = line; at < line + count; at += 4, end += 5) {
      let value = padded.readUInt32BE(at);
      for (let digit = 4; digit >= 0; digit--) {
        const higher = Math.floor(value / 85);
        text[end + digit] = DIGITS[value - higher * 85] ?? 0;
        value = higher;
      }
    }
    text[end++] = 10;
  }
  return text.subarray(0, end);
}

function quoted(name: Name): string {
  const octal = (char: string): string => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return /[^!#-[\]-~]/.test(name) ? `"${name.replace(/[^ !#-[\]-~]/g, octal)}"` : name;
}
