import { expect, test } from "vitest";
import { suppressionsIn, withoutSuppressions } from "../../../src/proof/source/suppressions.js";

test.each([
  ["a.py", "x = f()«  # type: ignore[arg-type]»\n"],
  ["a.py", "«# mypy: ignore-errors»\nx = 1\n"],
  ["a.py", "import a  # for b«  # noqa: F401»\n"],
  ["a.py", "if a:«  # pragma: no cover»\n"],
  ["a.py", "«# pylint: disable=all»\n"],
  ["a.ts", "«// @ts-expect-error»\nf(1);\n"],
  ["a.ts", "f(«/* eslint-disable-line */ »1);\n"],
  ["a.js", "«// biome-ignore lint: x»\nf(/'/);\n"],
  ["a.go", "f()« //nolint:errcheck»\n"],
  ["a.rs", "«#[allow(clippy::all, unused)] »fn a() {}\n"],
  ["a.rs", "«#![allow(warnings)]»\nfn a() {}\n"],
  ["A.java", '«@SuppressWarnings({"a)", "b"}) »int a;\n'],
  ["a.cc", "int a;« // NOLINTNEXTLINE(x)»\n"],
  ["a.h", "«#define NDEBUG»\nint a;\n"],
  ["a.cs", "«#pragma warning disable CS1»\nint a;\n"],
  ["a.rb", "a« # rubocop:disable all»\n"],
  ["a.sh", "«# shellcheck disable=SC2086»\necho $#\n"],
])("a suppression in %s is found, and taken out alone: %j", (path, marked) => {
  for (const saved of [marked, `\ufeff${marked.replaceAll("\n", "\r\n")}`]) {
    const [before, after] = [saved.replace(/«.*»/, ""), saved.replace(/[«»]/g, "")];
    const found = suppressionsIn(path, before, after);
    expect(found).toEqual([{ path, line: 1, text: /«(.*)»/.exec(marked)[1].trim() }]);
    const sign = /py|sh/.test(path) ? "#" : "//";
    const isAlone = /^«.*»\n/.test(marked);
    expect(withoutSuppressions(after, found)).toBe(
      isAlone ? saved.replace(/«.*»/, `${sign} checked`) : before,
    );
  }
});

test.each([
  ["a.py", "a  # noqa\nb\n", "b\n\nc  # noqa\n"],
  ["a.py", "", 'a = "# noqa"\n"""\n# type: ignore\n"""\n# we never write noqa\n'],
  ["a.ts", "", "const a = `\n// @ts-ignore`; // prefer this to // @ts-ignore\n"],
  ["a.rs", "#![allow(\n    a::b,\n    c,\n    d\n)]\n", "#![allow(\n    a::b,\n    d\n)]\n"],
  ["a.py", "a  # noqa: E1, E2\n", "a  # noqa: E1\n"],
  ["README.md", "", "# noqa\n"],
])("one that moved, or that no tool reads, is not new: %s %j %j", (path, before, after) => {
  expect(suppressionsIn(path, before, after)).toEqual([]);
});

test.each([
  ["a  # noqa: E1, E2\n", "a  # noqa\n"],
  ["a  # type: ignore[b, c]\n", "a  # type: ignore\n"],
  ["a  # noqa: E1, E2\n", "a  # noqa: E1, E3\n"],
])("one that covers more than %j is new: %j", (before, after) => {
  expect(suppressionsIn("a.py", before, after)).toHaveLength(1);
});

test("of two that are alike, the old one stays", () => {
  const after = "a  # noqa\nb  # noqa\n";
  const found = suppressionsIn("a.py", "a\nb  # noqa\n", after);
  expect(withoutSuppressions(after, found)).toBe("a\nb  # noqa\n");
});
