/** Chooses what the model is shown of a long output. */
import { headOf, plural, tailOf } from "../../util/text.js";

/** The output of a build or a test run is shown whole up to this many characters. */
export const BRIEF_CHARS = 4000;

const HEAD_CHARS = 300;
const TAIL_CHARS = 700;
const LINE_CHARS = 400;
/** Each failure buys this much more room, up to `MOST_CHARS`. */
const CHARS_PER_FAILURE = 400;
const MOST_CHARS = 12_000;
const LINES_AFTER = 30;
const LINES_BEFORE = 3;
/** What the mark for a gap takes. */
const GAP_CHARS = 16;

/** A test that passed or began, in node:test, TAP, Jest, Vitest, pytest, unittest, Go and Cargo. */
const PASSED =
  /^\s*(?:[✔✓√▶]|ok\s|PASS\b|--- PASS|=== (?:RUN|PAUSE|CONT)|# Subtest)|\bPASSED\b|\.\.\. ok$/;
const FAILED =
  /^\s*(?:[✖✗✘×●]|not ok\b|E {2,}|_{3,} .* _{3,}$|\d+\) )|\b(?:fail(?:s|ed|ing|ures?)?|errors?|fatal|panic(?:ked)?|traceback)\b|\w(?:Error|Exception)\b|\bERR!/i;
/** Says nothing of the project: a blank line, a stack frame in a library, TAP's bookkeeping. */
const NOISE =
  /^\s*$|^\s*(?:at |❯ ).*(?:node:|node_modules\/|<anonymous>\)|\b(?:java|jdk|org\.junit)\.)|^\s+\S.* \(node:[\w/]+:\d+:\d+\)$|^\s*(?:---|\.\.\.|duration_ms: .*|type: '\w+')$/;

/** The start, the end and each failure with the lines around it. Tests that passed are left out. */
export function failuresOf(text: string): string {
  const lines = text.trimEnd().split("\n", 1e6).map(shortened);
  const isNoise = lines.map((line) => NOISE.test(line));
  const hasPassed = lines.map((line) => PASSED.test(line));
  const shown = new Set<number>();
  let used = 0;
  const show = (index: number, limit: number): boolean => {
    const line = lines[index];
    if (line === undefined) return false;
    if (shown.has(index) || isNoise[index]) return true;
    const cost = line.length + 1 + (shown.has(index - 1) || shown.has(index + 1) ? 0 : GAP_CHARS);
    if (used + cost > limit) return false;
    used += cost;
    shown.add(index);
    return true;
  };
  /** Goes on from a line until the room is used, or a test passed. */
  const spread = (from: number, step: number, count: number, limit: number): void => {
    for (let at = from + step, left = count; left > 0 && !hasPassed[at]; at += step, left--) {
      if (!show(at, limit)) return;
    }
  };
  const last = lines.length - 1;
  for (let at = 0; show(at, at === 0 ? Infinity : HEAD_CHARS); at++);
  for (let at = last, limit = used + TAIL_CHARS; show(at, limit); at--);

  const failures = distinct(lines, (at) => !hasPassed[at] && !isNoise[at]);
  const room = Math.min(MOST_CHARS, BRIEF_CHARS + CHARS_PER_FAILURE * failures.length);
  // The first failure is often the cause of the others, so it comes with its details in any case.
  for (const first of failures.slice(0, 1)) spread(first - 1, 1, LINES_AFTER, BRIEF_CHARS);
  const named = failures.filter((at) => show(at, room));
  for (let reach = 1; reach <= LINES_AFTER; reach++) {
    for (const at of named) {
      spread(at, 1, reach, room);
      if (reach <= LINES_BEFORE) spread(at, -1, reach, room);
    }
  }
  if (failures.length === 0) {
    for (let at = 0; hasPassed[at] || show(at, BRIEF_CHARS / 2); at++);
    for (let at = last; hasPassed[at] || show(at, BRIEF_CHARS); at--);
  }

  const parts: string[] = [];
  let next = 0;
  for (const at of [...shown].sort((a, b) => a - b)) {
    if (isNoise.slice(next, at).includes(false)) parts.push(`[… ${plural(at - next, "line")} …]`);
    parts.push(lines[at] ?? "");
    next = at + 1;
  }
  return parts.join("\n");
}

/** The lines that tell of a failure. Runners repeat theirs in a summary, which counts once. */
function distinct(lines: readonly string[], counts: (at: number) => boolean): number[] {
  const first = new Map<string, number>();
  for (const [at, line] of lines.entries()) {
    if (!counts(at) || !FAILED.test(line)) continue;
    const key = lines
      .slice(at, at + 4)
      .join()
      .replace(/\s/g, "");
    if (!first.has(key)) first.set(key, at);
  }
  return [...first.values()];
}

function shortened(line: string): string {
  if (line.length <= LINE_CHARS) return line;
  return `${headOf(line, LINE_CHARS / 2)} […] ${tailOf(line, LINE_CHARS / 2)}`;
}
