/** Takes each hunk out of a patch in turn, to see whether the fixed and new tests need it. */

import type { Evidence, Hunk } from "../evidence.js";
import { assess } from "../judge/assess.js";
import { distinct, outcomesIn } from "../outcomes.js";
import { hunksOf } from "../source/hunks.js";
import { isCode } from "../source/syntax.js";
import type { Tree } from "../trials.js";
import type { Inquiry } from "./inquiry.js";
import { abortAfter } from "./repeats.js";

const MAX_HUNKS = 20;
const LEAST_MS = 10_000;
/** No test needs these, which tells a reviewer nothing. */
const PROSE_AND_CI =
  /^\.github\/|\.(?:mdx?|rst|adoc)$|(?:^|\/)(?:CHANGE|HISTORY|NEWS|AUTHORS|README)[^/]*$/;

/** Gives nothing if no test could need a hunk, or the time let none be tried. */
export async function findUnneeded(
  inquiry: Inquiry,
  timeLeftMs: number,
): Promise<Evidence["hunks"]> {
  const { trials, patch, reading, evidence, signal } = inquiry;
  const { showingFix, added } = assess(evidence);
  const tests = distinct([...showingFix, ...added]);
  if (tests.length === 0) return undefined;
  const wantedMs = Math.max(LEAST_MS, evidence.patched.durationMs / 4);
  const time = abortAfter(Math.min(wantedMs, timeLeftMs / 4));
  const isTest = new Set(evidence.changedTests);
  const parts = patch.paths
    .filter((path) => !isTest.has(path) && !PROSE_AND_CI.test(path))
    .sort((a, b) => Number(isCode(b)) - Number(isCode(a)))
    .flatMap((path): [Hunk, () => Tree][] => {
      const { before, after } = reading.textsOf(path);
      const hunks = before && after ? hunksOf(before, after) : [];
      if (hunks.length > 0) {
        return hunks.map(({ line, endLine, reverted }) => [
          { path, line, end_line: endLine },
          () => ({ patch, texts: new Map([[path, reverted()]]) }),
        ]);
      }
      const whole = { path, line: 1, end_line: after.trimEnd().split("\n").length };
      return [[whole, () => ({ patch, paths: patch.paths.filter((each) => each !== path) })]];
    });
  // The fix has been seen to fail without its one hunk.
  if (parts.length === 1 && showingFix.length > 0) return { unneeded: [], untried: 0 };

  const answers = await Promise.all(
    parts.slice(0, MAX_HUNKS).map(async ([hunk, tree]) => {
      const request = { purpose: "hunk", signal, time, only: { tests } };
      const trial = await trials.runInTime(tree(), request);
      return trial && (tests.every(outcomesIn(trial)) ? [hunk] : []);
    }),
  );
  const tried = answers.filter((answer) => answer !== undefined);
  if (tried.length === 0) return undefined;
  return { unneeded: tried.flat(), untried: parts.length - tried.length };
}
