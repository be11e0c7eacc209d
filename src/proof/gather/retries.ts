/** A runner's retry hides a failure. Is the patch its cause? */

import { hasPassed, movedTests, testsOf, wasRetried } from "../outcomes.js";
import type { Inquiry } from "./inquiry.js";
import { compare } from "./repeats.js";

export async function compareFirstTries({ evidence, before, after }: Inquiry): Promise<void> {
  const moved = movedTests(evidence, wasRetried);
  const tries = testsOf(evidence.patched, (test) => wasRetried(test) || after.retried.has(test.id))
    .filter((test) => hasPassed(test) && !moved.has(test.id))
    .map((test) => ({ ...test, id: `${test.id}\0first try`, firstTryOf: test.id }));
  const found = await compare(before, after, tries);
  evidence.firstTries = found.map(({ test: { firstTryOf: id = "", ...test }, ...tallies }) => ({
    test: { ...test, id },
    ...tallies,
  }));
}
