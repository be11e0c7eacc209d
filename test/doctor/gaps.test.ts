import fc from "fast-check";
import { expect, test } from "vitest";
import { fewest } from "../../src/doctor/gaps.js";

test("the needed items are found among many, in few tries", async () => {
  const all = Array.from({ length: 128 }, (_, index) => index);
  const property = fc.asyncProperty(fc.subarray(all, { maxLength: 4 }), async (needed) => {
    const tried = new Set();
    const passes = async (some) => {
      tried.add(String(some));
      return needed.every((item) => some.includes(item));
    };
    expect(await fewest(all, passes)).toEqual(needed);
    expect(tried.size).toBeLessThanOrEqual(1 + 14 * needed.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
