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
  const hunks: (typeof whole)[] = [];
  for (const hunk of patch?.hunks ?? [whole]) {
    const last = hunks.at(-1);
    // Blank lines that happen to match do not make two changes of one deletion.
    const since = last && now.slice(last.newStart - 1, hunk.newStart - 1 + hunk.newLines);
    if (last && since?.every((line) => line.trim() === "")) {
      last.oldLines = hunk.oldStart + hunk.oldLines - last.oldStart;
      last.newLines = since.length;
    } else hunks.push(hunk);
  }
  return hunks.map(({ oldStart, oldLines, newStart, newLines }) => ({
    line: within(newStart),
    endLine: within(newStart + Math.max(0, newLines - 1)),
    reverted() {
      const earlier = old.slice(oldStart - 1, oldStart - 1 + oldLines).join("");
      return now.toSpliced(newStart - 1, newLines, earlier).join("");
    },
  }));
}
