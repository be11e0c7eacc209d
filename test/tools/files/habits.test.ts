/** What Claude brings from other agents. */
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { reportTool } from "../../../src/tools/report.js";
import { folder } from "../../support/project.js";
import { share } from "../../support/runs.js";
import { fileTools } from "../file-support.js";

const FILES = { "a.js": "one\ntwo\nthree\nfour\n", "b.txt": "two\n", "c d.md": "two\n" };

test.each([
  [{ pattern: "two", path: "a.js", "-A": 1 }, "a.js:2:two\na.js-3-three"],
  [{ pattern: "two", path: "a.js", "-B": "1" }, "a.js-1-one\na.js:2:two"],
  [{ pattern: "two", path: "a.js", context: 1, "-A": 0, "-n": false }, "a.js-one\na.js:two"],
  [{ pattern: "two.three", multiline: true }, "a.js:2:two\na.js:3:three"],
  [{ pattern: "two", glob: "*.js,*.txt" }, "a.js:2:two\nb.txt:1:two"],
  [{ pattern: "two", glob: "*.{js,md} !a*" }, "c d.md:1:two"],
  [{ pattern: "two", glob: "c d.md" }, "c d.md:1:two"],
  [{ pattern: "two", type: "js" }, "a.js:2:two"],
  [{ pattern: "two", offset: 2 }, "c d.md:1:two"],
  [{ pattern: "two", offset: 1, output_mode: "count" }, "b.txt:1\nc d.md:1"],
  [{ pattern: "two", offset: 3 }, "There are matches, but none after offset 3."],
])("Grep takes %j", async (input, expected) => {
  expect(await fileTools(folder(FILES)).grep(input)).toBe(expected);
});

test.each([";\\nb", ";\nb", ";\\r\\nb", "a[^\\n]*\\n+b", ";\\s[[:digit:]\\n]b", "(?<=\\n)b"])(
  "a multiline Grep for %j finds CRLF",
  async (pattern) => {
    const { grep } = fileTools(folder({ f: "a;\r\nb\r\n", other: "; ?b" }));
    expect(await grep({ pattern, multiline: true, output_mode: "files_with_matches" })).toBe("f");
  },
);

test("numbers, booleans and lists may come as strings, and null means not given", async () => {
  const { read, edit } = fileTools(folder(FILES));
  expect(await read({ file_path: "a.js", offset: "4", limit: null })).toBe("4\tfour");
  const twice = { file_path: "a.js", old_string: "e\n", new_string: "E\n" };
  await expect(edit({ ...twice, replace_all: "false" })).rejects.toThrow("matches 2 times");
  expect(await edit({ ...twice, replace_all: "True" })).toContain("2 replacements");

  const reports = [];
  const report = reportTool({ workspace: "/w", onReport: (given) => reports.push(given) });
  const findings = '[{"path":"a.js","line":"2","severity":"note","message":"3"}]';
  const input = { outcome: "pass", summary: "1", findings };
  expect(report.validate(input)).toBeUndefined();
  await report.run(input, {});
  expect(reports).toMatchObject([{ summary: "1", findings: [{ line: 2, message: "3" }] }]);
  expect(report.validate({ ...input, findings: "none" })).toContain("findings");
});

test("a parameter that we do not know is named, also beside an error", async () => {
  const { read } = fileTools(folder(FILES));
  const note = "[Ignored: pages. Read takes only file_path, offset, limit.]";
  expect(await read({ file_path: "b.txt", pages: "1" })).toEqual({ text: `1\ttwo\n${note}` });
  expect(await read({ file_path: "x", pages: "1" })).toEqual({
    text: `x does not exist.\n${note}`,
    isError: true,
  });
});

test.each([
  ["const price\u00a0= 1;", "const price = 1;", "Only the file has U+00A0"],
  ["say('hello there')", "say(\u2018hello there')", 'Only old_string has U+2018 ("\u2018").'],
  ["\treturn total;", "  return total;", "Only the file has a tab."],
])("an Edit that misses %j names the character", async (text, old_string, hint) => {
  const { edit } = fileTools(folder({ a: `${text}\n` }));
  await expect(edit({ file_path: "a", old_string, new_string: "x" })).rejects.toThrow(hint);
});

test("the file tools see the sandbox's /tmp, which is no part of the changes", async () => {
  const tmp = folder({ "x.log": "needle\n" });
  const isInside = (path) => path.startsWith("/sandbox");
  const locate = (path) => (isInside(path) ? { path: tmp.dir + path.slice(8) } : undefined);
  const { read, write, grep, glob, written } = fileTools(folder(), { locate, canRead: isInside });
  await write({ file_path: "/sandbox/new/y.log", content: "needle\n" });
  expect([tmp.read("new/y.log"), written]).toEqual(["needle\n", []]);
  expect(await read({ file_path: "/sandbox/x.log" })).toBe("1\tneedle");
  expect(await grep({ pattern: "needle", path: "/sandbox/x.log" })).toBe("/sandbox/x.log:1:needle");
  expect(await glob({ pattern: "/sandbox/*/*.log" })).toBe("/sandbox/new/y.log");
});

test("a job that keeps swapping a folder for a link gets nothing read or written through it", async () => {
  const outside = folder({ a: "private\n" });
  const project = folder({ "real/a": "public\n" });
  const swap = `const fs = require("fs"); fs.symlinkSync(process.argv[1], "link"); console.log();
    for (;;) for (const name of ["real", "link"]) try { fs.renameSync(name, "d"); fs.renameSync("d", name); } catch { try { fs.rmSync("d", { recursive: true }); } catch {} }`;
  const job = spawn(process.execPath, ["-e", swap, outside.dir], { cwd: project.dir });
  const ended = new Promise((resolve) => job.on("exit", resolve));
  onTestFinished(() => void job.kill("SIGKILL"));
  await new Promise((resolve) => job.stdout.once("data", resolve));
  const { read, write } = fileTools(project, { canRead: (path) => path.startsWith(project.dir) });
  const seen = new Set();
  for (let round = 0; round < share(1500); round++) {
    seen.add(await read({ file_path: "d/a" }).catch(() => "refused"));
    if (round > share(1000)) await write({ file_path: "d/b", content: `${round}` }).catch(() => {});
  }
  job.kill("SIGKILL");
  await ended;
  expect([...seen].filter((text) => text.includes("private"))).toEqual([]);
  expect(existsSync(outside.path("b"))).toBe(false);
});

test("Write never puts the mask in the place of a secret", async () => {
  const project = folder({ "db.js": 'const a = 1;\nconnect("hunter2-test");\n/*** note ***/\n' });
  const { write } = fileTools(project, { secrets: ["hunter2-test"] });
  await write({ file_path: "db.js", content: '/*** note ***/\nif (a) {\n  connect("***");\n}\n' });
  const kept = '/*** note ***/\nif (a) {\n  connect("hunter2-test");\n}\n';
  expect(project.read("db.js")).toBe(kept);
  const changed = write({ file_path: "db.js", content: 'await connect("***");\n' });
  await expect(changed).rejects.toThrow("stands for a secret");
  expect(project.read("db.js")).toBe(kept);
});

test("an Edit that misses within a line does not blame that line's indent", async () => {
  const { edit } = fileTools(folder({ a: "\tif total != 12 {\n" }));
  const missed = edit({ file_path: "a", old_string: "if total != 22", new_string: "x" });
  await expect(missed).rejects.toThrow(/!= 12 \{$/);
});
