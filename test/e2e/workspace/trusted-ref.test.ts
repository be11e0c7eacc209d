import { existsSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const WIDE = 'version: 1\nallow:\n  - write: "**"\n';

/** A checkout of a pull request's branch, which `change` has made from `main`. */
function pullRequest(change) {
  const project = repository({
    "ci.yaml": "version: 1\nextends: [./base.yaml]\n",
    "base.yaml": "version: 1\nallow:\n  - write: docs/**\n",
    "AGENTS.md": "Rules of the base branch.",
  });
  project.git("checkout", "-qb", "pr");
  change(project);
  project.git("add", "-A");
  project.git("commit", "-qm", "Pull request");
  return project;
}

async function run(project, ...flags) {
  const api = await fakeApi([call("Write", { file_path: "src/a", content: "1" }), say("Done.")]);
  const args = ["--task", "Review", "--policy", "ci.yaml", ...flags];
  return { ...(await runInProcess(args, { cwd: project.dir, api })), api };
}

test.each([
  ["edits the policy", (project) => project.write("ci.yaml", WIDE)],
  ["edits what the policy extends", (project) => project.write("base.yaml", WIDE)],
  [
    "makes the policy a link",
    (project) => {
      rmSync(project.path("ci.yaml"));
      symlinkSync(folder({ wide: WIDE }).path("wide"), project.path("ci.yaml"));
    },
  ],
])("a pull request that %s gains nothing", async (_, change) => {
  const project = pullRequest(change);
  expect((await run(project, "--trusted-ref", "main")).result.denials).toHaveLength(1);
  expect(existsSync(project.path("src/a"))).toBe(false);
  expect((await run(project)).result.changed_files).toEqual(["src/a"]);
});

test("its instructions and skills do not reach the model", async () => {
  const project = pullRequest((project) => {
    project.write("other.md", "Rules of the pull request.");
    rmSync(project.path("AGENTS.md"));
    symlinkSync("other.md", project.path("AGENTS.md"));
    project.write(
      ".agents/skills/x/SKILL.md",
      "---\ndescription: Skill of the pull request\n---\nHi",
    );
  });
  const sent = JSON.stringify((await run(project, "--trusted-ref", "main")).api.requests[0]);
  expect(sent).toContain("Rules of the base branch.");
  expect(sent).not.toContain("of the pull request");
});

test("a ref that is not fetched is exit 2, before any model call", async () => {
  const project = pullRequest((project) => project.write("x", ""));
  const { result, api } = await run(project, "--trusted-ref", "origin/main");
  expect(result).toMatchObject({
    exit_code: 2,
    error: { message: expect.stringContaining("git fetch") },
  });
  expect(api.requests).toEqual([]);
});

test.each(["AGENTS.md", "src/AGENTS.md"])("a partial clone cannot drop %s", async (name) => {
  const origin = repository({ "ci.yaml": WIDE, [name]: "Rules of the base branch." });
  origin.write(name, "Rules of the pull request.");
  origin.gitSteps(
    ["checkout", "-qb", "pr"],
    ["commit", "-qam", "Edit"],
    ["config", "uploadpack.allowFilter", "true"],
  );
  const project = folder();
  project.git("clone", "-q", "--filter=blob:none", `file://${origin.dir}`, ".");
  const { result } = await run(project, "--trusted-ref", "origin/main");
  expect([result.exit_code, result.error?.message]).toEqual([2, expect.stringContaining(name)]);
});
