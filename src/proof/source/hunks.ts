/** The separate changes in one file, each of which can be undone alone. */
import { diffArrays } from "diff";
import { normalized } from "./syntax.js";

/** Past this many changed lines, the search for the smallest difference is too slow. */
const MAX_EDITS = 2000;

export interface Hunk {
  /** In the new text. A hunk that only deletes has the line that follows it. */
  line: number;
  endLine: number;
  /** The new text with this hunk undone. */
  reverted(): string;
}

export function hunksOf(before: string, after: string): Hunk[] {
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const [old, now] = [linesOf(before), linesOf(after)];
  return changedRanges(old.map(normalized), now.map(normalized)).map(([from, to, start, end]) => ({
    line: Math.max(1, Math.min(start + 1, now.length)),
    endLine: Math.max(1, Math.min(Math.max(start + 1, end), now.length)),
    reverted: () => [...now.slice(0, start), ...old.slice(from, to), ...now.slice(end)].join(""),
  }));
}

type Range = [oldStart: number, oldEnd: number, newStart: number, newEnd: number];

function changedRanges(old: string[], now: string[]): Range[] {
  const parts = diffArrays(old, now, { maxEditLength: MAX_EDITS });
  if (!parts) return [[0, old.length, 0, now.length]];
  const ranges: Range[] = [];
  let [from, start] = [0, 0];
  for (const { added, removed, count } of parts) {
    const [to, end] = [added ? from : from + count, removed ? start : start + count];
    const last = ranges.at(-1);
    if (added || removed) {
      if (last?.[1] === from && last[3] === start) [last[1], last[3]] = [to, end];
      else ranges.push([from, to, start, end]);
    }
    [from, start] = [to, end];
  }
  return ranges;
}
