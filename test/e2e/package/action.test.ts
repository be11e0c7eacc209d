import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { API_KEY, environment, parseLines, ROOT } from "../../support/agent.js";
import { fakeApi, hang, say } from "../../support/fake-api.js";
import { agentInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const action = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));

/** Starts the action's last step as a runner does: a script file, under bash. */
function runStep(inputs, api, extra = {}) {
  const files = folder({ "step.sh": action.runs.steps.at(-1).run });
  const child = spawn("bash", ["-eo", "pipefail", files.path("step.sh")], {
    cwd: repository().dir,
    stdio: "ignore",
    env: environment({
      CHECKREIN_ROOT: ROOT,
      CHECKREIN_INPUTS: JSON.stringify(inputs),
      CHECKREIN_EVENTS: files.path("events"),
      ANTHROPIC_API_KEY: API_KEY,
      ANTHROPIC_BASE_URL: api.url,
      ...extra,
    }),
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return {
    child,
    result: once(child, "close").then(() => parseLines(files.read("events")).at(-1)),
  };
}

test("a cancelled job, which signals only the step's first process, gets its result", async () => {
  const api = await fakeApi([hang()]);
  const { child, result } = runStep({ task: "Go" }, api);
  await expect.poll(() => api.requests.length, { timeout: 30_000 }).toBe(1);
  child.kill("SIGINT");
  expect(await result).toMatchObject({ type: "result", reason: "signal", exit_code: 130 });
});

test("in a container, the host's paths in every input become the container's", async () => {
  const temp = folder({ "request/task.txt": "Go", "request/context.md": "Thread", "a.log": "Log" });
  const api = await fakeApi([say("Done")]);
  const host = "/home/runner/work/_temp";
  const inputs = {
    context: `${host}/request`,
    attach: `${host}/a.log`,
    out: host,
    args: `--session ${host}/s`,
  };
  const paths = {
    CHECKREIN_HOST_PATHS: JSON.stringify([host, "/home/runner/work/a/a"]),
    RUNNER_TEMP: temp.dir,
  };
  expect(await runStep(inputs, api, paths).result).toMatchObject({ exit_code: 0 });
  expect(JSON.stringify(api.requests[0].messages)).toMatch(/Thread.*Log/);
  expect(readdirSync(temp.dir)).toEqual(
    expect.arrayContaining(["changes.patch", "s", "transcript.html"]),
  );
});

test.each([
  [{ task: "" }, "task"],
  [{ task: "Go", "require-changes": "yes" }, "--require-changes"],
  [{ task: "Go", verify: "\n" }, "--verify"],
  [{ task: "Go", args: "--instructions 'open" }, "unclosed-quote"],
])("inputs %j are refused with a result", async (inputs, cause) => {
  const { exit_code, error } = await runStep(inputs, await fakeApi([])).result;
  expect([exit_code, error.message]).toEqual([2, expect.stringContaining(cause)]);
});

test("every input is a flag, and no script holds an expression", async () => {
  const { stdout } = await agentInProcess(["run", "--help"]);
  const notFlags = Object.keys(action.inputs).filter((name) => !stdout.includes(`--${name} `));
  expect(notFlags).toEqual(["context", "out", "args", "install-only"]);
  expect(action.runs.steps.filter(({ run }) => run.includes("${{"))).toEqual([]);
});

test.each([
  ["a hosted runner where it fails", { RUNNER_ENVIRONMENT: "github-hosted" }, false, true],
  ["a hosted runner where it works", { RUNNER_ENVIRONMENT: "github-hosted" }, true, false],
  ["a runner of one's own", { RUNNER_ENVIRONMENT: "self-hosted" }, false, false],
  ["act", { RUNNER_ENVIRONMENT: "github-hosted", ACT: "true" }, false, false],
])("the sandbox's set-up on %s", (_, runner, works, changes) => {
  const files = folder({
    log: "",
    bwrap: `#!/bin/sh\n${works} || test -s "$RUNNER_TEMP/log"`,
    sudo: '#!/bin/sh\necho "$*" >>"$RUNNER_TEMP/log"',
  });
  for (const name of ["bwrap", "sudo"]) chmodSync(files.path(name), 0o755);
  const { status, stdout } = spawnSync("bash", [join(ROOT, "action/install.sh")], {
    encoding: "utf8",
    env: environment({
      ...runner,
      PATH: `${files.dir}:${process.env.PATH}`,
      RUNNER_OS: "Linux",
      RUNNER_TEMP: files.dir,
      GITHUB_PATH: files.path("path"),
      GITHUB_OUTPUT: files.path("output"),
    }),
  });
  expect([status, stdout]).toEqual([0, ""]);
  expect(files.read("log")).toBe(changes ? "-n apparmor_parser --replace\n" : "");
});

/**
 * Runs install.sh as a runner's child, in a checkout that is not built unless `prepare` does so. The
 * npm on PATH only notes what it is asked.
 */
function install(env = {}, standIns = {}, prepare = () => {}) {
  const programs = {
    npm: '[ "$1" != pkg ] || PATH=${PATH#*:} exec npm "$@"\n[ "$1" != ci ] || cp package.json asked.json',
    node: `[ "$1" != -p ] || exec echo "$0"\nexec ${process.execPath} "$@"`,
    ...standIns,
  };
  const root = folder({ "package.json": readFileSync(join(ROOT, "package.json"), "utf8") });
  cpSync(join(ROOT, "action"), root.path("action"), { recursive: true });
  const runner = folder({ output: "" });
  for (const [name, script] of Object.entries(programs)) {
    runner.write(name, `#!/bin/sh\n${script}`);
    chmodSync(runner.path(name), 0o755);
  }
  cpSync("/bin/bash", runner.path("bin/Runner.Worker"), { dereference: true });
  prepare(root, runner);
  const step = ["-c", 'bash "$0"; exit', root.path("action/install.sh")];
  const { status, stdout } = spawnSync(runner.path("bin/Runner.Worker"), step, {
    encoding: "utf8",
    env: environment({
      ...env,
      HOME: runner.dir,
      PATH: `${runner.dir}:${process.env.PATH}`,
      RUNNER_TEMP: runner.dir,
      GITHUB_PATH: runner.path("path"),
      GITHUB_OUTPUT: runner.path("output"),
      npm_config_update_notifier: "false",
    }),
  });
  return { status, stdout, root, runner };
}

test("a release starts on the runner's Node, with no npm, and gets that Node's code cache", () => {
  const old = { node: "echo v16.20.0", npm: "exit 1" };
  const { status, root, runner } = install({}, old, (root, runner) => {
    const filter = (file) => !file.endsWith(".cache");
    for (const name of ["bin", "dist/cli", "presets", "scripts"]) {
      cpSync(join(ROOT, name), root.path(name), { recursive: true, filter });
    }
    mkdirSync(runner.path("externals/node24/bin"), { recursive: true });
    symlinkSync(process.execPath, runner.path("externals/node24/bin/node"));
  });
  expect([status, runner.read("output")]).toEqual([
    0,
    expect.stringContaining(`node=${process.execPath}\n`),
  ]);
  expect(readdirSync(root.path("dist/cli")).filter((name) => name.endsWith(".cache"))).toEqual([
    expect.stringContaining(process.version),
  ]);
  const env = { PATH: `${runner.dir}:${process.env.PATH}` };
  expect(spawnSync(join(runner.read("path").trim(), "agent"), ["--version"], { env }).status).toBe(
    0,
  );
});

test.each(["", "vertex"])("for provider %j, it installs just what the source imports", (cloud) => {
  const { status, root } = install({ CHECKREIN_PROVIDER: cloud, CHECKREIN_COMMAND: "publish" });
  const manifest = readFileSync(join(ROOT, "package.json"), "utf8");
  expect([status, root.read("package.json")]).toEqual([0, manifest]);

  const source = ["src", "scripts"]
    .flatMap((top) => readdirSync(join(ROOT, top), { recursive: true }).map((it) => join(top, it)))
    .filter((file) => /\.[jt]s$/.test(file))
    .map((file) => readFileSync(join(ROOT, file), "utf8"))
    .join("");
  const imported = Array.from(source.matchAll(/(?:from |import\()"([^"]+)"/g), ([, path]) => path);
  const needed = (name) =>
    /\/\w+-sdk$/.test(name)
      ? name.endsWith(`/${cloud}-sdk`)
      : imported.some((path) => `${path}/`.startsWith(`${name}/`));
  expect(Object.keys(JSON.parse(root.read("asked.json")).devDependencies)).toEqual(
    Object.keys(JSON.parse(manifest).devDependencies).filter(needed),
  );
});

test.each([
  ["v20.19.5", 2],
  ["v21.7.3", 2],
  ["v22.2.0", 2],
  ["v20.20.0", 0],
  ["v22.3.0", 0],
  ["v24.0.0", 0],
])("on Node %s the install exits %i", (version, exit) => {
  const { status, stdout } = install({}, { node: `[ "$1" = -p ] && echo "$0" || echo ${version}` });
  expect([status, stdout.includes("needs Node")]).toEqual([exit, exit === 2]);
});
