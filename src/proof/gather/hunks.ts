/** Takes each hunk out of a patch in turn, to see whether the fixed and new tests need it. */
import type { Patch } from "../../protocol/workspace.js";
import type { Evidence, Hunk, Test } from "../evidence.js";
import { outcomesIn } from "../outcomes.js";
import { hunksOf } from "../source/hunks.js";
import { isCode } from "../source/syntax.js";
import type { Tree, Trials } from "../trials.js";
import type { Reading } from "./reading.js";
import { untilTimeIsUp } from "./repeats.js";

const MAX_HUNKS = 20;
/** No test needs these, which tells a reviewer nothing. */
const PROSE_AND_CI =
  /^\.github\/|\.(?:mdx?|rst|adoc)$|(?:^|\/)(?:CHANGE|HISTORY|NEWS|AUTHORS|README)[^/]*$/;

/** Gives nothing if the time, which `time` bounds, let no hunk be tried. */
export async function findUnneeded(
  trials: Trials,
  patch: Patch,
  { tests: { changed }, textsOf }: Reading,
  { tests, isFixed, signal, time }: HunkOptions,
): Promise<Evidence["hunks"]> {
  const isTest = new Set(changed);
  const parts = patch.paths
    .filter((path) => !isTest.has(path) && !PROSE_AND_CI.test(path))
    .sort((a, b) => Number(isCode(b)) - Number(isCode(a)))
    .flatMap((path): [Hunk, () => Tree][] => {
      const { before, after } = textsOf(path);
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
  if (parts.length === 1 && isFixed) return { unneeded: [], untried: 0 };

  const answers = await Promise.all(
    parts.slice(0, MAX_HUNKS).map(([hunk, tree]) =>
      untilTimeIsUp(signal, time, async (stop) => {
        const trial = await trials.run(tree(), { purpose: "hunk", signal: stop, only: { tests } });
        return tests.every(outcomesIn(trial)) ? [hunk] : [];
      }),
    ),
  );
  const tried = answers.filter((answer) => answer !== undefined);
  if (tried.length === 0) return undefined;
  return { unneeded: tried.flat(), untried: parts.length - tried.length };
}

interface HunkOptions {
  tests: Test[];
  isFixed: boolean;
  signal: AbortSignal;
  time: AbortSignal;
}
