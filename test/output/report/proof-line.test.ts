import { expect, test } from "vitest";
import { progressOf } from "../../../src/output/progress.js";
import { proofLine } from "../../../src/output/run-record.js";
import { PROOF, result } from "../support.js";

const NO_REPORT = { fixed_tests: null, lost_tests: null };

test.each([
  [NO_REPORT, "failed before, passes after; no test file changed"],
  [
    { before: "passed", after: "failed", fixed_tests: [], lost_tests: ["a\nb"] },
    "passed before, fails after; 1 test lost (a b); no test file changed",
  ],
  [
    { fixed_tests: [..."abcde"], changed_tests: ["a.test.js"] },
    "failed before, passes after; 5 tests fixed (a, b, c and 2 more); 1 test file changed (a.test.js)",
  ],
  [{ ...NO_REPORT, after: null }, "failed before, not run after"],
  [{ ...NO_REPORT, before: null, after: null }, "not run"],
])("the proof %j is one line, also in the progress", (fields, line) => {
  const progress = progressOf(result({ proof: { ...PROOF, ...fields } }));
  expect(progress.split("\n")[0]).toBe(`agent: Proof on a clean copy: ${line}.`);
});

test("it is empty without a proof, and can leave the names out", () => {
  expect(proofLine({ proof: null })).toBe("");
  expect(proofLine({ proof: PROOF }, { names: false })).toContain("; 1 test fixed; ");
});
