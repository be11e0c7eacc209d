import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { importsIn, withoutComments } from "../../src/context/instructions/markdown.js";
import { folder } from "../support/project.js";
import { load } from "./support.js";

const filesOf = (instructions) => instructions.map(({ file }) => file);
const bodies = (instructions) => instructions.map(({ text }) => text.replace(/^.*\n\n/, ""));
const rule = (paths, text) => `---\npaths:${paths}\n---\n${text}`;

test("every kind of instruction file is read, from the root down", async () => {
  const project = folder({
    "AGENTS.md": Buffer.from("\uFEFFroot\r\nrules\r\n", "utf16le"),
    "CLAUDE.md": "@AGENTS.md\nmore",
    "CLAUDE.local.md": "local",
    ".claude/CLAUDE.md": "home",
    ".claude/rules/web/style.md": "---\r\ndescription: x\r\n---\r\nstyle",
    "a/AGENTS.md": "\n",
    "a/claude.md": "near",
    "a/b/AGENTS.md": "below",
  });
  const { instructions, warnings } = await load(project, { cwd: "a" });
  expect(bodies(instructions)).toEqual([
    ...["root\nrules", "@AGENTS.md\nmore", "home", "local", "style", "near"],
  ]);
  expect(instructions[0].text).toMatch(/^# Project instructions from \.\.\/AGENTS\.md\n/);
  expect(warnings).toEqual([]);
});

test.each([
  ["a copy", "Use tabs.\nBe kind.", "Use tabs.\r\nBe kind.\r\n", []],
  ["a copy with more", "Use tabs.", "Use tabs.\nAnd more.", ["And more."]],
  ["a part", "Use tabs.\nBe kind.", "Be kind.", []],
  ["a like word", "Use tabs.", "Never Use tabs.", ["Never Use tabs."]],
  ["a section", "# A\n## Test\nRun it.", "# C\n## Test\nRun it.\n## X\nx", ["# C\n## X\nx"]],
  ["a line under another heading", "# Do\nPush.", "# Never\nPush.", ["# Never\nPush."]],
])("what CLAUDE.md repeats is sent once: %s", async (_, agents, claude, rest) => {
  const { instructions } = await load(folder({ "AGENTS.md": agents, "CLAUDE.md": claude }));
  expect(bodies(instructions)).toEqual([agents, ...rest]);
});

test("a link from one to the other is no circle, and is sent once", async () => {
  const project = folder({ "AGENTS.md": "Rule. @docs/a.md", "docs/a.md": "A" });
  symlinkSync("AGENTS.md", project.path("CLAUDE.md"));
  const { instructions, warnings } = await load(project);
  expect([filesOf(instructions), warnings]).toEqual([["AGENTS.md", "docs/a.md"], []]);
});

test.each([
  ["See @a.md. Or **@b.md**, @c.md#part and @d\\ e.md", ["a.md", "b.md", "c.md", "d e.md"]],
  ["me@a.md `x @b.md` <!-- @c.md -->", []],
  ["```sh\n@a.md\n```\n@b.md\n~~~\n@c.md", ["b.md"]],
  ["````\n```\n@a.md\n```\n````\n@b.md", ["b.md"]],
])("the imports of %j are %j", (text, imports) => {
  expect(importsIn(text)).toEqual(imports);
});

test("a comment for people is removed, but not from code, nor if it never ends", () => {
  expect(withoutComments("a\n<!-- x\ny -->\nb")).toBe("a\nb");
  for (const kept of ["```\n<!-- x -->\n```", "<!-- x\nrule"]) {
    expect(withoutComments(kept)).toBe(kept);
  }
});

test("an import that cannot be followed is named; people and packages are no imports", async () => {
  const outside = folder({ secret: "private" });
  const project = folder({
    "CLAUDE.md": `@docs/1.md @${outside.path("secret")} @~/mine.md @.env @gone.md @alice @types/node @docs @/lib/x`,
    "docs/1.md": "@2.md @../CLAUDE.md",
    ...Object.fromEntries([2, 3, 4, 5].map((n) => [`docs/${n}.md`, `@${n + 1}.md`])),
    ".env": "private",
  });
  const { instructions, prompt, warnings } = await load(project, {
    canRead: (path) => !path.endsWith(".env"),
  });
  expect(filesOf(instructions)).toEqual(["CLAUDE.md", ...[1, 2, 3, 4].map((n) => `docs/${n}.md`)]);
  expect(prompt).not.toContain("private");
  expect(warnings).toEqual(
    [
      /@5.md in docs\/4.md .* 4 deep/,
      /@..\/CLAUDE.md in docs\/1.md .* circle/,
      /secret in CLAUDE.md .* outside the repository/,
      /@~\/mine.md .* outside the repository/,
      /^.env is left out: the policy/,
      /@gone.md .* no such file/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

const WAITING = {
  "api/AGENTS.md": "api",
  "api/v1/CLAUDE.md": "v1",
  "api/v1/a.py": "",
  "api/.claude/rules/sql.md": rule(" db/*.sql", "sql"),
  "node_modules/x/CLAUDE.md": "stranger",
  "web/a.tsx": "",
  ".claude/rules/ts.md": rule(" *.{ts,tsx}, lib", "ts"),
  ".claude/rules/docs.md": rule('\n- "docs/**"\n- "!docs/old/**"', "docs"),
};

test.each([
  ["Read", { file_path: "api/v1/a.py" }, ["api", "v1"]],
  ["Write", { file_path: "api/db/new.sql" }, ["api", "sql"]],
  ["Write", { file_path: "db/new.sql" }, []],
  ["Edit", { file_path: "web/a.tsx" }, ["ts"]],
  ["Write", { file_path: "x/lib/a.c" }, ["ts"]],
  ["Write", { file_path: "docs/.a.md" }, ["docs"]],
  ["Write", { file_path: "docs/old/a.md" }, []],
  ["Grep", { path: "api" }, ["api"]],
  ["Read", { file_path: "node_modules/x/a.js" }, []],
  ["Read", { file_path: "../a.ts" }, []],
  ["Bash", { command: "cd api && cat 'v1/a.py'" }, ["api", "v1"]],
  ["Bash", { command: "wc web/a.tsx" }, ["ts"]],
  ["Bash", { command: "echo b.ts" }, []],
])("%s with %j brings %j", async (name, input, expected) => {
  const { instructions, local } = await load(folder(WAITING));
  expect(instructions).toEqual([]);
  expect(bodies(await local.forCall({ name, input }))).toEqual(expected);
});

test("a sub-folder shares the size limit, and its skills are named as left out", async () => {
  const project = folder({
    "AGENTS.md": "x".repeat(200_000),
    "a/AGENTS.md": "y".repeat(200_000),
    "a/.claude/skills/s/SKILL.md": "s",
  });
  const { local, warnings } = await load(project);
  const read = { name: "Read", input: { file_path: "a/f" } };
  expect([await local.forCall(read), await local.forCall(read)]).toEqual([[], []]);
  expect(warnings).toEqual([
    expect.stringMatching(/^a\/.claude\/skills .* --cwd a$/),
    expect.stringMatching(/^a\/AGENTS.md .* together are longer/),
  ]);
});

test("a pattern that would never finish matching is given up", async () => {
  const project = folder({ ".claude/rules/r.md": rule(` "${"*a".repeat(30)}*b"`, "r") });
  const { local, warnings } = await load(project);
  expect(await local.forCall({ name: "Read", input: { file_path: "a".repeat(99) } })).toEqual([]);
  expect(warnings).toEqual([expect.stringMatching(/r.md is left out: .* too intricate/)]);
});
