import { distance } from "fastest-levenshtein";
import { clip, listOf } from "../../util/text.js";

const SEARCHED_CHARS = 4_000_000;
const COMPARED_CHARS = 2000;
const CANDIDATES = 20;

/** The lines of a file that are most like `wanted`, numbered; nothing if none is like it at all. */
export function nearestText(text: string, wanted: string): string | undefined {
  const lines = text.slice(0, SEARCHED_CHARS).split("\n");
  const wantedLines = wanted.trim().split("\n");
  const height = Math.min(wantedLines.length, lines.length);
  const compared = (part: string) => squeezed(part).slice(0, COMPARED_CHARS);
  const goal = compared(wanted);
  const [best] = likelyStarts(lines, wantedLines, height)
    .map((start) => {
      const found = compared(lines.slice(start, start + height).join("\n"));
      return { start, unlike: distance(found, goal) / Math.max(found.length, goal.length) };
    })
    .sort((a, b) => a.unlike - b.unlike);
  if (!best) return undefined;
  const rows = lines.slice(best.start, best.start + height);
  return clip(rows.map((row, index) => `${best.start + index + 1}\t${row}`).join("\n"), 4000);
}

/** Names the invisible and look-alike characters that only one of the two texts holds. */
export function lookAlikesBetween(numbered: string, wanted: string): string {
  const lines = numbered.replace(/^\d+\t/gm, "");
  // A text that starts within a line says nothing of that line's indent.
  const found = /^\s/.test(wanted) ? lines : lines.trimStart();
  const onlyIn = (text: string, other: string, where: string): string[] => {
    const odd = new Set(
      text.match(/\t|(?![\0-\x7f])[\p{Z}\p{Cf}\p{Pd}\p{Pi}\p{Pf}\p{Mn}\u2212]/gu),
    );
    const names = [...odd].filter((char) => !other.includes(char)).map(nameOf);
    return names.length > 0 ? [`Only ${where} has ${listOf(names, 5)}.`] : [];
  };
  return [...onlyIn(found, wanted, "the file"), ...onlyIn(wanted, found, "old_string")].join(" ");
}

function nameOf(char: string): string {
  if (char === "\t") return "a tab";
  const code = `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return `${code} ("${char}")`;
}

/** Edit distance is too slow for a whole file, so shared triples of characters pick a few places. */
function likelyStarts(lines: string[], wantedLines: string[], height: number): number[] {
  const wanted = wantedLines.flatMap((line) => [...triples(line)]);
  const known = new Set(wanted);
  const [shared, all] = [[0], [0]];
  for (const [index, line] of lines.entries()) {
    const own = [...triples(line)];
    shared.push((shared[index] ?? 0) + own.filter((triple) => known.has(triple)).length);
    all.push((all[index] ?? 0) + own.length);
  }
  const within = (sums: number[], start: number) =>
    (sums[start + height] ?? 0) - (sums[start] ?? 0);
  const score = (start: number) => within(shared, start) / (within(all, start) + wanted.length);
  return Array.from({ length: lines.length - height + 1 }, (_, start) => start)
    .filter((start) => within(shared, start) > wanted.length / 5)
    .sort((a, b) => score(b) - score(a))
    .slice(0, CANDIDATES);
}

function triples(line: string): Set<string> {
  const text = ` ${squeezed(line)} `;
  const found = new Set<string>();
  for (let at = 0; at + 3 <= text.length; at++) found.add(text.slice(at, at + 3));
  return found;
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, " ").trim().toLowerCase();
}
