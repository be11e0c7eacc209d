/** Chooses what the model is shown of a long output. */
import { headOf, plural, tailOf } from "../../util/text.js";

/** The output of a build or a test run is shown whole up to this many characters. */
export const BRIEF_CHARS = 4000;

const HEAD_CHARS = 300;
const TAIL_CHARS = 700;
const LINE_CHARS = 400;
/** Each line that tells of a failure buys this much more room, up to `MOST_CHARS`. */
const CHARS_PER_FAILURE = 200;
const MOST_CHARS = 8000;
const MOST_LINES = 60_000;
const LINES_AFTER = 30;
const LINES_BEFORE = 3;
/** What the mark for a gap takes. */
const GAP_CHARS = 16;
/** A shorter run of passing tests is shown, since a mark in its place would save little. */
const UNMARKED_LINES = 20;

/** A test that passed or began, in node:test, TAP, Jest, Vitest, pytest, unittest, Go, Cargo and Minitest. */
const PASSED =
  /^\s*(?:[✔✓√▶]|ok\s|PASS\b|--- PASS|=== (?:RUN|PAUSE|CONT|NAME)|# Subtest)|\bPASSED\b|\.\.\. ok$| s = \.$/;
/** Says why something failed. */
const REASON =
  /^E {2,}|^\s*[\w.]*(?:Error|Exception)\b.*:|\berror(?:\[\w+\]| TS\d+)?:|\bpanic(?::|ked)/;
const FAILED =
  /^\s*(?:[✖✗✘×●]|not ok\b|_{3,} .* _{3,}$|\d+\) )|\b(?:fail(?:s|ed|ing|ures?)?|errors?|fatal|panic|traceback)\b|\w(?:Error|Exception)\b|\bERR!/i;
/** Says nothing of the project: a blank line, a ruler, a stack frame in a library, TAP's bookkeeping. */
const NOISE = [
  /^\s*$|^[⎯─=-]{20,}(?:\[[\d/]+\]⎯)?$/,
  /^\s*(?:at |❯ ).*(?:node:|node_modules\/|\/rustc\/|<anonymous>\)|\b(?:java|jdk|org\.junit)\.)/,
  /^\s+\S.* \(node:[\w/]+:\d+:\d+\)$|^\s+\d+: (?:core|std|__rustc)::/,
  /^\s*(?:---|\.\.\.|duration_ms: .*|type: '\w+')$/,
];

type Kind = "noise" | "passed" | "failure" | "other";

/** The start, the end and each failure with the lines around it. Tests that passed are left out. */
export function failuresOf(text: string): string {
  const lines = linesOf(text);
  const kinds = kindsOf(lines);
  const last = lines.length - 1;
  const shown = new Set([0, last]);
  let used = 0;
  /** Tells whether there was room. */
  const show = (at: number, limit: number): boolean => {
    const line = lines[at];
    if (line === undefined) return false;
    if (shown.has(at) || kinds[at] === "noise" || kinds[at] === "passed") return true;
    const cost = line.length + 1 + (shown.has(at - 1) || shown.has(at + 1) ? 0 : GAP_CHARS);
    if (used + cost > limit) return false;
    used += cost;
    shown.add(at);
    return true;
  };
  /** Goes on from a line until the room is used, or a test passed. */
  const spread = (from: number, step: number, count: number, limit: number): void => {
    for (let n = 0, at = from; n <= count && kinds[at] !== "passed"; n++, at += step) {
      if (!show(at, limit)) return;
    }
  };
  const showEnds = (headChars: number, tailChars: number): void => {
    for (let at = 0, limit = used + headChars; show(at, limit); at++);
    for (let at = last, limit = used + tailChars; show(at, limit); at--);
  };

  const failures = distinct(lines, kinds);
  if (failures.length === 0) showEnds(BRIEF_CHARS / 2, BRIEF_CHARS / 2);
  else showEnds(HEAD_CHARS, TAIL_CHARS);
  // The first failure is often the cause of the others, so its details come before their names.
  const first = failures.find((at) => REASON.test(lines[at] ?? "")) ?? failures[0];
  if (first !== undefined) {
    spread(first, -1, LINES_BEFORE, BRIEF_CHARS);
    spread(first, 1, LINES_AFTER, BRIEF_CHARS);
  }
  const room = Math.min(MOST_CHARS, BRIEF_CHARS + CHARS_PER_FAILURE * failures.length);
  const named = failures.filter((at) => show(at, room));
  for (let reach = 1; reach <= LINES_AFTER; reach++) {
    for (const at of named) {
      spread(at, 1, reach, room);
      if (reach <= LINES_BEFORE) spread(at, -1, reach, room);
    }
  }

  const parts: string[] = [];
  let next = 0;
  for (const at of [...shown].sort((a, b) => a - b)) {
    const gap = kinds.slice(next, at).filter((kind) => kind !== "noise");
    if (gap.length > UNMARKED_LINES || gap.some((kind) => kind !== "passed"))
      parts.push(`[… ${plural(at - next, "line")} …]`);
    parts.push(lines[at] ?? "");
    next = at + 1;
  }
  return parts.join("\n");
}

/** Only both ends of a very long output are searched, since each line costs memory. */
function linesOf(text: string): string[] {
  const lines = text.trimEnd().split("\n");
  const excess = lines.length - MOST_LINES;
  if (excess > 0) lines.splice(MOST_LINES / 2, excess, `[… ${plural(excess, "line")} …]`);
  return lines.map(shortened);
}

function kindsOf(lines: readonly string[]): Kind[] {
  // With -v, Go prints a test's messages under the line that began it, far from its verdict.
  const failed = new Set(lines.flatMap((line) => /^\s*--- FAIL: (\S+)/.exec(line)?.[1] ?? []));
  return lines.map((line) => {
    if (NOISE.some((pattern) => pattern.test(line))) return "noise";
    if (failed.has(/^=== \w+ +(\S+)$/.exec(line)?.[1] ?? "")) return "failure";
    if (PASSED.test(line)) return "passed";
    return REASON.test(line) || FAILED.test(line) ? "failure" : "other";
  });
}

/** The lines that tell of a failure. Runners repeat theirs in a summary, which counts once. */
function distinct(lines: readonly string[], kinds: readonly Kind[]): number[] {
  const first = new Map<string, number>();
  for (const [at, kind] of kinds.entries()) {
    if (kind !== "failure") continue;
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
