/** The separate changes in one file, each of which can be undone alone. */
import { structuredPatch } from "diff";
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
  const options = { context: 0, maxEditLength: MAX_EDITS };
  const patch = structuredPatch("", "", normalized(before), normalized(after), "", "", options);
  const whole = { oldStart: 1, oldLines: old.length, newStart: 1, newLines: now.length };
  const within = (line: number): number => Math.max(1, Math.min(line, now.length));
  return (patch?.hunks ?? [whole]).map(({ oldStart, oldLines, newStart, newLines }) => ({
    line: within(newStart),
    endLine: within(newStart + Math.max(0, newLines - 1)),
    reverted() {
      const earlier = old.slice(oldStart - 1, oldStart - 1 + oldLines).join("");
      return now.toSpliced(newStart - 1, newLines, earlier).join("");
    },
  }));
}
