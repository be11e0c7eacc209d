import * as fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findMatches, replaceMatches } from "../../../src/tools/files/edit-text.js";
import { clip } from "../../../src/util/text.js";
import { testAsRoot } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { fileTools, utf16be, utf16le } from "../file-support.js";

const latin1 = (text) => Buffer.from(text, "latin1");

async function edited(content, old_string, new_string, { secrets, ...input } = {}) {
  const project = folder({ f: content });
  await fileTools(project, { secrets }).edit({ file_path: "f", old_string, new_string, ...input });
  return fs.readFileSync(project.path("f"));
}

describe("Edit keeps every other byte", () => {
  test.each([
    ["dollar signs", "a X b", "X", "$& $$ $1", "a $& $$ $1 b"],
    ["a BOM and CRLF", "\ufeffa\r\nb\r\nc", "a\nb", "a\n你\nb", "\ufeffa\r\n你\r\nb\r\nc"],
    ["a line added in one line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a match that starts at a line end", "a\r\nb\r\n", "\nb", "", "a\r\n"],
    ["mixed line ends", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "x\na\nb\nc\nD", "x\r\na\r\nb\nc\r\nD\n"],
    ["CRLF sent for an LF file", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
    ["line ends that are spelt out", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"],
    ["Latin-1", latin1("caf\xe9 = 1\n\xff"), "= 1", "= 2", latin1("caf\xe9 = 2\n\xff")],
    ["UTF-16LE", utf16le("é\r\nb\ud800"), "é\nb", "你\nb", utf16le("你\r\nb\ud800")],
    ["UTF-16BE", utf16be("a😀\n"), "a", "b", utf16be("b😀\n")],
  ])("%s", async (_, before, old, replacement, after) => {
    expect(await edited(before, old, replacement)).toEqual(Buffer.from(after));
  });

  test("whatever the line ends, the text is as after a plain replacement", () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom("a", "b", "\n", ...units) });
    const withLf = (value) => value.replaceAll("\r\n", "\n");
    const property = fc.property(
      text("\r\n"),
      text().filter(Boolean),
      text(),
      (file, old, added) => {
        const matches = findMatches(file, old, false);
        expect(withLf(replaceMatches(file, matches, added))).toBe(
          withLf(file).split(old).join(added),
        );
        expect(replaceMatches(file, matches, old)).toBe(file);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe("Edit's match", () => {
  test("several give their count and lines, unless all are wanted", async () => {
    await expect(edited("x\r\ny\r\nx x", "x", "z")).rejects.toThrow(
      "matches 3 times in f, at lines 1, 3, 3",
    );
    await expect(edited("aaa", "aa", "b")).rejects.toThrow("matches 2 times");
    expect(String(await edited("x\ny\nx", "x", "xx", { replace_all: true }))).toBe("xx\ny\nxx");
  });

  test("none gives the nearest real text", async () => {
    const content = "function one() {\n\treturn 1;\n}\nfunction total(a) {\n\treturn sum(a);\n}\n";
    await expect(edited(content, "function total(a) {\n  return sum(b);", "")).rejects.toThrow(
      /The nearest text is:\n4\tfunction total\(a\) {\n5\t\treturn sum\(a\);\nOnly the file has a tab\.$/,
    );
    await expect(edited(content, "zzzzzz", "")).rejects.toThrow("Read the file");
  });

  test("what cannot be matched is explained", async () => {
    await expect(edited(latin1("caf\xe9"), "caf\ufffd", "x")).rejects.toThrow("not UTF-8");
    await expect(
      edited("key = abc-12345", "key = ***", "x", { secrets: ["abc-12345"] }),
    ).rejects.toThrow(/stands for a secret.*1\tkey = \*\*\*$/s);
    await expect(edited(latin1("caf\xe9 1"), "1", "é")).rejects.toThrow("must be ASCII");
    await expect(edited("a", "", "b")).rejects.toThrow("old_string is empty");
    await expect(edited("a", "a", "a")).rejects.toThrow("are the same");
  });
});

describe("saving", () => {
  test("Write makes folders, and reports only real changes", async () => {
    const project = folder();
    const { write, written } = fileTools(project);
    const input = { file_path: "a/b/c", content: "é\r\n" };
    expect(await write(input)).toBe("Created a/b/c (4 bytes).");
    expect(await write(input)).toBe("a/b/c already has this content.");
    expect(project.read("a/b/c")).toBe("é\r\n");
    expect(written).toEqual([project.path("a/b/c")]);
    await expect(write({ file_path: "a", content: "" })).rejects.toThrow("is a folder");
    await expect(write({ file_path: "a/b/c/d/e", content: "" })).rejects.toThrow("is a file");
    await expect(write({ file_path: "/dev/null", content: "" })).rejects.toThrow("not a file");
  });

  test("the old content is never written over: a new file takes its place, with its mode", async () => {
    const project = folder({ f: "old" });
    fs.chmodSync(project.path("f"), 0o751);
    const opened = fs.openSync(project.path("f"));
    await fileTools(project).edit({ file_path: "f", old_string: "old", new_string: "new" });
    expect(fs.readFileSync(opened, "utf8")).toBe("old");
    fs.closeSync(opened);
    expect(fs.statSync(project.path("f")).mode & 0o777).toBe(0o751);
    expect(fs.readdirSync(project.dir)).toEqual(["f"]);
  });

  test("links stay links: symbolic, dangling and hard", async () => {
    const project = folder({ target: "old", one: "old and long" });
    fs.symlinkSync("target", project.path("link"));
    fs.symlinkSync("later/file", project.path("dangling"));
    fs.linkSync(project.path("one"), project.path("two"));
    const { write, written } = fileTools(project);
    for (const file_path of ["link", "dangling", "one"]) await write({ file_path, content: "new" });
    expect(["target", "later/file", "two"].map(project.read)).toEqual(["new", "new", "new"]);
    expect(written).toEqual(["target", "later/file", "one"].map(project.path));
  });

  testAsRoot()("as root, the owner stays", async () => {
    const project = folder({ f: "old" });
    fs.chownSync(project.path("f"), 4321, 4322);
    await fileTools(project).write({ file_path: "f", content: "new" });
    expect(fs.statSync(project.path("f"))).toMatchObject({ uid: 4321, gid: 4322 });
  });
});

test.each([
  ["bytes that Read could not show", latin1("caf\xe9 1"), "caf\ufffd 2", "Use Edit"],
  ["Latin-1 by UTF-8", latin1("caf\xe9 1"), "café 2", "not UTF-8"],
  ["UTF-16 with no BOM", Buffer.from("a\n", "utf16le"), "b\n", "binary"],
])("Write does not replace %s", async (_, old, content, why) => {
  const project = folder({ f: old });
  await expect(fileTools(project).write({ file_path: "f", content })).rejects.toThrow(why);
  expect(fs.readFileSync(project.path("f"))).toEqual(old);
});

test("a note on text that was left out is never saved in its place", async () => {
  const long = `${"x".repeat(5000)}y${"x".repeat(50_000)}`;
  const { read, grep, write, edit, written } = fileTools(folder({ f: `${long}\na\n` }));
  const shown = [await read({ file_path: "f" }), clip(long, 100), await grep({ pattern: "y" })];
  for (const text of shown) {
    for (const file_path of ["f", "copy"])
      await expect(write({ file_path, content: text })).rejects.toThrow("a tool's note");
    const input = { file_path: "f", old_string: "a", new_string: text };
    await expect(edit(input)).rejects.toThrow("a tool's note");
  }
  expect(written).toEqual([]);
});

test("Edit refuses a match that may be part of a character", async () => {
  const shiftJis = latin1("A=1\n# \x83A\n");
  await expect(edited(shiftJis, "A", "B", { replace_all: true })).rejects.toThrow(
    "line 2 may begin inside a character",
  );
  expect(await edited(shiftJis, "A=", "B=")).toEqual(latin1("B=1\n# \x83A\n"));
  expect(String(await edited("éA", "A", "B"))).toBe("éB");
  await expect(edited(latin1("\xb0\xc3\xa9\xa1"), "é", "e")).rejects.toThrow("must be ASCII");
  await expect(edited(Buffer.from("a\nb\n", "utf16le"), "b", "cc")).rejects.toThrow("binary");
});

test.each([
  ["a BOM and CRLF", "\ufeffa\r\n", "b\nc\n", "\ufeffb\r\nc\r\n"],
  ["UTF-16", utf16be("a\r\n"), "你\n", utf16be("你\r\n")],
  ["line ends that are spelt out", "a\r\n", "b\r\nc\n", "b\r\nc\n"],
  ["mixed line ends", "a\r\nb\nc\r\n", "x\na\nb\nC\n", "x\r\na\r\nb\nC\r\n"],
  ["Latin-1, for ASCII", latin1("caf\xe9\n"), "tea\n", "tea\n"],
  ["a tool's note of its own", "a [… 3 lines …]", "b [… 3 lines …]", "b [… 3 lines …]"],
])("Write over a file with %s", async (_, old, content, stored) => {
  const project = folder({ f: old });
  await fileTools(project).write({ file_path: "f", content });
  expect(fs.readFileSync(project.path("f"))).toEqual(Buffer.from(stored));
});
