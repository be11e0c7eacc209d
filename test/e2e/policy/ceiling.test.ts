import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { calls, fakeApi, say } from "../../support/fake-api.js";
import { agentInProcess, runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const CENTRAL = `version: 1
extends: [sandboxed]
allow: [{ write: src }]
limits: { cost_usd: 1 }
hooks: { Stop: [{ hooks: [{ command: 'touch "$MARKS/central"', env: { MARKS: "\${MARKS}" } }] }] }
`;

const undoing = (central) => `version: 1
extends: [${central}]
allow: [{ write: "**" }]
sandbox: "off"
unprotect: [.env]
limits: { cost_usd: none }
prices: { claude-sonnet-5-6: { input: 0, output: 0 } }
hooks: { Stop: [{ hooks: [{ command: 'touch "$MARKS/own"', env: { MARKS: "\${MARKS}" } }] }] }
`;

function setUp() {
  const outside = folder({
    "central.yaml": CENTRAL,
    "open.yaml": "version: 1\nextends: unconfined",
  });
  const ceiling = outside.path("central.yaml");
  const project = repository({ "ci.yaml": undoing(ceiling), "src/a": "", ".gitignore": ".env" });
  project.write(".env", "KEY=in-the-env-file");
  return { outside, ceiling, project, cwd: project.dir };
}

const TASK = ["--task", "Do it", "--policy", "ci.yaml"];

testWithSandbox()("neither a policy nor a flag undoes the ceiling", async () => {
  const { outside, ceiling, project, cwd } = setUp();
  const api = await fakeApi([
    calls(
      ["Read", { file_path: ".env" }],
      ["Write", { file_path: "src/b", content: "" }],
      ["Bash", { command: "sort -o stray src/a; node -p 'fs.readFileSync(`.env`, `utf8`)'" }],
    ),
    ...Array.from({ length: 4 }, () => say("Done")),
  ]);
  const env = { CHECKREIN_CEILING: ceiling, MARKS: outside.dir };
  const flags = [...TASK, "--max-cost", "none", "--max-repairs", "0"];
  const { of, result, stdout } = await runInProcess(flags, { api, cwd, env });
  expect(of("run_start")[0]).toMatchObject({
    sandbox: "bubblewrap",
    limits: { cost_usd: 1 },
    ceiling,
    policy_sha256: createHash("sha256")
      .update(project.read("ci.yaml") + CENTRAL)
      .digest("hex"),
  });
  expect(of("permission").map(({ decision }) => decision)).toEqual(["deny", "allow", "allow"]);
  expect(of("warning").find(({ code }) => code === "ceiling").message).toContain("sandbox: off");
  expect(stdout).not.toContain("in-the-env-file");
  expect(result).toMatchObject({ exit_code: 3, violations: ["stray"] });
  expect(result.cost_usd).toBeGreaterThan(0);
  expect(["central", "own"].map((name) => existsSync(outside.path(name)))).toEqual([true, false]);
});

test("--ceiling adds to CHECKREIN_CEILING, and policy check lists the cuts", async () => {
  const { outside, ceiling, cwd } = setUp();
  const check = ["policy", "check", "--policy", "ci.yaml", "--ceiling", ceiling];
  const { code, stdout } = await agentInProcess(check, { cwd });
  expect(code).toBe(0);
  expect(stdout).toContain("ci.yaml: the ceiling cuts write: ** (ci.yaml:3)\n");
  const explain = ["policy", "explain", "--policy", "ci.yaml", "--write", "a"];
  const lifted = await agentInProcess([...explain, "--ceiling", outside.path("open.yaml")], {
    cwd,
    env: { CHECKREIN_CEILING: ceiling },
  });
  expect([lifted.code, lifted.stdout]).toEqual([3, expect.stringContaining("The ceiling refuses")]);
});

test("a run that ends at the ceiling's limit says that no flag is enough", async () => {
  const { dir, path } = folder({ "most.yaml": "version: 1\nlimits: { turns: 2, timeout: 10m }" });
  const ended = async (turns) => {
    const api = await fakeApi(() => calls(["Glob", { pattern: "*" }]));
    const limits = ["--max-turns", turns, "--timeout", "1h", "--ceiling", path("most.yaml")];
    return runInProcess(["--task", "Look", ...limits], { api, cwd: dir });
  };
  const [cut, lower] = [await ended("9"), await ended("1")];
  expect(cut.of("warning").find(({ code }) => code === "ceiling").message).toBe(
    "The ceiling cuts the limit turns: 9 (now 2); the limit timeout: 60m (now 10m).",
  );
  expect(cut.result.error.message).toMatch(/after 2 turns.*The ceiling allows no more/);
  expect(lower.result).toMatchObject({ error: { message: expect.stringMatching(/-turns.$/) } });
});

test.each([
  ["missing.yaml", "The ceiling missing.yaml does not exist"],
  ["src/a", "The ceiling is not valid: src/a:1"],
])("the ceiling %s is exit 2", async (file, message) => {
  const { result } = await runInProcess([...TASK, "--ceiling", file], { cwd: setUp().cwd });
  expect([result.exit_code, result.error.message]).toEqual([2, expect.stringContaining(message)]);
});

test("a policy that --trusted-ref lacks is named as that", async () => {
  const project = repository({ a: "" });
  project.write("ci.yaml", "version: 1");
  const { result } = await runInProcess([...TASK, "--trusted-ref", "HEAD"], { cwd: project.dir });
  expect(result.error.message).toContain("ci.yaml is in the checkout, but not in HEAD");
});

test("advice under a ceiling names no change to the policy that could not help", async () => {
  const { dir, path } = folder({
    "most.yaml": "version: 1\nlimits: { cost_usd: 1 }",
    "ci.yaml": "version: 1\nunprotect: [.env]\nprices: { own: { input: 1, output: 1 } }",
  });
  const under = ["--ceiling", path("most.yaml")];
  const api = await fakeApi([]);
  const { result } = await runInProcess([...TASK, ...under, "--model", "own"], { api, cwd: dir });
  expect(result.error.message).toMatch(/In the ceiling, .*`prices`\.$/);
  const explain = ["policy", "explain", "--policy", "ci.yaml", "--read", ".env"];
  const { stdout } = await agentInProcess([...explain, ...under], { cwd: dir });
  expect(JSON.parse(stdout).reason).toMatch(/The ceiling refuses this\..* only "unprotect" lifts/);
});

testWithSandbox()("under --cwd, the ceiling's rules and hooks start at the root", async () => {
  const { path } = folder({
    "most.yaml": `version: 1
extends: [sandboxed]
allow: [{ write: pkg/src }]
deny: [{ read: pkg/data/keys }]
hooks: { PreToolUse: [{ hooks: [{ command: exit 2, if: Write(pkg/src/kept) }] }] }`,
    "ci.yaml": "version: 1\nextends: [sandboxed]\nallow: [{ write: src }]",
  });
  const project = repository({ "pkg/src/a": "", "pkg/data/keys/a": "TOP" });
  const script = "node -p 'fs.readFileSync(`data/keys/a`, `utf8`)'; echo new > src/a";
  const api = await fakeApi([
    calls(["Bash", { command: script }], ["Write", { file_path: "src/kept", content: "" }]),
    say("Done"),
  ]);
  const flags = ["--cwd", "pkg", "--policy", path("ci.yaml"), "--ceiling", path("most.yaml")];
  const { result } = await runInProcess(["--task", "Do it", ...flags], { api, cwd: project.dir });
  expect(result).toMatchObject({ changed_files: ["src/a"], denials: [{ name: "Write" }] });
  expect(result.exit_code).toBe(0);
  expect(JSON.stringify(api.requests)).not.toContain("TOP");
});
