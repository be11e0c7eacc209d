import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { MAX_RESULT_CHARS } from "../../protocol/tool.js";
import { READ_NOW } from "../../util/disk.js";
import { encodingOf, headOf, type Mask, SECRET_SPAN, tailOf } from "../../util/text.js";

/** Leaves room for a closing note, so that the engine never cuts a page in its middle. */
export const PAGE_CHARS = MAX_RESULT_CHARS - 1000;
const CHUNK_BYTES = 64 * 1024;
/** How much of a very long line is kept from each of its ends. */
const EDGE = 10_000;
const KEPT = EDGE + SECRET_SPAN;

/** A very long line has only its ends: `text` is then its start. */
export interface FileLine {
  number: number;
  text: string;
  tail: string;
  /** How many characters lie between `text` and `tail`. */
  gap: number;
}

export interface LineRequest {
  /** Asked of each line in turn, until it says "done". */
  pick(line: FileLine): "take" | "skip" | "done";
  /** Read on to the end, to learn how many lines there are. */
  count?: boolean;
  mask: Mask;
  signal: AbortSignal;
}

/**
 * Chosen lines of a text file, in flat memory. They are masked together with the text around
 * them, so a secret is found though it runs over several lines or past the last one chosen.
 */
export async function pickLines(path: string, request: LineRequest) {
  const held: FileLine[] = [];
  const taken = new Set<number>();
  let before: FileLine[] = [];
  let [beforeSize, sinceTaken, total, done] = [0, Infinity, 0, false];
  for await (const lines of lineBatches(path, request.signal)) {
    for (const line of lines) {
      total = line.number;
      const choice: string = done ? "done" : request.pick(line);
      done = choice === "done";
      if (choice === "take") {
        for (const earlier of lastSpan(before)) held.push(earlier);
        held.push(line);
        taken.add(line.number);
        [before, beforeSize, sinceTaken] = [[], 0, 0];
      } else if (sinceTaken < SECRET_SPAN) {
        held.push(line);
        sinceTaken += sizeOf(line);
      } else if (!done) {
        before.push(line);
        beforeSize += sizeOf(line);
        if (beforeSize > 8 * SECRET_SPAN) [before, beforeSize] = [lastSpan(before), 0];
      } else if (!request.count) {
        return { lines: maskTaken(held, taken, request.mask), total: undefined };
      }
    }
  }
  return { lines: maskTaken(held, taken, request.mask), total };
}

/** A line in about `width` characters: its start and its end, and how much lies between. */
export function clipLine({ text, tail, gap }: FileLine, width: number): string {
  if (gap === 0 && text.length <= width) return text;
  const [start, end] = [headOf(text, width / 2), tailOf(gap ? tail : text, width / 2)];
  const leftOut = text.length + gap + tail.length - start.length - end.length;
  return `${start}[… ${leftOut} characters of this line left out …]${end}`;
}

function sizeOf(line: FileLine): number {
  return line.text.length + line.tail.length + 1;
}

function lastSpan(lines: FileLine[]): FileLine[] {
  let size = 0;
  const start = lines.findLastIndex((line) => {
    size += sizeOf(line);
    return size >= SECRET_SPAN;
  });
  return lines.slice(Math.max(start, 0));
}

function maskTaken(held: FileLine[], taken: Set<number>, mask: Mask): FileLine[] {
  const pieces = held.flatMap((line) => (line.gap ? [line.text, line.tail] : [line.text]));
  const masked = mask(pieces.join("\n")).split("\n").values();
  const next = () => masked.next().value ?? "";
  const lines = held.map((line) => {
    if (line.gap === 0) return { ...line, text: next() };
    // What borders on the gap may be half a secret, which no mask finds.
    const [start, end] = [next(), next()];
    const [text, tail] = [start.slice(0, -SECRET_SPAN), end.slice(SECRET_SPAN)];
    const dropped = start.length + end.length - text.length - tail.length;
    return { ...line, text, tail, gap: line.gap + dropped };
  });
  return lines.filter((line) => taken.has(line.number));
}

/** The lines of each chunk, without their LF or CRLF. */
async function* lineBatches(path: string, signal: AbortSignal): AsyncGenerator<FileLine[]> {
  let line: FileLine = { number: 1, text: "", tail: "", gap: 0 };
  for await (const chunk of readText(path, signal)) {
    const whole: FileLine[] = [];
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        const end = line.gap ? "tail" : "text";
        if (line[end].endsWith("\r")) line[end] = line[end].slice(0, -1);
        whole.push(line);
        line = { number: line.number + 1, text: "", tail: "", gap: 0 };
      }
      append(line, piece);
    }
    yield whole;
  }
  if (line.text !== "") yield [line];
}

function append(line: FileLine, piece: string): void {
  if (line.gap === 0) {
    line.text += piece;
    if (line.text.length <= 2 * KEPT) return;
    [line.text, line.tail] = [line.text.slice(0, KEPT), line.text.slice(KEPT)];
  } else line.tail += piece;
  line.gap += line.tail.length - KEPT;
  line.tail = line.tail.slice(-KEPT);
}

async function* readText(path: string, signal: AbortSignal): AsyncGenerator<string> {
  const file = openSync(path, READ_NOW);
  try {
    const bytes = Buffer.allocUnsafe(CHUNK_BYTES);
    let size = readSync(file, bytes);
    const decoder = new TextDecoder(encodingOf(bytes.subarray(0, size)));
    for (; size > 0; size = readSync(file, bytes)) {
      yield decoder.decode(bytes.subarray(0, size), { stream: true });
      if (size === CHUNK_BYTES) await setImmediate(undefined, { signal });
    }
    yield decoder.decode();
  } finally {
    closeSync(file);
  }
}
