import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseLines, ROOT } from "../../support/agent.js";
import { call, calls, fakeApi, say } from "../../support/fake-api.js";
import { agentInProcess, runInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const POLICY = `version: 1
extends: [inspect]
allow:
  - write: src/**
deny:
  - run: git push
    reason: A later job pushes.
    stop: true
`;

const policyIn = (project, ...args) =>
  agentInProcess(["policy", ...args, "--policy", "ci.yaml"], { cwd: project.dir });

async function run(project, script, ...flags) {
  const api = await fakeApi(script);
  const args = ["--task", "Do it", "--policy", "ci.yaml", ...flags];
  return { api, ...(await runInProcess(args, { api, cwd: project.dir })) };
}

describe("a run", () => {
  test("executes nothing of a denied call, and tells the model why", async () => {
    const project = repository({ "ci.yaml": POLICY, "src/a": "", ".gitignore": ".env" });
    const outside = folder();
    project.write(".env", "KEY=in-the-env-file");
    symlinkSync(outside.dir, project.path("src/out"));
    const { code, of, api, stdout } = await run(project, [
      calls(
        ["Bash", { command: "echo x > src/b; touch m" }],
        ["Write", { file_path: "src/out/x", content: "" }],
        ["Bash", { command: "cat .e*" }],
        ["Grep", { pattern: "KEY" }],
      ),
      say("Done"),
    ]);
    expect(code).toBe(0);
    expect(of("permission").map(({ decision }) => decision)).toEqual([
      "deny",
      "deny",
      "deny",
      "allow",
    ]);
    expect(of("permission")[0].suggestion).toBe("- run: touch m\n  exact: true");
    expect(
      [project.path("src/b"), project.path("m"), outside.path("x")].filter(existsSync),
    ).toEqual([]);
    expect(JSON.stringify(api.requests[1].messages)).toContain("`touch m` is denied");
    expect(stdout).not.toContain("in-the-env-file");
  });

  test("ends at a stop rule", async () => {
    const project = repository({ "ci.yaml": POLICY });
    const { code, result, api } = await run(project, () =>
      call("Bash", { command: "git -C . push" }),
    );
    expect([code, result.reason, api.requests.length]).toEqual([3, "stop_rule", 1]);
    expect(result.denials).toMatchObject([{ rule: { source: "ci.yaml", line: 6 } }]);
  });

  test("is told what is allowed, and ends after too many denials", async () => {
    const project = repository({ "ci.yaml": POLICY });
    const attempt = (_, index) => call("Bash", { command: `touch ${index}` });
    const { code, result, api } = await run(project, attempt, "--max-denials", "2");
    expect([code, result.reason, result.denials.length]).toEqual([3, "max_denials", 3]);
    expect(JSON.stringify(api.requests[0].system)).toContain("Allowed write: src/**");
  });

  test("with a mistake in its policy makes no model call", async () => {
    const { code, result, api } = await run(repository({ "ci.yaml": `${POLICY}denny: []` }), []);
    expect([code, result.reason, api.requests.length]).toEqual([2, "policy", 0]);
    expect(result.error.message).toBe('ci.yaml:9: Unknown key "denny". Did you mean "deny"?');
  });
});

testWith("python3", "--version")(
  "a preset's caches are neither changes nor violations",
  async () => {
    const project = repository({
      "ci.yaml": "version: 1\nextends: [python]",
      "test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n",
    });
    const { result, of } = await run(project, [
      call("Bash", { command: "python3 -m unittest" }),
      say("Done"),
    ]);
    expect(of("tool_result")[0]).toMatchObject({ is_error: false });
    expect(existsSync(project.path("__pycache__"))).toBe(true);
    expect(result).toMatchObject({ status: "success", changed_files: [], violations: [] });
  },
);

describe("agent policy check", () => {
  test("passes the example of the manual", async () => {
    const [, example] = /```yaml\n(.*?)```/s.exec(
      readFileSync(join(ROOT, "docs/policy.md"), "utf8"),
    );
    expect(await policyIn(folder({ "ci.yaml": example }), "check")).toEqual({
      code: 0,
      stdout: "ci.yaml: valid, 0 warnings, 3 of 3 tests passed\n",
      stderr: "",
    });
  });

  test("exits 1 for a failed test, and prints warnings", async () => {
    const policy =
      "version: 1\nallow: [tool: Bash]\ntests:\n  - { run: 'ls ${DIR}', expect: allow }";
    const { code, stdout } = await policyIn(
      folder({ "ci.yaml": policy }),
      "check",
      "--var",
      "DIR=a",
    );
    expect(code).toBe(1);
    expect(stdout.split("\n")).toEqual([
      expect.stringMatching(/^ci.yaml:2: warning: "tool: Bash" can never match/),
      expect.stringMatching(/^ci.yaml:4: test failed: expected allow for "run: ls a", got deny/),
      "ci.yaml: valid, 1 warning, 0 of 1 test passed",
      "",
    ]);
  });

  test("exits 2 for an invalid policy", async () => {
    const { code, stderr } = await policyIn(folder({ "ci.yaml": "version: 1\nallow: 3" }), "check");
    expect([code, stderr]).toEqual([2, 'error: ci.yaml:2: "allow" must be a list, not 3.\n']);
  });
});

describe("agent policy explain", () => {
  test("prints a decision for each call, in order, and runs none", async () => {
    const lines = Buffer.from('\ufeff{"run":"git push"}\r\n\r\n{"tool":"Agent"}\r\n', "utf16le");
    const project = folder({ "ci.yaml": POLICY, "src/a": "", calls: lines });
    const flags = ["--write", "src/b", "--run", "echo > src/b"];
    expect((await policyIn(project, "explain", ...flags)).code).toBe(0);
    const { code, stdout } = await policyIn(project, "explain", ...flags, "--calls", "calls");
    expect(code).toBe(3);
    expect(parseLines(stdout)).toMatchObject([
      { type: "permission", id: "1", decision: "allow", rule: { source: "ci.yaml", line: 4 } },
      { decision: "allow", call: { run: "echo > src/b" } },
      { decision: "deny", stop: true, suggestion: null },
      { decision: "deny", rule: null, suggestion: "- tool: Agent" },
    ]);
    expect(existsSync(project.path("src/b"))).toBe(false);
  });

  test.each([
    [["--plan", "--write", "src/a"], 3, "Plan mode"],
    [["--no-sandbox", "--run", "ls > /tmp/a"], 3, "no write rule"],
    [[], 2, "Name a call"],
    [["--calls", "missing"], 2, "Cannot read missing"],
    [["--calls", "calls"], 2, "calls:2: This call needs one of"],
    [["--calls", "ci.yaml"], 2, "ci.yaml:1: Each line must be"],
  ])("%j", async (flags, exit, message) => {
    const project = folder({ "ci.yaml": POLICY, calls: '{"run":"ls"}\n{"command":"ls"}' });
    const { code, stdout, stderr } = await policyIn(project, "explain", ...flags);
    expect([code, stdout + stderr]).toEqual([exit, expect.stringContaining(message)]);
  });
});

test("agent policy suggest judges a run from another folder, and its rules work", async () => {
  const runner = repository({ "ci.yaml": POLICY, "src/a": "", "b.txt": "" });
  const { stdout: events } = await run(runner, [
    calls(
      ["Read", { file_path: runner.path("src/a") }],
      ["Read", { file_path: "b.txt" }],
      ["Write", { file_path: "docs/a.md", content: "" }],
      ["Bash", { command: "make lint > lint.log" }],
    ),
    say("Done"),
  ]);
  const changed = {
    version: 1,
    allow: [{ read: "**" }, { write: "docs" }],
    deny: [{ read: "*.txt" }],
  };
  const project = folder({ "ci.yaml": JSON.stringify(changed), events });
  const { code, stdout } = await policyIn(project, "suggest", "events");
  expect(code).toBe(0);
  expect(stdout.split("\n").slice(0, 4)).toEqual([
    "# 4 calls: 2 decided differently, 2 denied.",
    expect.stringMatching(/^# now denied: Read b.txt \(no allow would help: /),
    "# now allowed: Write docs/a.md",
    "# still denied: Bash make lint > lint.log",
  ]);
  const { allow } = parse(stdout);
  expect(allow).toEqual([{ run: "make lint", exact: true }, { write: "lint.log" }]);
  project.write("ci.yaml", JSON.stringify({ ...changed, allow: [...changed.allow, ...allow] }));
  expect((await policyIn(project, "suggest", "events")).stdout).toContain("now allowed: Bash make");
});

test.each([
  ["network: [localhost:80]", 1],
  ["allow: [{ run: curl, network: [127.0.0.1:443] }]", 1],
  ["network: [localhost:1024]", 0],
  ["network: [localhost:80, all]", 0],
  ['network: [localhost:80]\nsandbox: "off"', 0],
])("check warns of a port that bubblewrap cannot forward: %j", async (lines, count) => {
  const { dir } = folder({ "ci.yaml": `version: 1\n${lines}` });
  const { code, stdout } = await agentInProcess(["policy", "check", "--policy", "ci.yaml"], {
    cwd: dir,
  });
  expect([code, stdout.match(/warning: .*higher port/g)?.length ?? 0]).toEqual([0, count]);
});

test("a test may name WebFetch alone, until a rule makes the address matter", async () => {
  const check = (allow) => {
    const policy = `version: 1\nallow: ${allow}\ntests: [{ tool: WebFetch, expect: deny }]`;
    return agentInProcess(["policy", "check", "--policy", "ci.yaml"], {
      cwd: folder({ "ci.yaml": policy }).dir,
    });
  };
  expect((await check('[{ tool: "*" }]')).stdout).toContain("1 of 1 test passed");
  expect(await check("[{ fetch: example.com }]")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/ci.yaml:3.*fetch instead/),
  });
});
