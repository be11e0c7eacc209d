/** Tests that each pass at times can still fail every run between them, as when one leaks into the next. */

import { mostWholeRuns } from "../chance.js";
import type { RedRuns, Test } from "../evidence.js";
import { assess } from "../judge/assess.js";
import { among, distinct, isCommand, within, without } from "../outcomes.js";
import type { Inquiry } from "./inquiry.js";
import { compare, type Side } from "./repeats.js";

/** The whole runs that must pass for each in which a test fails that never did without the patch. */
const PASSES_PER_STRAY = 2;

/** Whatever the repeats of single tests excuse, the patch must be seen to pass as a whole. */
export async function seeWholePass({ evidence, rules, sidesWithNewTime }: Inquiry): Promise<void> {
  const { before, after } = sidesWithNewTime();
  const { known } = assess(evidence);
  // A known failure may have another id now, as when its file has moved.
  const wasKnown = among(known);
  const hasRegressed = within(rules.regressions);
  const isKnown = (test: Test, isOld: boolean) =>
    rules.allowKnownFailures === true &&
    (isOld || wasKnown(test)) &&
    !isCommand(test) &&
    !hasRegressed(test);
  evidence.redRuns = await runUntilPassing(before, after, isKnown);
  const later = after.wholeRuns.slice(1).flat();
  if (evidence.redRuns || later.length === 0) return;
  const failed = without(later, [...known, ...later.filter(isCommand)]);
  const isRedone = among(failed);
  const others = evidence.failures.filter(({ test }) => !isRedone(test));
  evidence.failures = [...others, ...(await compare(before, after, failed))];
}

/** Gives nothing once enough whole runs have no failure but excused ones. `isOld`: it has failed `before`. */
export async function runUntilPassing(
  before: Side,
  after: Side,
  isExcused: (test: Test, isOld: boolean) => boolean,
): Promise<RedRuns | undefined> {
  const isOld = (test: Test) => before.hasFailed(test);
  for (let tries = after.wholeRuns.length; ; tries++) {
    const [old, runs] = [before.wholeRuns, after.wholeRuns];
    const red = runs
      .map((failed) => failed.filter((test) => !isExcused(test, isOld(test))))
      .filter(({ length }) => length > 0);
    const strays = red.filter((failed) => !failed.every(isOld)).length;
    // Where other tests fail now and then without the patch, such failures are the suite's own.
    const isShaky = without(old.flat(), [...(old[0] ?? []), ...runs.flat()]).length > 0;
    const tally = { passed: runs.length - red.length, failed: red.length };
    if (tally.passed >= Math.max(1, isShaky ? 0 : PASSES_PER_STRAY * strays)) return undefined;
    if (tries >= mostWholeRuns(strays > 0)) {
      const tests = distinct(red.flat());
      return { tally, tests, fresh: tests.filter((test) => !isOld(test)) };
    }
    await Promise.all([after.runWhole(), strays > 1 && before.runWhole()]);
  }
}
