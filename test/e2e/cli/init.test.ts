import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { agent, BIN } from "../../support/agent.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { actionlint } from "../../support/workflows.js";

const WORKFLOW = ".github/workflows/agent.yml";
const NODE = { "package.json": '\ufeff{"scripts": {"test": "node --test"}}' };
const PROJECTS = [
  ["npm", { ...NODE, "package-lock.json": "", "src/a.js": "" }, "npm ci", "npm test\n"],
  ["pnpm", { ...NODE, "pnpm-lock.yaml": "", ".nvmrc": "22" }, "pnpm install", "npm test\n"],
  ["untested", { "package.json": "{}", "yarn.lock": "" }, "yarn install", undefined],
  [
    "uv",
    { "pyproject.toml": "", "uv.lock": "", "my app/a.py": "" },
    "uv sync",
    "python -m pytest\n",
  ],
  ["pip", { "setup.py": "" }, "pip install -e . pytest", "python -m pytest\n"],
  ["go", { "go.mod": "", "cmd/main.go": "" }, "go mod download", "go test ./...\n"],
  ["mixed", { ...NODE, "Cargo.toml": "" }, "cargo fetch", "npm test\ncargo test\n"],
  ["unknown", { Makefile: "" }, "actions/checkout", undefined],
];

async function initialised(project, ...args) {
  const { code, stdout, stderr } = await agent(["init", ...args], { cwd: project.dir });
  expect(code, stderr).toBe(0);
  return stdout;
}

const agentStep = (workflow) => parse(workflow).jobs.agent.steps.find(({ id }) => id === "agent");

test.each(PROJECTS)(
  "%s: a fitting workflow, and a policy that passes its tests",
  async (_, files, install, verify) => {
    const project = folder(files);
    const told = await initialised(project);
    expect(told).toContain("replace the placeholder OWNER/checkrein@main");
    expect(told.includes("No test command")).toBe(verify === undefined);
    expect(project.read(WORKFLOW)).toContain(install);
    expect(agentStep(project.read(WORKFLOW)).with.verify).toBe(verify);
    const check = await agent(["policy", "check", "--policy", "ci.yaml"], { cwd: project.dir });
    expect(check.code, check.stdout + check.stderr).toBe(0);
  },
);

testWith("actionlint", "--version").each(PROJECTS)("%s: actionlint agrees", async (_, files) => {
  const project = folder(files);
  await initialised(project);
  expect(actionlint(project.read(WORKFLOW))).toEqual({ status: 0, problems: "" });
});

test("dependencies and build output are not writable", async () => {
  const project = folder({
    ...NODE,
    "lib/a": "",
    "node_modules/a": "",
    "dist/a": "",
    ".husky/a": "",
  });
  await initialised(project);
  expect(parse(project.read("ci.yaml")).allow).toEqual([{ write: ["lib/**"] }]);
});

test("a package's workflow goes to the repository's root, with the action that is named", async () => {
  const project = repository({ "services/api/go.mod": "" });
  const told = await initialised(project, "--cwd", "services/api", "--action", "acme/tools@v1");
  expect(told).not.toContain("placeholder");
  expect(agentStep(project.read(".github/workflows/agent-services-api.yml"))).toMatchObject({
    uses: "acme/tools@v1",
    with: { policy: "services/api/ci.yaml", cwd: "services/api/" },
  });
});

test("the command that it advises runs as printed, whatever the folder's name", async () => {
  const project = repository({ "Sam's $app/go.mod": "" });
  const [, args] = /run: agent (.*)/.exec(await initialised(project, "--cwd", "Sam's $app"));
  expect(() => execSync(`node "${BIN}" ${args}`, { cwd: project.dir })).not.toThrow();
});

test.each([
  [{ [WORKFLOW]: "mine" }, [], `Already there: ${WORKFLOW}`],
  [{ ".github": "a file" }, [], "Nothing was written"],
  [{ "package.json": "{" }, [], "package.json"],
  [{}, ["--action", "checkrein"], "OWNER/REPO@REF"],
  [{}, ["--cwd", "gone"], "not a folder"],
])("%j %j is exit 2, and nothing is written", async (files, args, cause) => {
  const project = folder(files);
  const { code, stderr } = await agent(["init", ...args], { cwd: project.dir });
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(existsSync(project.path("ci.yaml"))).toBe(false);
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
});
