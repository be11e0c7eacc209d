import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openMemory, removeEmptyMemory } from "../../src/context/memory.js";
import { folder } from "../support/project.js";

const MARKER = "<!-- checkrein memory, version 1 -->\n\n";
const open = (file) => openMemory(file, (text) => text.replaceAll("tok-123", "***"));

test("a version 1 file opens, and a new note leaves the rest as it was", async () => {
  const frozen = readFileSync(join(import.meta.dirname, "fixtures/memory-v1.md"), "utf8");
  const project = folder({ "m.md": frozen });
  const memory = await open(project.path("m.md"));
  expect(memory.notes()).toBe(frozen.slice(MARKER.length).trim());
  await memory.remember("New.");
  expect(project.read("m.md")).toBe(`${frozen}- New.\n`);
});

test("a missing file is empty, and is made by the first note alone", async () => {
  const project = folder();
  const memory = await open(project.path("cache/m.md"));
  expect([memory.notes(), readdirSync(project.dir)]).toEqual(["", []]);
  await memory.remember("Use\n# tok-123\n");
  await memory.remember("Use # tok-123");
  expect(project.read("cache/m.md")).toBe(`${MARKER}- Use # ***\n`);
  expect(readdirSync(project.path("cache"))).toEqual(["m.md"]);
});

test.each([
  ["plain", "- café\n- tok-123\n"],
  ["with a BOM and CRLF", "\uFEFF- café\r\n- tok-123\r\n\r\n"],
  ["as UTF-16", Buffer.from("\uFEFF- café\r\n- tok-123\r\n", "utf16le")],
])("a hand-written file needs no marker: %s", async (_, content) => {
  expect((await open(folder({ m: content }).path("m"))).notes()).toBe("- café\n- ***");
});

test("parallel calls, and two runs with one file, lose no note", async () => {
  const project = folder();
  const runs = [await open(project.path("m")), await open(project.path("m"))];
  const notes = Array.from({ length: 20 }, (_, index) => `note ${index}`);
  await Promise.all(notes.map((note, index) => runs[index % 2].remember(note)));
  expect(project.read("m")).toBe(MARKER + notes.map((note) => `- ${note}\n`).join(""));
});

test.each([
  ["no last line end", Buffer.from("- café")],
  ["UTF-16LE", Buffer.from("\uFEFF- café\r\n", "utf16le")],
  ["UTF-16BE", Buffer.from("\uFEFF- café\r\n", "utf16le").swap16()],
])("a note is appended to a file with %s, which keeps its mode", async (_, content) => {
  const file = folder({ m: content }).path("m");
  chmodSync(file, 0o600);
  await (await open(file)).remember("né");
  expect((await open(file)).notes()).toBe("- café\n- né");
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a note that cannot be kept is refused, and nothing is lost", async () => {
  const content = `first\n${"x".repeat(40_000)}\nlast`;
  const project = folder({ m: content });
  const memory = await open(project.path("m"));
  await expect(memory.remember(" \n")).rejects.toThrow("empty");
  await expect(memory.remember("x".repeat(1001))).rejects.toThrow("Shorten it to 1000");
  await expect(memory.remember("more")).rejects.toThrow("is full");
  expect(project.read("m")).toBe(content);
  expect(memory.notes()).toMatch(/^first.*left out.*last$/s);
  expect(memory.notes().length).toBeLessThan(32_100);
});

test.each([
  ["newer", /version 2.*Upgrade/],
  ["folder", /not a regular file/],
  ["link", /symbolic link/],
  ["latin1", /Save it as UTF-8/],
  ["huge", /larger than 1 MiB/],
])("a file that cannot be used is named, with the cause: %s", async (name, why) => {
  const project = folder({
    newer: "<!-- checkrein memory, version 2 -->\n",
    "folder/.env": "A=1",
    latin1: Buffer.from("café", "latin1"),
    huge: "x".repeat(2 ** 20 + 1),
  });
  symlinkSync("folder/.env", project.path("link"));
  const error = await open(project.path(name)).catch((thrown) => thrown);
  expect(error).toMatchObject({ reason: "input", message: expect.stringMatching(why) });
  expect(error.message).toContain(project.path(name));
});

test("a note that arrives just before an empty file is removed is kept", async () => {
  const { dir, path } = folder({ "late.md": "", "empty.md": "" });
  await (await open(path("late.md"))).remember("First");
  for (const name of ["late.md", "empty.md", "gone.md"]) removeEmptyMemory(path(name));
  expect([readdirSync(dir), (await open(path("late.md"))).notes()]).toEqual([
    ["late.md"],
    "- First",
  ]);
});
