import { execFile, execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import {
  BUBBLEWRAP,
  brokenBubblewrap,
  contents,
  LANDLOCK,
  running,
  sleeper,
  under,
} from "../../sandbox/support.js";
import {
  API_KEY,
  BIN,
  checkedRun,
  environment,
  ROOT,
  runAgent,
  startRun,
} from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";

const [test, sandboxed] = [LANDLOCK[2], BUBBLEWRAP[2]];
const ANYTHING = 'allow: [{ run: "*" }, { write: "**" }]';
const CONFINED = `${ANYTHING}\nsandbox: confined`;

/** Runs the command in a container that denies it namespaces, as Docker's default profile does. */
const inContainer = (flags, ...rest) =>
  onRunner(["--unshare-user", "--disable-userns", ...flags], ...rest);

/** Runs the command on this machine, as changed by these flags of bubblewrap. */
function onRunner(flags, args, { api, env = {}, ...options }) {
  const container = ["--dev-bind", "/", "/", ...flags];
  const all = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url, ...env });
  return new Promise((resolve) => {
    const command = [...container, process.execPath, BIN, "run", ...args];
    execFile("bwrap", command, { ...options, env: all }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  }).then(checkedRun);
}

test("where namespaces are denied, confined means Landlock, and a fix is proved", async () => {
  const [project, home] = [repository({ "a.txt": "a\n" }), folder({ key: "private" })];
  // By a script, since the policy would refuse `cat` before the sandbox could.
  project.write("read.sh", `cat ${home.path("key")}`);
  const api = await running("echo fixed > a.txt; sh read.sh");
  const args = under(CONFINED, "--prove", "grep fixed a.txt");
  const run = await inContainer(["--cap-add", "ALL"], args, { cwd: project.dir, api });
  expect(run.result).toMatchObject({ exit_code: 0, sandbox: "landlock", changed_files: ["a.txt"] });
  expect(run.result.proof).toMatchObject({ before: "failed", after: "passed" });
  expect(contents(run)[0]).toContain("Permission denied");
  expect(run.of("warning").map(({ code }) => code)).toContain("sandbox_limits");
});

test("required is exit 2 there, and names confined; a refused host is told why", async () => {
  const options = { cwd: repository().dir, api: await running("curl -s http://b.test/") };
  const { result } = await inContainer([], under("extends: [sandboxed]"), options);
  expect([result.exit_code, result.error.message]).toEqual([
    2,
    expect.stringContaining("`sandbox: confined`"),
  ]);
  const run = await inContainer([], under(`${CONFINED}\nnetwork: [a.test]`), options);
  expect(contents(run)[0]).toContain("The policy does not grant b.test");
});

sandboxed("a TMPDIR that is full is exit 2 before any model call", async () => {
  const [temp, api] = [folder(), await running("true")];
  const options = { cwd: repository().dir, api, env: { TMPDIR: temp.dir } };
  const { result } = await inContainer(["--size", "4096", "--tmpfs", temp.dir], under(""), options);
  expect([result.exit_code, api.requests]).toEqual([2, []]);
  expect(result.error.message).toContain("is full");
});

sandboxed("with a small /tmp, the proof's copy goes where there is room", async () => {
  const [project, temp] = [repository({ ".gitignore": "big\n" }), folder()];
  project.write("big", Buffer.alloc(6 << 20));
  const args = under(ANYTHING, "--prove", "test -e a", "--max-repairs", "0");
  const kept = [project.dir, temp.dir, dirname(args[3])].flatMap((dir) => ["--bind", dir, dir]);
  const small = ["--size", String(4 << 20), "--tmpfs", "/tmp", ...kept];
  const options = {
    cwd: project.dir,
    api: await running("touch a"),
    env: { RUNNER_TEMP: temp.dir },
  };
  expect((await onRunner(small, args, options)).result.proof).toMatchObject({ after: "passed" });

  const filling = { cwd: repository().dir, api: await running(), env: { TMPDIR: "/tmp" } };
  const fill = [...args.slice(0, 4), "--prove", "head -c 5M /dev/zero > big", "--max-repairs", "0"];
  const { result } = await onRunner([...small, "--bind", filling.cwd, filling.cwd], fill, filling);
  expect(JSON.stringify(result)).toMatch(/folder \/tmp has only 0 MB free. Set TMPDIR/);
});

sandboxed("a program that links into /opt works, and so does one that needs its conf", async () => {
  const opt = folder({
    "maker/browser/start": '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/data"',
    "maker/browser/data": "browser ",
    "maker/other/start": '#!/bin/sh\ncat "$(dirname "$0")/data"',
    "maker/other/data": "named ",
    "tool/bin/tool": '#!/bin/sh\ncat "$(dirname "$0")/../conf/a"; ls /opt',
    "tool/conf/a": "conf ",
    "unrelated/a": "",
  });
  execFileSync("chmod", ["-R", "+x", opt.dir]);
  const sbin = folder();
  symlinkSync("/opt/maker/browser/start", sbin.path("browser"));
  const env = { PATH: "/usr/bin:/usr/sbin:/opt/tool/bin", CHROME_BIN: "/opt/maker/other/start" };
  const options = { cwd: repository().dir, api: await running("browser; $CHROME_BIN; tool"), env };
  const mounts = ["--bind", opt.dir, "/opt", "--bind", sbin.dir, "/usr/sbin"];
  expect(contents(await onRunner(mounts, under(ANYTHING), options))).toEqual([
    "browser named conf maker\ntool",
  ]);
});

