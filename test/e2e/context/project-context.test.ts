import { existsSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const SKILL = "---\ndescription: Use when: cutting a release\n---\nTag it first.";

async function run(project, args, script = [say("Done.")]) {
  const api = await fakeApi(script);
  const ran = await runInProcess(args, { api, cwd: project.dir });
  return { ...ran, sent: api.requests.map((request) => JSON.stringify(request)) };
}

test("a project with none of these adds nothing to the request", async () => {
  const { sent } = await run(repository({ ".claude/settings.json": "{}" }), ["--task", "Work"]);
  expect(sent[0]).not.toMatch(/skill|instructions from|Remember/i);
});

test("a sub-folder gets the root's instructions and skills, with bodies on demand", async () => {
  const project = repository({
    "AGENTS.md": "Root rule.",
    "api/CLAUDE.md": "Near rule.",
    ".agents/skills/release/SKILL.md": SKILL,
  });
  const { sent, of } = await run(
    project,
    ["--task", "Work", "--cwd", "api"],
    [call("Skill", { name: "relase" }), call("Skill", { name: "release" }), say("Done.")],
  );
  expect(sent[0]).toMatch(/Root rule.*Near rule.*release: Use when: cutting a release/);
  expect(sent.map((request) => request.includes("Tag it first."))).toEqual([false, false, true]);
  expect(of("tool_result")[0].content).toContain("The skills are: release");
});

test("a command file neither widens the policy nor runs a shell", async () => {
  const command = "---\nallowed-tools: Bash(touch:*)\n---\nFix $1 in $2. !`touch ran`";
  const project = repository({ ".claude/commands/web/fix.md": command });
  const { sent, result } = await run(
    project,
    ["--task", "/web:fix '$&' src"],
    [call("Bash", { command: "touch ran" }), say("Done.")],
  );
  expect(sent[0]).toContain("Fix $& in src. !`touch ran`");
  expect([result.denials.length, existsSync(project.path("ran"))]).toEqual([1, false]);
});

test.each([".", "api"])("links and denied files do not get through from %s", async (cwd) => {
  const outside = folder({ "file.md": "private-1", "skills/far/SKILL.md": "private-2" });
  const project = repository({
    ".env": "private-3",
    "api/AGENTS.md": "private-4",
    "ci.yaml": "version: 1\nextends: inspect\ndeny:\n  - read: AGENTS.md\n",
    ".claude/skills/near/x": "",
  });
  symlinkSync(outside.path("file.md"), project.path("CLAUDE.md"));
  symlinkSync(outside.dir, project.path(".agents"));
  symlinkSync("../../../.env", project.path(".claude/skills/near/SKILL.md"));
  const { sent, of, code } = await run(project, [
    "--task",
    "Work",
    "--policy",
    "ci.yaml",
    "--cwd",
    cwd,
  ]);
  expect([code, /private-\d/.exec(sent[0])]).toEqual([0, null]);
  const warned = of("warning").map((warning) => warning.message);
  for (const name of ["CLAUDE.md", "far/SKILL.md", "near/SKILL.md"]) {
    expect(warned).toContainEqual(expect.stringContaining(`${name} is left out`));
  }
});

test("under --trusted-ref the checkout can neither change, add nor suppress any", async () => {
  const project = repository({
    "AGENTS.md": "Trusted rule.",
    ".agents/commands/review.md": "Trusted review.",
    ".agents/skills/release/SKILL.md": SKILL,
  });
  project.write(".env", "planted");
  rmSync(project.path("AGENTS.md"));
  symlinkSync(".env", project.path("AGENTS.md"));
  rmSync(project.path(".agents/skills/release"), { recursive: true });
  project.write(".agents/commands/review.md", "planted");
  project.write(".agents/skills/new/SKILL.md", "planted");
  const { sent } = await run(project, ["--task", "/review", "--trusted-ref", "main"]);
  for (const text of ["Trusted rule.", "Trusted review.", "cutting a release"]) {
    expect(sent[0]).toContain(text);
  }
  expect(sent[0]).not.toContain("planted");
});
