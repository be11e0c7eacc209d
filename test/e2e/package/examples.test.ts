import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { agent, ROOT } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { act, actionlint, PLACEHOLDER } from "../../support/workflows.js";

const path = (...parts) => join(ROOT, "examples", ...parts);
const read = (...parts) => readFileSync(path(...parts), "utf8");
const NAMES = readdirSync(path()).filter((name) => existsSync(path(name, "workflow.yml")));

describe.each(NAMES)("%s", (name) => {
  testWith("actionlint", "--version")("passes actionlint", () => {
    expect(actionlint(read(name, "workflow.yml"))).toEqual({ status: 0, problems: "" });
  });

  test("has a policy that passes its tests", async () => {
    const vars = name === "monorepo" ? ["--var", "PACKAGE=api"] : [];
    const check = await agent(["policy", "check", "--policy", "ci.yaml", ...vars], {
      cwd: path(name),
    });
    expect(check.code, check.stdout + check.stderr).toBe(0);
  });

  test("gives the agent no write token, and puts no expression into a script", () => {
    const { permissions, defaults, jobs } = parse(read(name, "workflow.yml"));
    expect([permissions, defaults.run.shell]).toEqual([{ contents: "read" }, "bash"]);
    for (const job of Object.values(jobs)) {
      if (job.steps.some(({ uses }) => uses === PLACEHOLDER))
        expect(job.permissions).toBeUndefined();
      expect(job.steps.filter(({ run }) => run?.includes("${{"))).toEqual([]);
    }
  });
});

