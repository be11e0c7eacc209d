import { chmodSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { API_KEY, agent } from "../../support/agent.js";
import { fakeApi } from "../../support/fake-api.js";
import { agentInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

testWithSandbox()(
  "a runner that has everything passes, and nothing is sent or changed",
  async () => {
    const [project, api] = [repository(), await fakeApi([])];
    const env = { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
    const { code, stdout } = await agent(["doctor"], { cwd: project.dir, env });
    expect(stdout.match(/^ok +\w+/gm), stdout).toHaveLength(6);
    expect(stdout).toMatch(/sandbox +bubblewrap \d/);
    expect(stdout).not.toContain(API_KEY);
    expect([code, api.requests, readdirSync(project.dir)]).toEqual([0, [], [".git"]]);
  },
);

test("each missing thing comes with its fix", async () => {
  const { code, stdout } = await agentInProcess(["doctor"], {
    cwd: folder().dir,
    env: { PATH: folder().dir },
  });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^missing +sandbox .*not installed.*\n +Install it: .* bubblewrap$/m);
  expect(stdout).toMatch(/^missing +git .*\n +Install it: .* git$/m);
  expect(stdout).toMatch(/^missing +credentials .*Set ANTHROPIC_API_KEY/m);
});

test("a bubblewrap that fails is quoted, and a folder outside git is only noted", async () => {
  const bin = folder({
    bwrap: "#!/bin/sh\necho 'bwrap: Unknown option --disable-userns' >&2; exit 1",
  });
  chmodSync(bin.path("bwrap"), 0o755);
  const env = { PATH: `${bin.dir}:${process.env.PATH}`, ANTHROPIC_API_KEY: API_KEY };
  const { code, stdout } = await agentInProcess(["doctor", "--cwd", folder().dir], { env });
  expect(stdout).toMatch(/Unknown option.*\n +Install bubblewrap 0.8 or later/);
  expect(stdout).toMatch(/^note +repository/m);
  expect([code, stdout.match(/^missing/gm).length]).toEqual([1, 1]);
});

testWithSandbox()(
  "the variables that hooks and servers need are checked, and none is started",
  async () => {
    const project = repository({
      "ci.yaml": JSON.stringify({
        version: 1,
        hooks: { SessionStart: [{ hooks: [{ command: "touch ran", env: { A: "${HOOK_KEY}" } }] }] },
        mcp: {
          db: {
            command: "touch",
            args: ["ran", "${CLAUDE_PROJECT_DIR}", "${DB_HOST}"],
            env: { A: "${DB_USER}${B:-b}" },
          },
          docs: { type: "http", url: "${DOCS_URL}", optional: true },
        },
      }),
    });
    const doctor = (env) =>
      agentInProcess(["doctor", "--policy", "ci.yaml"], {
        cwd: project.dir,
        env: { ANTHROPIC_API_KEY: API_KEY, ...env },
      });
    const without = await doctor({});
    expect(without.stdout).toMatch(/^missing +hook +SessionStart at ci.yaml:1 needs HOOK_KEY,/m);
    expect(without.stdout).toMatch(/^missing +mcp +db at ci.yaml:1 needs DB_HOST, DB_USER,/m);
    const withThem = await doctor({ HOOK_KEY: "a", DB_HOST: "b", DB_USER: "c" });
    expect(withThem.stdout).toMatch(/^ok +mcp +db /m);
    expect(withThem.stdout).toMatch(/^note +mcp +docs .* needs DOCS_URL/m);
    expect([without.code, withThem.code]).toEqual([1, 0]);
    expect(readdirSync(project.dir)).not.toContain("ran");
  },
);

test("a server whose program is not installed is missing", async () => {
  const project = folder({ "ci.yaml": "version: 1\nmcp: { db: { command: no-such-program } }" });
  const { stdout } = await agentInProcess(["doctor", "--policy", "ci.yaml"], { cwd: project.dir });
  expect(stdout).toMatch(/^missing +mcp +db .* needs no-such-program/m);
});

test("a workspace that does not exist is a usage error", async () => {
  const { code, stderr } = await agentInProcess(["doctor", "--cwd", "no-such-folder"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("no-such-folder is not a folder")]);
});
