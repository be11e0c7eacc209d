import { groupBy } from "../../util/group-by.js";

/** Finding and replacing text in which LF stands for either kind of line end. */

type Span = readonly [start: number, end: number];

export interface Matches {
  spans: Span[];
  /** Whether the new text's line ends stay as they are, or become those of the file. */
  literal: boolean;
}

/** With `overlapping`, "aa" is in "aaa" twice: that is no unique match. */
export function findMatches(text: string, wanted: string, overlapping: boolean): Matches {
  // A text that is found with its carriage returns spelt out is meant to edit line ends.
  if (wanted.includes("\r") && text.includes(wanted)) {
    return { spans: occurrences(text, wanted, overlapping), literal: true };
  }
  const spans = occurrences(withLf(text), withLf(wanted), overlapping);
  const [startOf, endOf] = [positionsIn(text), positionsIn(text)];
  const literal = !text.includes("\r\n") && !wanted.includes("\r\n");
  return { spans: spans.map(([start, end]) => [startOf(start), endOf(end)]), literal };
}

export function replaceMatches(text: string, matches: Matches, replacement: string): string {
  const asGiven = matches.literal || !replacement.includes("\n");
  const lastBreak = text.lastIndexOf("\n");
  const parts: string[] = [];
  let [done, nextBreak] = [0, -1];
  for (const [start, end] of matches.spans) {
    if (nextBreak < start) nextBreak = start > lastBreak ? lastBreak : text.indexOf("\n", start);
    const usual = text[nextBreak - 1] === "\r" ? "\r\n" : "\n";
    parts.push(
      text.slice(done, start),
      asGiven ? replacement : withLineEnds(replacement, text.slice(start, end), usual),
    );
    done = end;
  }
  return parts.join("") + text.slice(done);
}

export function lineNumbers(text: string, spans: readonly Span[]): number[] {
  let [line, next] = [1, text.indexOf("\n")];
  return spans.map(([start]) => {
    for (; next >= 0 && next < start; next = text.indexOf("\n", next + 1)) line++;
    return line;
  });
}

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function occurrences(text: string, wanted: string, overlapping: boolean): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; ) {
    spans.push([at, at + wanted.length]);
    // Two are enough to show that a match is not unique, and more overlaps would cost square time.
    at = text.indexOf(wanted, at + (overlapping && spans.length === 1 ? 1 : wanted.length));
  }
  return spans;
}

/** Turns rising positions in `withLf(text)` into positions in `text`. */
function positionsIn(text: string): (position: number) => number {
  let [passed, next] = [0, text.indexOf("\r\n")];
  return (position) => {
    for (; next >= 0 && next < position + passed; next = text.indexOf("\r\n", next + 2)) passed++;
    return position + passed;
  };
}

/** A line that stays keeps its own end; a new one takes that of the line whose place it takes. */
export function withLineEnds(replacement: string, old: string, usual: string): string {
  const oldLines = old.split("\n").slice(0, -1);
  const byText = groupBy(oldLines.toReversed(), (line) => line.replace(/\r$/, ""));
  const lines = withLf(replacement).split("\n");
  const last = lines.pop();
  const ended = lines.map((line, index) => {
    const model = byText.get(line)?.pop() ?? oldLines[index] ?? oldLines.at(-1);
    return line + (model === undefined ? usual : model.endsWith("\r") ? "\r\n" : "\n");
  });
  return ended.join("") + last;
}
