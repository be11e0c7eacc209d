/** Puts foreign text into GitHub's Markdown so that it reads as written and does nothing. */
import { printable } from "./inert.js";

/** At any indentation, as in a nested list. */
const FENCED = /^[ \t]*```[^`\n]*\n([\s\S]*?)\n[ \t]*```[ \t]*$/m;
const SPAN = /`([^`\n]+)`/;
/** GitHub links these after parsing, so no backslash stops it. Only code is left alone. */
const LINKED = /@|\/\/|www\.|(?:#|\bGH-)\d|mailto:|xmpp:/i;

/** Text of any length. Its paragraphs, inline code and fenced code stay; all other markup is shown. */
export function prose(text: string): string {
  const blocks = printable(text)
    .split(FENCED)
    .flatMap((part, index) => (index % 2 === 1 ? fenced(part) : paragraphs(part)));
  return blocks.join("\n\n");
}

function paragraphs(text: string): string[] {
  return text
    .split(/\n\s*\n/)
    .map((paragraph) => paragraph.split("\n").map(inline).filter(Boolean).join("  \n"))
    .filter(Boolean);
}

/** Text within a line. */
export function inline(text: string): string {
  const pieces = printable(text)
    .replace(/\s+/g, " ")
    .trim()
    .split(SPAN)
    .flatMap((part, index) =>
      index % 2 === 1 ? [code(part)] : part.split(/( )/).filter(Boolean).map(word),
    );
  // The backticks of two spans that touch would read as one delimiter.
  const touches = (piece: string, index: number) =>
    piece.startsWith("`") && pieces[index - 1]?.endsWith("`");
  return pieces
    .map((piece, index) => (touches(piece, index) ? ` ${piece}` : piece))
    .join("")
    .replace(/^(\d*)([-+=.):])/, "$1\\$2");
}

function word(text: string): string {
  return LINKED.test(text) ? code(text) : text.replace(/[\\`*_~[\]<>&|#$]/g, "\\$&");
}

export function code(text: string): string {
  const line = printable(text).replaceAll("\n", " ") || " ";
  const ticks = ticksAround(line, 1);
  const pad = line.includes("`") ? " " : "";
  return `${ticks}${pad}${line}${pad}${ticks}`;
}

export function fenced(text: string, language = ""): string {
  const ticks = ticksAround(text, 3);
  return `${ticks}${language}\n${printable(text).replace(/\n$/, "")}\n${ticks}`;
}

function ticksAround(text: string, fewest: number): string {
  const runs = printable(text).match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), fewest));
}

/** As many whole blocks as fit, so that no cut can leave a fence open. */
export function fit(blocks: readonly string[], maxBytes: number): string {
  const notice = "_The rest is left out for its size. The event log has all of it._";
  const kept: string[] = [];
  let room = maxBytes - notice.length - 1;
  for (const block of blocks) {
    room -= Buffer.byteLength(block) + 2;
    kept.push(room < 0 ? notice : block);
    if (room < 0) break;
  }
  return `${kept.join("\n\n")}\n`;
}