describe("under act", () => {
  // The examples' policies require the sandbox.
  const testUnderAct =
    testWithSandbox() === test ? testWith("act", "--version") : testWithSandbox();
  const write = (file_path, content) => call("Write", { file_path, content });
  const report = (fields = {}) => call("Report", { outcome: "pass", summary: "Done", ...fields });
  const dispatch = { event: "workflow_dispatch", payload: { inputs: { task: "Make it new" } } };
  const NODE = {
    "package.json": '{"scripts": {"test": "grep new src/a.js"}}',
    "package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}',
    "src/a.js": "old\n",
  };

  function projectFor(name, files = NODE) {
    const project = repository({ "ci.yaml": read(name, "ci.yaml"), ...files });
    const origin = folder();
    origin.git("init", "-q", "--bare");
    project.git("remote", "add", "origin", origin.dir);
    const head = () => project.git("rev-parse", "HEAD").trim();
    const commit = (file, content) => {
      const before = head();
      project.write(file, content);
      project.git("commit", "-qam", "Change");
      return before;
    };
    const pushed = (file) => origin.git("show", `${origin.git("branch").trim()}:${file}`);
    const run = async (script, options = {}) => {
      const api = await fakeApi(script);
      return { api, ...(await act(project, read(name, "workflow.yml"), { api, ...options })) };
    };
    return { head, commit, pushed, run };
  }

  testUnderAct("what agent init writes runs as it is", async () => {
    const project = repository(NODE);
    await agent(["init"], { cwd: project.dir });
    const api = await fakeApi([write("src/a.js", "new\n"), say("Done")]);
    const workflow = project.read(".github/workflows/agent.yml");
    const { code, log, kept } = await act(project, workflow, { api, ...dispatch });
    expect(code, log).toBe(0);
    expect(kept.read("agent/agent.patch")).toContain("+new");
  });

  testUnderAct("review: an error makes the job red, and is posted on its line", async () => {
    const { commit, head, run } = projectFor("review");
    const base = { sha: commit("src/a.js", "bug\n") };
    const repository = { full_name: "acme/app" };
    const pull_request = { number: 7, base, head: { sha: head(), repo: repository } };
    const findings = [{ path: "src/a.js", line: 1, severity: "error", message: "A bug" }];
    const options = { event: "pull_request", payload: { pull_request, repository } };
    const { code, log, kept } = await run([report({ findings })], options);
    expect([code, existsSync(kept.path("gh.args"))], log).toEqual([1, true]);
    expect(kept.read("gh.args")).toContain("pulls/7/reviews");
    expect(JSON.parse(kept.read("gh.json"))).toMatchObject({
      commit_id: head(),
      comments: [{ path: "src/a.js", line: 1 }],
    });
  });

  testUnderAct("fix-build: a second job pushes the fix", async () => {
    const { run, pushed } = projectFor("fix-build");
    const { code, log, kept } = await run([write("src/a.js", "new\n"), say("Mended")]);
    expect(code, log).toBe(0);
    expect([pushed("src/a.js"), kept.read("gh.args")]).toEqual([
      "new\n",
      expect.stringMatching(/^pr create/),
    ]);
  });

  testUnderAct(
    "docs-sync: the model sees the change, and a second job pushes the docs",
    async () => {
      const { commit, run, pushed } = projectFor("docs-sync");
      const payload = { before: commit("src/a.js", "renamed\n") };
      const { code, log, api } = await run([write("docs/a.md", "New\n"), report()], { payload });
      expect(code, log).toBe(0);
      expect(JSON.stringify(api.requests[0].messages)).toContain("+renamed");
      expect(pushed("docs/a.md")).toBe("New\n");
    },
  );

  testUnderAct("triage: the output becomes labels", async () => {
    const { run } = projectFor("triage", {
      "triage.schema.json": read("triage/triage.schema.json"),
    });
    const output = { kind: "bug", priority: "high", files: [] };
    const payload = { issue: { number: 3, title: "It's $(broken)", body: null } };
    const { code, log, kept } = await run([report({ output })], { event: "issues", payload });
    expect(code, log).toBe(0);
    expect(JSON.parse(kept.read("gh.json"))).toEqual({ labels: ["bug", "priority: high"] });
  });

  testUnderAct(
    "monorepo: each job writes only in its package, and the last adds them up",
    async () => {
      const names = ["api", "web"];
      const manifest = (name) => JSON.stringify({ name, scripts: { test: "true" } });
      const packages = names.flatMap((name) => [
        [`packages/${name}`, {}],
        [`node_modules/${name}`, { resolved: `packages/${name}`, link: true }],
      ]);
      const { run } = projectFor("monorepo", {
        ".gitignore": "node_modules",
        "package.json": '{"workspaces": ["packages/*"]}',
        "package-lock.json": JSON.stringify({
          lockfileVersion: 3,
          packages: Object.fromEntries(packages),
        }),
        ...Object.fromEntries(
          names.map((name) => [`packages/${name}/package.json`, manifest(name)]),
        ),
      });
      const script = ({ messages }) =>
        messages.length === 1 ? write("packages/api/src/a.js", "x") : report();
      const { code, log, kept } = await run(script, dispatch);
      expect(code, log).toBe(0);
      expect(log).toContain("2 of 2 runs passed");
      expect(names.map((name) => kept.read(`run-${name}/${name}.patch`) !== "")).toEqual([
        true,
        false,
      ]);
    },
  );

  testUnderAct("plan-then-act: one model plans and cannot write, and another acts", async () => {
    const edit = write("src/a.js", "new\n");
    const { run } = projectFor("plan-then-act");
    const { code, log, api, kept } = await run(
      [edit, say("The plan"), edit, say("Done")],
      dispatch,
    );
    expect(code, log).toBe(0);
    expect(api.requests.map(({ model }) => model.split("-")[1]).join()).toBe(
      "opus,opus,sonnet,sonnet",
    );
    expect(api.requests[1].messages.at(-1).content[0].is_error).toBe(true);
    expect(kept.read("patch/agent.patch")).toContain("+new");
  });

  testUnderAct("resume: a later job has the first one's history and changes", async () => {
    const ciYaml = read("resume/ci.yaml").replace(/turns: \d+/, "turns: 1");
    const { run } = projectFor("resume", { ...NODE, "ci.yaml": ciYaml });
    const { code, log, api } = await run([write("src/a.js", "new\n"), report()], dispatch);
    expect(code, log).toBe(0);
    expect(JSON.stringify(api.requests[1].messages)).toMatch(/Make it new.*src\/a.js.*Go on/);
  });
});
