import { expect, test } from "vitest";
import { hunksOf } from "../../../src/proof/source/hunks.js";
import { isCode } from "../../../src/proof/source/syntax.js";

const shown = (before, after) =>
  hunksOf(before, after).map(({ line, endLine, reverted }) => [line, endLine, reverted()]);

test("each hunk is undone alone", () => {
  expect(shown("a\nb\nc\nd\ne\n", "A\nA\nb\nd\ne\nf")).toEqual([
    [1, 2, "a\nb\nd\ne\nf"],
    [4, 4, "A\nA\nb\nc\nd\ne\nf"],
    [6, 6, "A\nA\nb\nd\ne\n"],
  ]);
});

test("a deletion is one hunk, though a blank line within it matches", () => {
  const before = "a\n\nb\n\nc\nd\n";
  expect(shown(before, "a\n\n\nd\n")).toEqual([[3, 3, before]]);
});

test("a BOM and line ends make no hunk", () => {
  expect(shown("a\nb\n", "\ufeffa\r\nc\r\n")).toEqual([[2, 2, "\ufeffa\r\nb\n"]]);
});

test("a file with too many changes to compare is one hunk", () => {
  const lines = (mark) =>
    Array.from({ length: 20_000 }, (_, at) => `${at}${at % 2 ? mark : ""}\n`).join("");
  expect(shown(lines("a"), lines("b"))).toEqual([[1, 20_000, lines("a")]]);
});

test("sources are code, and docs and data are not", () => {
  const paths = ["a.ts", "b/A.JAVA", "a.rs", "README.md", "a.json", "go.sum", "LICENSE"];
  expect(paths.filter(isCode)).toEqual(["a.ts", "b/A.JAVA", "a.rs"]);
});
