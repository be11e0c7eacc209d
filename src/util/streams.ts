/** Reading in bounded memory, from sources that may be endless. */
import { createReadStream } from "node:fs";
import { TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { encodingOf } from "./text.js";

export type ByteSource = AsyncIterable<Uint8Array>;

/** A file that a flag names, where `-` is stdin. */
export function openInput(file: string, stdin = (): ByteSource => process.stdin): ByteSource {
  return file === "-" ? stdin() : createReadStream(file);
}

/** Stops once it is past `maxBytes`, so a longer result means that the source is too long. */
export async function readUpTo(source: ByteSource, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return Buffer.concat(chunks);
}

/** A line is yielded as nothing the moment that it passes `maxChars`, and its rest is skipped. */
export async function* readLines(
  source: ByteSource,
  maxChars: number,
): AsyncGenerator<string | undefined> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let line: string | undefined = "";
  for await (const chunk of source) {
    decoder ??= new TextDecoder(encodingOf(chunk));
    for (const [index, piece] of decoder.decode(chunk, { stream: true }).split("\n").entries()) {
      if (index > 0) {
        if (line !== undefined) yield line;
        line = "";
      }
      if (line === undefined) continue;
      line = line.length + piece.length > maxChars ? undefined : line + piece;
      if (line === undefined) yield undefined;
    }
  }
  if (line !== undefined) yield line;
}
