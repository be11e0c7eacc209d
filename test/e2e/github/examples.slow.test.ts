import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, vi } from "vitest";
import { API_KEY, agent, BIN, environment } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { fakeGitHub } from "../../support/fake-github.js";
import { folder, repository } from "../../support/project.js";
import { act, actionlint } from "../../support/workflows.js";
import {
  NODE_PROJECT,
  readExample,
  report,
  testInSandboxWith,
  withExample,
  write,
} from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

const test = testInSandboxWith("act");
const dispatch = (inputs = { task: "Make it new" }) => ({
  event: "workflow_dispatch",
  payload: { inputs },
});
const proposed = (hub, file) => hub.origin.git("show", `${hub.pulls()[0].branch}:${file}`);
const EDIT = write("src/a.js", "new\n");

test.each([
  ["the manual's workflow", (manual) => manual],
  ["that of agent init", (_, own) => own],
])("%s opens a pull request", async (_, choose) => {
  const fitted = repository(NODE_PROJECT);
  await agent(["init"], { cwd: fitted.dir });
  const github = await fakeGitHub({ ...NODE_PROJECT, "ci.yaml": fitted.read("ci.yaml") });
  const [, manual] = /```yaml\n([^`]*)```\n/.exec(readExample("../docs/github-actions.md"));
  const workflow = choose(manual, fitted.read(".github/workflows/agent.yml"));
  expect(actionlint(workflow)).toEqual({ status: 0, problems: "" });
  const api = await fakeApi([EDIT, say("Make it new")]);
  const { code, log } = await act(github.project, workflow, { api, github, ...dispatch() });
  expect(code, log).toBe(0);
  expect([github.pulls()[0].title, proposed(github, "src/a.js")]).toEqual(["Make it new", "new\n"]);
});

test("upgrade: the proof installs the new dependency", async () => {
  const version = (number) => JSON.stringify({ name: "dep", version: `${number}.0.0` });
  const { hub, run } = await withExample("upgrade", {
    ...NODE_PROJECT,
    ".gitignore": "node_modules\n",
    "package.json": '{"scripts": {"test": "grep 2.0.0 node_modules/dep/package.json"}}',
    "vendor/dep/package.json": version(2),
  });
  const install = call("Bash", { command: "npm install --offline --no-audit ./vendor/dep" });
  const { code, log } = await run(dispatch({ dependency: "dep 2" }), [install, say("Done")]);
  expect(code, log).toBe(0);
  expect([hub.pulls()[0].title, proposed(hub, "package-lock.json")]).toEqual([
    "Upgrade dep 2",
    expect.stringContaining("2.0.0"),
  ]);
});

test("docs-sync: the model may read the change, and the docs become a pull request", async () => {
  const { hub, run } = await withExample("docs-sync");
  const before = hub.tip("main");
  hub.push("main", { "src/a.js": "renamed\n" });
  const look = call("Bash", { command: `git diff ${before} HEAD -- src` });
  const { code, log, api } = await run({ payload: { before } }, [
    look,
    write("docs/a.md", "New\n"),
    report(),
  ]);
  expect(code, log).toBe(0);
  expect(JSON.stringify(api.requests[0].messages)).toContain(`git diff ${before} HEAD -- src`);
  expect(JSON.stringify(api.requests[1].messages)).toContain("+renamed");
  expect(proposed(hub, "docs/a.md")).toBe("New\n");
});

test.each([
  ["a fix is green", { "src/a.js": "module.exports = 2;\n" }, 0, '"fixed_tests":["is 2"]'],
  ["a removed test is red", { "a.test.js": "" }, 1, '"reason":"tests_changed"'],
])("prove: %s, with no model", async (_, change, exit, text) => {
  const { hub, run } = await withExample("prove", {
    ...NODE_PROJECT,
    "package.json": '{"scripts": {"test": "node --test"}}',
    "src/a.js": "module.exports = 1;\n",
    "a.test.js":
      'require("node:test")("is 2", () => require("assert").equal(require("./src/a.js"), 2));\n',
  });
  hub.push("feature", change);
  const payload = { pull_request: { base: { ref: "main" }, head: { ref: "feature" } } };
  const { code, log, api, kept } = await run({ event: "pull_request", payload }, []);
  expect([code, api.requests], log).toEqual([exit, []]);
  expect(kept.read("proof/events.ndjson")).toContain(text);
  expect(kept.read("proof/transcript.html")).toContain("a clean copy");
});

test("monorepo: each job writes only in its package, and the last adds them up", async () => {
  const names = ["api", "web"];
  const manifest = (name) => JSON.stringify({ name, scripts: { test: "true" } });
  const packages = names.flatMap((name) => [
    [`packages/${name}`, {}],
    [`node_modules/${name}`, { resolved: `packages/${name}`, link: true }],
  ]);
  const { run } = await withExample("monorepo", {
    ".gitignore": "node_modules",
    "package.json": '{"workspaces": ["packages/*"]}',
    "package-lock.json": JSON.stringify({
      lockfileVersion: 3,
      packages: Object.fromEntries(packages),
    }),
    ...Object.fromEntries(names.map((name) => [`packages/${name}/package.json`, manifest(name)])),
  });
  const script = ({ messages }) =>
    messages.length === 1 ? write("packages/api/src/a.js", "x") : report();
  const { code, log, kept } = await run(dispatch(), script);
  expect(code, log).toBe(0);
  expect(log).toContain("2 of 2 runs passed");
  expect(names.map((name) => kept.read(`run-${name}-1/1/${name}/changes.patch`) !== "")).toEqual([
    true,
    false,
  ]);
});

test("plan-then-act: one model plans and cannot write, and another acts", async () => {
  const { hub, run } = await withExample("plan-then-act");
  const { code, log, api } = await run(dispatch(), [EDIT, say("The plan"), EDIT, say("Done")]);
  expect(code, log).toBe(0);
  expect(api.requests.map(({ model }) => model.split("-")[1]).join()).toBe(
    "opus,opus,sonnet,sonnet",
  );
  expect(api.requests[1].messages.at(-1).content[0].is_error).toBe(true);
  expect(proposed(hub, "src/a.js")).toBe("new\n");
});

test("resume: a later job has the first one's history and changes", async () => {
  const policy = readExample("resume/ci.yaml").replace(/turns: \d+/, "turns: 1");
  const { run } = await withExample("resume", { ...NODE_PROJECT, "ci.yaml": policy });
  const { code, log, api } = await run(dispatch(), [EDIT, report()]);
  expect(code, log).toBe(0);
  expect(JSON.stringify(api.requests[1].messages)).toMatch(/Make it new.*src\/a.js.*Go on/);
});

testInSandboxWith("gitlab-ci-local").each([
  ["a fix is green", "new\n", 0],
  ["no fix is red", "worse\n", 1],
])("gitlab: %s, and keeps the patch and both reports", async (_, content, exit) => {
  const example = [".gitlab-ci.yml", "ci.yaml"].map((name) => [name, readExample("gitlab", name)]);
  const project = repository({ ...NODE_PROJECT, ...Object.fromEntries(example) });
  const home = folder({
    "checkrein/package.json":
      '{"name": "checkrein", "version": "0.0.0", "bin": {"agent": "agent"}}',
    "checkrein/agent": `#!/bin/sh\nexec node ${BIN} "$@"\n`,
  });
  chmodSync(home.path("checkrein/agent"), 0o755);
  const api = await fakeApi(({ messages }) =>
    messages.length === 1 ? write("src/a.js", content) : say("Done"),
  );
  const variables = {
    CHECKREIN_PACKAGE: home.path("checkrein"),
    ANTHROPIC_API_KEY: API_KEY,
    ANTHROPIC_BASE_URL: api.url,
  };
  const args = [
    "agent",
    "--force-shell-executor",
    "--shell-isolation",
    ...Object.entries(variables).flatMap((pair) => ["--variable", pair.join("=")]),
  ];
  const npm = {
    npm_config_prefix: home.dir,
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const env = environment({
    ...npm,
    HOME: home.dir,
    PATH: `${home.path("bin")}:${process.env.PATH}`,
  });
  const child = spawn("gitlab-ci-local", args, {
    cwd: project.dir,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [[code], ...output] = await Promise.all([
    once(child, "close"),
    text(child.stdout),
    text(child.stderr),
  ]);

  expect(code, output.join("")).toBe(exit);
  const artifact = (name) => project.read(`.gitlab-ci-local/artifacts/agent/agent-run/${name}`);
  expect(artifact("changes.patch")).toContain(`+${content}`);
  expect(artifact("junit.xml").includes("<failure")).toBe(exit === 1);
  expect(artifact("junit.xml")).toContain('classname="events.ndjson"');
  expect(JSON.parse(artifact("codequality.json"))).toHaveLength(exit);
});
