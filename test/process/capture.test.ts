import fc from "fast-check";
import { expect, test } from "vitest";
import { Capture } from "../../src/process/capture.js";
import { createMask } from "../../src/secrets/mask.js";

function captured(text, chunkSize, limit, secrets = []) {
  const capture = new Capture(limit);
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkSize) {
    capture.add(bytes.subarray(at, at + chunkSize));
  }
  return capture.text(createMask(secrets));
}

test("what fits comes whole, however it was split", () => {
  expect(captured("a你😀\n".repeat(10), 1, 100)).toBe("a你😀\n".repeat(10));
});

test("head, tail and the count of what is left out add up", () => {
  const sizes = [fc.integer({ min: 100, max: 40_000 }), fc.integer({ min: 500, max: 200_000 })];
  const property = fc.property(...sizes, (lines, chunkSize) => {
    const text = Array.from({ length: lines }, (_, line) => `${line}\n`).join("");
    const [head, leftOut, tail] = captured(text, chunkSize, 100).split(/\n\[… (\d+) .* …\]\n/);
    expect([head, tail]).toEqual([text.slice(0, 50), text.slice(-50)]);
    expect(Number(leftOut)).toBe(text.length - 100);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("no cut shows part of a secret, also where masking draws the gap into view", () => {
  const sizes = [1, 1500, 60].map((max) => fc.integer({ min: 0, max: max * 2 }));
  const property = fc.property(...sizes, (gap, length, copies) => {
    const secret = `Z9${"Zq".repeat(length + 4)}`;
    const text = `${".".repeat(45)}${(secret + ".".repeat(gap)).repeat(copies)}${".".repeat(45)}`;
    expect(captured(text, 4096, 100, [secret])).not.toMatch(/[Zq]/);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
