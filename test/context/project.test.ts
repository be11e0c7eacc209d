import { realpathSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { diskFiles } from "../../src/workspace/files.js";
import { folder } from "../support/project.js";
import { load } from "./support.js";

const names = (files) => files.map((file) => file.name);

test("a project with none of these costs one listing and no prompt", async () => {
  const asked = [];
  const files = { list: (path) => asked.push(path) && diskFiles.list(path) };
  const project = folder({ "README.md": "x" });
  const nothing = { prompt: "", skillsSection: "", skills: [], commands: [], warnings: [] };
  expect(await load(project, { files })).toMatchObject(nothing);
  expect(asked).toEqual([project.dir]);
});

test("skills are listed by description, and commands are named by their folders", async () => {
  const { skills, commands, skillsSection, warnings } = await load(
    folder({
      ".agents/skills/pdf/SKILL.md": "---\r\ndescription: Fill forms\r\n---\r\nSteps",
      ".agents/skills/README.md": "Not a skill",
      ".claude/skills/pdf/SKILL.md": "shadowed",
      ".claude/skills/ship/skill.md": "---\ndisable-model-invocation: true\n---\nShip",
      ".claude/commands/PDF.md": "shadowed",
      ".claude/commands/web/lint.css.MD": "Lint",
      ".claude/commands/notes.txt": "Not a command",
    }),
  );
  expect([names(skills), names(commands), warnings]).toEqual([
    ["pdf"],
    ["ship", "web:lint-css"],
    [],
  ]);
  expect(skillsSection).toMatch(/\n- pdf: Fill forms$/);
  expect(skills[0].expand("")).toMatch(/Steps$/);
});

test("the workspace's command beats the root's", async () => {
  const project = folder({ ".agents/commands/a.md": "far", "sub/.claude/commands/a.md": "near" });
  const { commands } = await load(project, { cwd: "sub" });
  expect(commands.map((command) => command.expand(""))).toEqual(["near"]);
});

test("what the policy does not let be read is left out, by name", async () => {
  const project = folder({ ".env": "A=1", ".claude/skills/a/x": "", ".claude/commands/x": "" });
  const links = ["AGENTS.md", ".claude/skills/a/SKILL.md", ".claude/commands/b.md"];
  for (const link of links) symlinkSync(project.path(".env"), project.path(link));
  const context = await load(project, { canRead: (path) => !realpathSync(path).endsWith(".env") });
  expect(context).toMatchObject({ prompt: "", skills: [], commands: [] });
  expect(context.warnings.map((warning) => warning.split(" ")[0])).toEqual(links);
});

test("a file that cannot be used is a warning that names it, and the rest load", async () => {
  const bad = {
    "binary.md": "a\0b",
    "empty.md": "---\ndescription: x\n---\n",
    "folder.md/x": "",
    "huge.md": "x".repeat(300_000),
    "two words.md": "x",
    "z/2/3/4/5/deep.md": "x",
  };
  const project = folder({ ".claude/commands/good.md": "x" });
  for (const [name, text] of Object.entries(bad)) project.write(`.claude/commands/${name}`, text);
  symlinkSync("nowhere", project.path(".claude/commands/link.md"));
  const { commands, warnings } = await load(project);
  expect(names(commands)).toEqual(["good"]);
  expect(warnings.map((warning) => /commands\/(.*?) is left out: /.exec(warning)[1])).toEqual([
    ...["binary.md", "empty.md", "folder.md", "huge.md", "link.md", "two words.md", "z/2/3/4/5"],
  ]);
});

test("the count of files, the prompt and a loop of links are bounded", async () => {
  const project = folder({ "AGENTS.md": "x".repeat(200_000), "a/AGENTS.md": "y".repeat(200_000) });
  for (let n = 0; n < 502; n++) project.write(`.agents/skills/s${n}/SKILL.md`, "word ".repeat(300));
  project.write(".agents/commands/x", "");
  for (let n = 0; n < 30; n++) symlinkSync(".", project.path(`.agents/commands/loop${n}`));
  const { prompt, skills, skillsSection, warnings } = await load(project, { cwd: "a" });
  expect(prompt).not.toContain("yy");
  expect(skills).toHaveLength(500);
  expect(skillsSection.length).toBeLessThan(40_000);
  expect(warnings).toEqual([
    expect.stringContaining("together are longer"),
    expect.stringContaining("first 500 files"),
    expect.stringContaining("folders deep"),
    expect.stringContaining("first 1000 folders"),
  ]);
});
