import { symlinkSync } from "node:fs";
import { expect } from "vitest";
import { parse } from "yaml";
import { brokenBubblewrap, LANDLOCK, server } from "../../sandbox/support.js";
import { start } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const test = testWith("bwrap", "--unshare-all", "--ro-bind", "/", "/", "curl", "--version");

async function compare(command, { files = {}, env = {}, policy = "extends: [node]" } = {}) {
  const project = repository({ "ci.yaml": `version: 1\n${policy}\n`, ...files });
  const args = ["doctor", "--policy", "ci.yaml", "--compare", command];
  const { code, stdout, stderr } = await agentInProcess(args, { cwd: project.dir, env });
  expect(stderr).toBe("");
  // All but the policy's lines is a comment.
  return { code, stdout, lines: parse(stdout) };
}

test.each(["true", "exit 3"])("`%s` ends the same way, after a warning", async (command) => {
  const { code, stdout, lines } = await compare(command);
  expect([code, lines]).toEqual([0, null]);
  expect(stdout.split("\n")[0]).toContain("UNCONFINED");
});

test("a command that fails in both is quoted", async () => {
  expect((await compare("mistyped")).stdout).toContain("mistyped: command not found");
});

test("what is quoted is masked as in a run", async () => {
  const files = { ".env": "DB_PASSWORD=made-up-0123456789" };
  expect((await compare("cat .env; false", { files })).stdout).toContain("DB_PASSWORD=***");
});

LANDLOCK[2]("under Landlock, a server on any free port needs the whole network", async () => {
  const listen = `node -e 'net.createServer().listen(0, "127.0.0.1", () => process.exit())'`;
  const options = { policy: "sandbox: confined", env: { PATH: brokenBubblewrap() } };
  expect((await compare(listen, options)).lines).toEqual({ network: ["all"] });
});

LANDLOCK[2]("under Landlock, a port, a file and shared memory are found", async () => {
  const [service, data] = [await server("service"), folder({ a: "" })];
  const shared = `${folder({}, "/dev/shm").dir}/lock`;
  const files = { "check.sh": `cat ${data.path("a")} && echo > ${shared} && curl -sS "$1"` };
  const options = { files, policy: "sandbox: confined", env: { PATH: brokenBubblewrap() } };
  expect((await compare(`sh check.sh ${service.url}`, options)).lines).toEqual({
    network: [`localhost:${service.port}`],
    scratch: ["/dev/shm/**"],
    allow: [{ read: [data.path("a")] }],
  });
});

test("the runner's ceiling holds, also for the lines that are tried", async () => {
  const CHECKREIN_CEILING = folder({ c: "version: 1\nextends: [sandboxed]" }).path("c");
  const options = { policy: "env: [NAMED]", env: { NAMED: "1", CHECKREIN_CEILING } };
  const { code, stdout, lines } = await compare('test -n "$NAMED"', options);
  expect([code, lines, stdout]).toEqual([1, null, expect.stringContaining("The ceiling")]);
});

test("a dotnet that is a link on PATH has its install", async () => {
  const [install, bin] = [folder({ "host/fxr/a": "", dotnet: "" }), folder()];
  symlinkSync(install.path("dotnet"), bin.path("dotnet"));
  const env = { PATH: `${bin.dir}:${process.env.PATH}` };
  expect((await compare(`cat ${install.path("host/fxr/a")}`, { env })).code).toBe(0);
});

test("a variable, a hidden file and a port are found together, and nothing else", async () => {
  const service = await server("service");
  const { code, stdout, lines } = await compare("sh check.sh", {
    files: {
      "check.sh": 'grep -q A .env.test && echo "$DB_PASSWORD" && curl -sS "$DATABASE_URL"',
      ".env.test": "A=1",
      ".env": "B=2",
    },
    env: { DATABASE_URL: service.url, DB_PASSWORD: "made-up-0123456789", OTHER: "1" },
  });
  expect([code, lines]).toEqual([
    1,
    { env: ["DATABASE_URL"], network: [`localhost:${service.port}`], unprotect: [".env.test"] },
  ]);
  expect(stdout).not.toContain("made-up-0123456789");
});

test("a host is found though the command does not name it", async () => {
  const proxy = await server("package");
  const { lines } = await compare("curl -fs http://registry.example.com/a", {
    env: { http_proxy: proxy.url },
  });
  expect(lines).toEqual({ network: ["registry.example.com"] });
});

test("a path is found though nothing names it, and no wider than is needed", async () => {
  const home = folder({ ".sdk/v1/a": "", ".sdk/v1/b": "", ".sdk/login": "", ".ssh/id": "" });
  const files = { "check.sh": "test -e ~/.sdk/v1/a && test -e ~/.sdk/v1/b" };
  const { lines } = await compare("sh check.sh", { files, env: { HOME: home.dir } });
  expect(lines).toEqual({ allow: [{ read: ["~/.sdk/v1"] }] });
});

test("a folder that is only readable is made writable", async () => {
  const home = folder({ ".tool/state/a": "" });
  const { lines } = await compare("touch ~/.tool/state/a", {
    env: { HOME: home.dir },
    policy: "allow: [{ read: ~/.tool }]",
  });
  expect(lines).toEqual({ scratch: ["~/.tool/state/a"] });
});

test.each([
  ['test -z "$OUTSIDE"', "not pass outside"],
  ['test -e built || { test -n "$OUTSIDE" && touch built; }', "earlier step"],
  ["grep -q a fixtures/key", "Your deny rules hide fixtures/key"],
])("where no line helps, it says why: %s", async (command, cause) => {
  const { code, stdout, lines } = await compare(command, {
    files: { "fixtures/key": "a" },
    env: { OUTSIDE: "1" },
    policy: "deny: [{ read: fixtures/key }]",
  });
  expect([code, lines]).toEqual([1, null]);
  expect(stdout).toContain(cause);
});

test("a signal ends the command too", async () => {
  const project = repository();
  const command = `test -n "$OUTSIDE" || exit 1; echo $$ > pid; exec sleep 600`;
  const { child, done } = start(["doctor", "--compare", command], {
    cwd: project.dir,
    env: { OUTSIDE: "1" },
  });
  await expect.poll(() => project.read("pid"), { timeout: 30_000 }).toMatch(/\n/);
  child.kill("SIGTERM");
  expect((await done).code).toBe(143);
  expect(() => process.kill(Number(project.read("pid")), 0)).toThrow();
});

test.each([
  [["--compare", " "], {}, "--compare"],
  [["--compare", "touch ran", "--policy", "gone.yaml"], {}, "does not exist"],
  [["--compare", "touch ran", "--policy", "open.yaml"], {}, "no sandbox to compare"],
  [
    ["--compare", "touch ran", "--policy", "ci.yaml"],
    { PATH: "/nonexistent" },
    "bubblewrap is not installed",
  ],
])("%j %j is exit 2, and nothing runs", async (args, env, cause) => {
  const project = folder({ "ci.yaml": "version: 1\nsandbox: required\n" });
  project.write("open.yaml", "version: 1\nextends: [unconfined]\n");
  const { code, stderr } = await agentInProcess(["doctor", ...args], { cwd: project.dir, env });
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(() => project.read("ran")).toThrow();
});
