import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { MAX_RESULT_CHARS } from "../../../src/protocol/tool.js";
import { imageBlock } from "../../../src/tools/files/image.js";
import { folder } from "../../support/project.js";
import { fileTools, png, utf16be, utf16le } from "../file-support.js";

const read = (content, input = {}, options = {}) =>
  fileTools(folder({ f: content }), options).read({ file_path: "f", ...input });

test.each([
  ["UTF-8", "a\n\n你好"],
  ["a BOM and CRLF", "\ufeffa\r\n\r\n你好\r\n"],
  ["UTF-16LE", utf16le("a\r\n\r\n你好\r\n")],
  ["UTF-16BE", utf16be("a\n\n你好\n")],
])("a file in %s gives numbered lines", async (_, content) => {
  expect(await read(content)).toBe("1\ta\n2\t\n3\t你好");
});

test("offset and limit give a page that says how to go on", async () => {
  expect(await read("a\nb\nc\nd\n", { offset: 2, limit: 2 })).toBe(
    "2\tb\n3\tc\n[Lines 2-3 of 4. Read on with offset 4.]",
  );
  expect(await read("")).toBe("f is empty.");
  await expect(read("a\n", { offset: 5 })).rejects.toThrow(
    "f has 1 line: offset 5 is past its end",
  );
});

test("the pages of a long file fit in a result and add up to the file", async () => {
  const lines = Array.from({ length: 5000 }, (_, index) => `é${"字".repeat(index % 90)}`);
  const tools = fileTools(folder({ f: lines.join("\r\n") }));
  const seen = [];
  for (let offset = 1; offset; ) {
    const page = await tools.read({ file_path: "f", offset });
    expect(page.length).toBeLessThanOrEqual(MAX_RESULT_CHARS);
    seen.push(...page.match(/(?<=^\d+\t).*/gm));
    offset = Number(/offset (\d+)/.exec(page)?.[1]);
  }
  expect(seen).toEqual(lines);
});

test.each([30_000, 20_000_000])("of a line of %i characters, both ends are shown", async (size) => {
  const text = await read(`<${"x".repeat(size - 2)}>\nnext\n`);
  expect(text.length).toBeLessThan(MAX_RESULT_CHARS);
  expect(text).toMatch(
    new RegExp(`^1\t<x+\\[… ${size - 20_000} characters of this line left out …\\]x+>\n`),
  );
});

test("what is not a text file is named for what it is", async () => {
  const project = folder({ "d/bin": "\0\x01\x02" });
  execFileSync("mkfifo", [project.path("pipe")]);
  const fails = (file_path) => expect(fileTools(project).read({ file_path })).rejects;
  await fails("d/bin").toThrow("d/bin is a binary file of 3 bytes");
  await fails("d").toThrow("d is a folder");
  await fails("pipe").toThrow("not a file");
  await fails("/dev/zero").toThrow("not a file");
  await fails("d/bin/none").toThrow("does not exist");
});

describe("secrets", () => {
  test("no page shows a line of a secret, and lines keep their numbers", async () => {
    const secrets = ["k1\nk2\nk3\nk4"];
    const content = `${"filler\n".repeat(50_000)}${secrets[0]}\nafter\n`;
    expect(await read(content, { offset: 50_002, limit: 1 }, { secrets })).toMatch(
      /^50002\t\*\*\*\n/,
    );
    expect(await read(content, { offset: 50_004 }, { secrets })).toBe("50004\t***\n50005\tafter");
  });

  test("no cut of a long line leaves a part of a secret", async () => {
    const secrets = ["SECRET-0123456789-VALUE"];
    for (const content of [
      `${secrets[0]} `.repeat(9000),
      `${"x".repeat(9990)}${secrets[0]}${"x".repeat(90_000)}`,
    ]) {
      expect(await read(content, {}, { secrets })).not.toMatch(/SEC|LUE|3456/);
    }
  });
});

describe("images", () => {
  test("an image is known by its bytes", async () => {
    const source = { type: "base64", media_type: "image/png", data: png(2, 3).toString("base64") };
    expect((await read(png(2, 3))).images).toEqual([{ type: "image", source }]);
    expect(imageBlock(Buffer.from("GIF89a is a format"), "a.gif")).toBeUndefined();
  });

  test.each([
    ["image/gif", "GIF89a\x01\0\x01\0\0\0\0"],
    ["image/jpeg", "\xff\xd8\xff\xe0\0\x04\0\0\xff\xc0\0\x0b\x08\0\x01\0\x01\x01\x01\x11\0"],
    ["image/webp", `RIFF\x16\0\0\0WEBPVP8X\x0a${"\0".repeat(13)}`],
  ])("%s", (type, bytes) => {
    expect(imageBlock(Buffer.from(bytes, "latin1"), "a").source.media_type).toBe(type);
  });

  test("one that the API would refuse is an error that names the limit", async () => {
    await expect(read(png(8001, 1))).rejects.toThrow("the limit is 8000");
    await expect(read(png(1, 1, 4_000_000))).rejects.toThrow("5 MB");
    await expect(read(png(1, 1).subarray(0, 12))).rejects.toThrow("damaged");
  });
});