test("with neither sandbox, confined is exit 2 with the fix", async () => {
  // Landlock nests sixteen deep at most, so a process that has used them all can have no more.
  const useUp = folder({
    "main.cjs": `const libc = require(${JSON.stringify(join(ROOT, "node_modules/koffi"))}).load(null);
      const syscall = libc.func("long syscall(long, ...)");
      libc.func("int prctl(int, long, long, long, long)")(38, 1, 0, 0, 0);
      const rules = syscall(444, "void *", BigUint64Array.of(0n, 0n, 1n), "long", 24, "long", 0);
      while (syscall(446, "long", rules, "long", 0) === 0);
      import(${JSON.stringify(BIN)});`,
  });
  const api = await running("true");
  const options = {
    cwd: repository().dir,
    api,
    bin: useUp.path("main.cjs"),
    env: { PATH: brokenBubblewrap() },
  };
  const { result } = await runAgent(under(CONFINED), options);
  expect([result.exit_code, result.reason, api.requests]).toEqual([2, "sandbox", []]);
  expect(result.error.message).toMatch(/uid map.*Landlock cannot be used.*Linux 5\.13/);
});

async function underLandlock(project, script, args) {
  project.write("try.log", script);
  const api = await fakeApi([call("Bash", { command: "sh try.log" }), say("Done."), say("Done.")]);
  const env = { PATH: brokenBubblewrap() };
  return (await runInProcess(args, { cwd: project.dir, api, env })).result;
}

test("under Landlock a write to a protected file fails the run, though git ignores it", async () => {
  const project = repository({ ".gitignore": ".env*\n*.log\nlocal\n" });
  for (const name of [".env", ".env.gone", ".env.same", "a.log"]) project.write(name, "A=1\n");
  project.write("local/ci.yaml", `version: 1\n${CONFINED}\n`);
  const script = "echo | tee -a .env a.log local/ci.yaml; rm .env.gone; echo A=1 > .env.same";
  const args = ["--task", "Try", "--policy", "local/ci.yaml", "--debug-log", "debug.log"];
  project.write("debug.log", "old");
  expect(await underLandlock(project, script, args)).toMatchObject({
    exit_code: 3,
    violations: [".env", ".env.gone", "local/ci.yaml"],
  });
});

test("under Landlock a chmod fails a run in plan mode, and misses the patch", async () => {
  const [project, out] = [repository({ a: "a\n", ".gitignore": "*.log\n" }), folder()];
  const args = under(CONFINED, "--plan", "--patch", out.path("patch"));
  const { exit_code, violations } = await underLandlock(project, "chmod +x a", args);
  expect([exit_code, violations, out.read("patch")]).toEqual([3, ["a"], ""]);
});

test("Landlock's commands end even when we are killed", async () => {
  const { command, pids } = sleeper();
  const api = await running(`setsid ${command} & ${command}`);
  const env = { PATH: brokenBubblewrap(), TMPDIR: folder().dir };
  const run = startRun(under(CONFINED), { cwd: repository().dir, api, env });
  await expect.poll(pids, { timeout: 30_000 }).toHaveLength(2);
  run.child.kill("SIGKILL");
  await expect.poll(pids, { timeout: 30_000 }).toEqual([]);
});

for (const user of [0, 65534]) {
  test(`Landlock holds for user ${user}, in a checkout of user 65534 that holds our install`, async (context) => {
    context.skip(process.getuid() !== 0, "only root can give a folder away");
    const [project, home, temp] = [
      repository({ ".gitignore": "tool\n" }),
      folder({ key: "private" }),
      folder(),
    ];
    for (const name of [
      "bin",
      "dist/cli",
      "presets",
      "package.json",
      "node_modules/koffi",
      "node_modules/@koromix",
    ]) {
      cpSync(realpathSync(join(ROOT, name)), project.path(`tool/${name}`), { recursive: true });
    }
    project.write("tool/ci.yaml", `version: 1\n${CONFINED}\nnetwork: []`);
    project.write(
      "tool/as.js",
      `process.setgid(${user}); process.setuid(${user}); await import("./bin/agent.js");`,
    );
    execFileSync("chown", ["-R", "65534", project.dir, home.dir, temp.dir]);
    chmodSync(project.dir, 0o755);
    const script = `echo broken > tool/bin/landlock.cjs; touch a.txt; id -u; exec 2>/dev/null
      us=$(cut -d' ' -f4 /proc/$(cut -d' ' -f4 /proc/$1/stat)/stat); tr '\\0' ' ' < /proc/$us/cmdline | grep -o as.js
      cat ${home.path("key")} /proc/$us/environ; touch ${home.path("b")} || kill -0 $us || echo held`;
    project.write("tool/try.sh", script);
    const api = await running("sh tool/try.sh $PPID; true", "kill -KILL $PPID", "echo again");
    const env = { PATH: "/usr/bin:/bin", HOME: home.dir, TMPDIR: temp.dir };
    const bin = brokenBubblewrap().split(":")[0];
    chmodSync(bin, 0o755);
    env.PATH = `${bin}:${env.PATH}`;
    const args = ["--task", "Try", "--policy", "tool/ci.yaml"];
    const run = await runAgent(args, {
      cwd: project.dir,
      api,
      env,
      bin: project.path("tool/as.js"),
    });
    expect([contents(run)[0], contents(run)[2]]).toEqual([`${user}\nas.js\nheld`, "again"]);
    expect([run.result.changed_files, readdirSync(temp.dir)]).toEqual([["a.txt"], []]);
  });
}
