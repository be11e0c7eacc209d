import { execFile, execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { contents, running, under } from "../../sandbox/support.js";
import { API_KEY, BIN, ROOT, runAgent } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { agentInProcess, runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const sandboxed = testWithSandbox();
const ANYTHING = 'allow: [{ run: "*" }, { write: "**" }]';
const HIDDEN = "the-hidden-text";
const TOKEN = "fake-token-0123456789";

function withProgram(name, script) {
  const bin = folder({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(bin.path(name), 0o755);
  return { PATH: `${bin.dir}:${process.env.PATH}` };
}

sandboxed("a protected file is shown by no command", async () => {
  const project = repository({ ".env": HIDDEN, "a/.env.test": HIDDEN, ".env.example": "shown" });
  const read = (file) => `node -p 'fs.readFileSync("${file}", "utf8")'`;
  const api = await running(
    "cat .e*",
    read(".env"),
    read("a/.env.test"),
    "git diff",
    read(".env.example"),
  );
  const run = await runInProcess(under("extends: [inspect]\nallow: [{ run: node }]"), {
    cwd: project.dir,
    api,
  });
  expect(run.result).toMatchObject({ status: "success", sandbox: "bubblewrap", changed_files: [] });
  expect(run.of("tool_result").map((result) => result.is_error)).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
  expect(contents(run).at(-1)).toBe("shown");
  expect(run.stdout + JSON.stringify(api.requests)).not.toContain(HIDDEN);
});

sandboxed("a script cannot change the policy, a workflow or git's hooks", async () => {
  const files = ["ci.yaml", ".github/workflows/ci.yml", ".git/hooks/pre-commit", "session.jsonl"];
  const project = repository({
    "ci.yaml": `version: 1\n${ANYTHING}\n`,
    ".github/workflows/ci.yml": "on: push\n",
    "script.sh": files.map((file) => `echo '# x' >> ${file}\n`).join(""),
  });
  const args = ["--task", "Run it", "--policy", "ci.yaml", "--session", "session.jsonl"];
  const run = await runInProcess(args, { cwd: project.dir, api: await running("sh script.sh") });
  expect(contents(run)[0].match(/Read-only file system/g)).toHaveLength(files.length);
  expect(run.result.changed_files).toEqual([]);
});

sandboxed("a redirected stdout can be neither written nor committed", async () => {
  const project = repository({ "script.sh": "echo forged > events.ndjson" });
  const api = await running("sh script.sh", "git add -A");
  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
  const args = [
    "-c",
    '"$@" > events.ndjson',
    "sh",
    process.execPath,
    BIN,
    "run",
    ...under(ANYTHING),
  ];
  await promisify(execFile)("/bin/sh", args, { cwd: project.dir, env });
  expect(project.read("events.ndjson")).toMatch(/^\{.*"run_start".*Read-only file system/s);
  expect(project.git("status", "--short")).toBe("?? events.ndjson\n");
});

sandboxed("npm test may write ignored files and a cache, but no other file", async () => {
  const project = repository({
    ".gitignore": "coverage\n",
    "package.json": JSON.stringify({
      scripts: { test: "mkdir -p coverage ~/.cache && touch coverage/a ~/.cache/a $EXTRA" },
    }),
  });
  const policy = "extends: [node]\nallow: [{ write: src/** }]\nenv: [EXTRA]";
  const run = async (env) =>
    runInProcess(under(policy, "--max-repairs", "0"), {
      cwd: project.dir,
      api: await running("npm test"),
      env,
    });
  const clean = await run({});
  expect([clean.of("tool_result")[0].is_error, clean.code]).toEqual([false, 0]);
  expect((await run({ EXTRA: "b.txt" })).result).toMatchObject({
    exit_code: 3,
    violations: ["b.txt"],
  });
});

for (const [sandbox, check] of [
  ["required", sandboxed],
  ["off", test],
]) {
  check(`sandbox ${sandbox}: git-commit commits with no identity set`, async () => {
    const project = repository();
    const api = await running("echo a > a.txt", "git add -A && git commit -m x");
    const policy = `extends: [inspect, git-commit]\nallow: [{ write: a.txt }]\nsandbox: "${sandbox}"`;
    const { result } = await runInProcess(under(policy), { cwd: project.dir, api });
    expect(result).toMatchObject({ status: "success", changed_files: ["a.txt"] });
    expect(project.git("log", "-1", "--format=%s")).toBe("x\n");
  });

  check(`sandbox ${sandbox}: env shows what the policy names, masked`, async () => {
    const project = repository();
    const files = folder();
    const env = { NPM_TOKEN: TOKEN, UNNAMED: "unnamed", GITHUB_ENV: files.path("env") };
    const api = await running(
      "env",
      "printenv NPM_TOKEN | base64",
      "printenv NPM_TOKEN | head -c 9; sleep 0.05; printenv NPM_TOKEN | tail -c +10",
      "head -c 13490 /dev/zero | tr '\\0' .; printenv NPM_TOKEN; seq 100000",
    );
    const policy = `${ANYTHING}\nenv: [NPM_TOKEN, GITHUB_*]\nsandbox: "${sandbox}"`;
    const logs = ["--session", files.path("session"), "--debug-log", files.path("debug")];
    const run = await runAgent(under(policy, ...logs), { cwd: project.dir, api, env });
    const [variables, encoded, split, cut] = contents(run);
    expect(variables).toContain("NPM_TOKEN=***");
    expect(variables).not.toMatch(/ANTHROPIC|UNNAMED|GITHUB_ENV/);
    expect([encoded.slice(0, 3), split]).toEqual(["***", "***"]);
    expect(cut).toContain(".***\n");
    const written = [run.stdout, run.stderr, files.read("session"), files.read("debug")];
    for (const text of [...written, JSON.stringify(api.requests)]) {
      for (const form of [TOKEN.slice(0, 9), btoa(TOKEN).slice(0, 12)])
        expect(text).not.toContain(form);
    }
  });
}

sandboxed("rules on paths outside the workspace hold for commands", async () => {
  const home = folder({ "data/a.txt": "a", "data/.env": HIDDEN, "notes.md": "n", other: HIDDEN });
  const project = repository({
    "s.sh": "cat ~/data/a.txt ~/notes.md ~/data/.env ~/other; echo b > ~/out/b",
  });
  const policy = 'allow: [{ run: sh }, { read: [~/data/**, "~/*.md"] }]\nscratch: [~/out/**]';
  const api = await running("sh s.sh");
  const run = await runInProcess(under(policy), { cwd: project.dir, api, env: { HOME: home.dir } });
  expect(contents(run)[0]).toMatch(/^an\n+cat: .*other: No such file/);
  expect(home.read("out/b")).toBe("b\n");
});

sandboxed("in plan mode the workspace is read-only, until the plan is carried out", async () => {
  const project = repository();
  const probe = call("Bash", { command: "test -w . && echo writable" });
  const api = await fakeApi([probe, say("The plan."), probe, say("Done.")]);
  const args = ["--plan", "--follow-up", "/plan off", "--follow-up", "Go on"];
  const run = await runInProcess(under(`extends: [inspect]\n${ANYTHING}`, ...args), {
    cwd: project.dir,
    api,
  });
  expect(contents(run)).toEqual(["Exit code 1.", "writable"]);
});

sandboxed("a sandbox that passes its probe and then breaks ends the run", async () => {
  const real = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
  const breaking = `[ -e "$0.probed" ] && set -- --ro-bind /gone /gone "$@"; : > "$0.probed"`;
  const env = withProgram("bwrap", `${breaking}; exec ${real} "$@"`);
  const api = await running("echo hi");
  const { result } = await runInProcess(under(ANYTHING), { cwd: repository().dir, api, env });
  expect(result).toMatchObject({ exit_code: 2, reason: "sandbox" });
  expect([result.error.message, api.requests.length]).toEqual([
    expect.stringContaining("/gone"),
    1,
  ]);
});

sandboxed("it works for an ordinary user, who leaves no private folder behind", async () => {
  const project = repository({ ".env": HIDDEN, "a/b/.env": HIDDEN });
  project.write(
    "s.sh",
    "mkdir -p ~/ro/x; chmod -R a-w ~/ro; mv a z 2>/dev/null; cat .env a/b/.env; id -u",
  );
  const [temp, install] = [
    folder(),
    folder({ "ci.yaml": `version: 1\nextends: [git-commit]\n${ANYTHING}` }),
  ];
  const uid = process.getuid() || 65534;
  let bin = BIN;
  if (process.getuid() === 0) {
    for (const name of ["bin", "dist", "presets", "package.json"]) {
      cpSync(join(ROOT, name), install.path(name), { recursive: true });
    }
    const drop = `process.setgroups([]); process.setgid(${uid}); process.setuid(${uid});`;
    install.write("drop.js", `${drop} await import("./bin/agent.js");`);
    bin = install.path("drop.js");
    execFileSync("chown", ["-R", `${uid}:${uid}`, project.dir, temp.dir, install.dir]);
  }
  const api = await running(
    "sh s.sh",
    "git add -A && git commit -qm x && git show --name-only --format=",
  );
  const args = ["--task", "Do the work", "--policy", install.path("ci.yaml")];
  const run = await runAgent(args, { cwd: project.dir, api, bin, env: { TMPDIR: temp.dir } });
  expect(contents(run).map((text) => text.trim())).toEqual([String(uid), "s.sh"]);
  expect([run.code, run.result.sandbox, readdirSync(temp.dir)]).toEqual([0, "bubblewrap", []]);
});

for (const [sandbox, check] of [
  ["required", sandboxed],
  ["off", test],
]) {
  check(
    `sandbox ${sandbox}: root works in another user's checkout, or is told why not`,
    async (context) => {
      context.skip(process.getuid() !== 0, "only root can give a folder away");
      const project = repository({ "a.txt": "a" });
      execFileSync("chown", ["-R", "65534", project.dir]);
      chmodSync(project.dir, 0o755);
      const api = await running("git status --short", "touch b.txt");
      const run = await runInProcess(under(`${ANYTHING}\nsandbox: "${sandbox}"`), {
        cwd: project.dir,
        api,
      });
      const codes = run.of("warning").map(({ code }) => code);
      expect(contents(run)[0]).toBe("(no output)");
      if (sandbox === "off") {
        expect([run.result.changed_files, codes]).toEqual([["b.txt"], []]);
        return;
      }
      expect(codes).toEqual(["sandbox_mounts"]);
      const { stdout } = await agentInProcess(["doctor"], { cwd: project.dir });
      expect(stdout).toMatch(/^note +sandbox .*another user.*\n.*chown/m);
    },
  );
}
