import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { shellIn } from "../support.js";

const test = testWithSandbox();
const SECRET = "the-hidden-text";

test("the workspace is writable, the system is not, and the rest is not there", async () => {
  const [project, other] = [folder(), folder({ "a.txt": SECRET })];
  const listener = createServer().listen(other.path("service.sock"));
  onTestFinished(() => void listener.close());
  await once(listener, "listening");
  const { sh, ok } = await shellIn(project.dir);
  await ok(`echo made > a.txt; test ! -e ${other.dir}`);
  expect(project.read("a.txt")).toBe("made\n");
  await ok("test ! -w /usr && test ! -w /etc && test ! -w /proc/sys/kernel/core_pattern");
  expect((await sh("mkdir /elsewhere")).output).toContain("Read-only file system");
});

test("a command has no capabilities, and sees no process of ours", async () => {
  const { ok, sh } = await shellIn(folder().dir, { env: { ANTHROPIC_API_KEY: SECRET } });
  expect(await ok("grep CapEff /proc/self/status")).toMatch(/\t0+\n/);
  expect(await ok("echo /proc/[0-9]*")).toMatch(/^\/proc\/1 \/proc\/\d\n$/);
  expect(await ok("cat /proc/1/environ")).not.toContain(SECRET);
  expect((await sh("unshare --user true")).exitCode).not.toBe(0);
});

test("HOME and /tmp are private and last for the run, around a workspace that lies in them", async () => {
  const home = folder({ ".ssh/id": SECRET, "work/repo/a.txt": "a" });
  const options = { env: { HOME: home.dir } };
  const { ok } = await shellIn(home.path("work/repo"), options);
  await ok("test ! -e ~/.ssh && echo 1 > ~/kept; echo 2 > /tmp/kept-in-sandbox; echo 3 > b.txt");
  expect(await ok("cat ~/kept /tmp/kept-in-sandbox ~/work/repo/b.txt")).toBe("1\n2\n3\n");
  expect([existsSync(home.path("kept")), existsSync("/tmp/kept-in-sandbox")]).toEqual([
    false,
    false,
  ]);
  await (await shellIn(home.path("work/repo"), options)).ok("test ! -e ~/kept");
});

test.each([undefined, "", "/", "/tmp", "/usr/games", "WORKSPACE", "WORKSPACE/home"])(
  "HOME is private and writable where ours is %j",
  async (home) => {
    const project = folder();
    const env = { HOME: home?.replace("WORKSPACE", project.dir) };
    await (await shellIn(project.dir, { env })).ok("touch ~/a /tmp/a");
    expect(readdirSync(project.dir)).toEqual([]);
  },
);

test("a link left where the workspace is mounted does not move the next mount", async () => {
  const home = folder({ "work/repo/a.txt": "a" });
  const { ok } = await shellIn(home.path("work/repo"), { env: { HOME: home.dir } });
  await ok("mv ~/work ~/moved && ln -s /usr ~/work");
  expect(await ok("pwd -P; cat a.txt")).toBe(`${home.path("work/repo")}\na`);
});

test("plan mode makes all but the private folders read-only, call by call", async () => {
  const [project, cache] = [repository({ "a.txt": "a" }), folder()];
  let planning = true;
  const outside = [{ path: cache.dir, access: "write" }];
  const { sh, ok } = await shellIn(project.dir, { planMode: () => planning, outside });
  for (const command of ["echo b > a.txt", "git branch b", `touch ${cache.dir}/a`]) {
    const { output } = await sh(command, { grants: { gitWrite: true } });
    expect(output).toMatch(/Read-only|cannot lock/);
  }
  await ok("git status && touch /tmp/a ~/a");
  planning = false;
  await ok("echo b > a.txt");
  planning = true;
  expect((await sh("rm a.txt")).exitCode).toBe(1);
  expect(project.read("a.txt")).toBe("b\n");
});

test("denied reads are hidden by every route", async () => {
  const project = folder({ ".env": SECRET, "a/b/key": SECRET, "vault/x": SECRET, real: SECRET });
  symlinkSync("real", project.path("linked"));
  symlinkSync("nowhere", project.path("dangling"));
  const hidden = [".env", "a/b/key", "vault", "linked", "dangling"];
  const { sh, ok } = await shellIn(project.dir, { hidden });
  const { output } = await sh(
    `cat .env a/b/key vault/x linked; node -e 'console.log(fs.readFileSync(".env", "utf8"))'
     ln .env copy; mv .env moved; mv a/b a/c; mv a z; mv vault v; grep -r hidden . /run`,
  );
  expect(output).not.toContain(SECRET);
  expect((await sh("grep -r hidden .")).exitCode).toBe(1);
  await ok("test -e a/b/key -a -e .env -a -d vault");
  expect(project.read(".env")).toBe(SECRET);
});

test("a sealed path cannot be changed, nor carried off with its parent", async () => {
  const file = ".github/workflows/ci.yml";
  const project = folder({ [file]: "on: push", "ci/policy.yaml": "version: 1", "a.txt": "a" });
  const { sh, ok } = await shellIn(project.dir, {
    sealed: [".github/workflows", "ci/policy.yaml"],
  });
  for (const command of [
    `echo x > ${file}`,
    "touch .github/workflows/new.yml",
    "mv .github old",
    "mv ci old",
    "rm -rf ci",
    "sed -i s/1/2/ ci/policy.yaml",
  ]) {
    expect((await sh(command)).exitCode, command).toBeGreaterThan(0);
  }
  expect([project.read(file), project.read("ci/policy.yaml")]).toEqual(["on: push", "version: 1"]);
  // Unlike mv, this fails from one mount to another.
  await ok(`node -e 'fs.renameSync("a.txt", ".github/a.txt")'`);
});

test("a guarded path that vanishes is not made again, and is guarded when it is back", async () => {
  const project = folder({ ".env": SECRET, "gen/out/a": "a" });
  const { sh, ok } = await shellIn(project.dir, {
    hidden: [".env", "absent"],
    sealed: ["gen/out"],
  });
  await ok("true");
  for (const name of [".env", "gen"]) rmSync(project.path(name), { recursive: true });
  expect([await ok("ls -A"), readdirSync(project.dir)]).toEqual(["", []]);
  project.write(".env", SECRET);
  expect((await sh("cat .env")).output.trim()).toBe("");
});

test("a sealed path that has become a link does not show what it leads to", async () => {
  const [project, other] = [folder({ "sealed/a": "a" }), folder({ a: SECRET })];
  const { sh, ok } = await shellIn(project.dir, { sealed: ["sealed"] });
  await ok("true");
  rmSync(project.path("sealed"), { recursive: true });
  symlinkSync(other.dir, project.path("sealed"));
  expect((await sh("cat sealed/a")).output).toContain("No such file");
});

test("installed packages can be removed, whatever names they hold", async () => {
  const [dotenv, manifest] = ["node_modules/a/.env", "node_modules/a/package.json"];
  const project = folder({ [dotenv]: "A=1", [manifest]: "{}", "node_modules/b/key": SECRET });
  const hidden = [dotenv, "node_modules/b/key"];
  const { ok } = await shellIn(project.dir, { hidden, sealed: [manifest] });
  expect((await ok("rm -r node_modules/a && cat node_modules/b/key")).trim()).toBe("");
});

test("past the limits, seals give way with a warning and hidden files never do", async () => {
  const names = Array.from({ length: 1001 }, (_, index) => `f${index}`);
  const project = folder(Object.fromEntries(names.map((name) => [name, "a"])));
  const sealing = await shellIn(project.dir, { sealed: names.slice(0, 101) });
  await sealing.ok("true");
  expect(sealing.warnings.map(({ code }) => code)).toEqual(["sandbox_mounts"]);
  const hiding = await shellIn(project.dir, { hidden: names });
  expect((await hiding.sh("true")).sandboxFault).toMatch(/1001 separate paths.*Deny their folders/);
});

test("rules on paths outside the workspace become mounts", async () => {
  const home = folder({ "data/a": "a", "data/key": SECRET, "cache/b": "b", other: SECRET });
  const { sh, ok } = await shellIn(folder().dir, {
    env: { HOME: home.dir },
    hidden: [home.path("data/key")],
    outside: [
      { path: home.path("data"), access: "read" },
      { path: home.path("data/key"), access: "deny" },
      { path: home.path("cache"), access: "write" },
      { path: home.path("new/out"), access: "write", isFolder: true },
      { path: home.path("later"), access: "read" },
    ],
  });
  expect(await ok("cat ~/data/a; echo c > ~/cache/c; echo d > ~/new/out/d")).toBe("a");
  expect([home.read("cache/c"), home.read("new/out/d")]).toEqual(["c\n", "d\n"]);
  expect((await sh("cat ~/data/key ~/other")).output).not.toContain(SECRET);
  expect((await sh("touch ~/data/b")).exitCode).toBe(1);
  home.write("later", "now");
  expect(await ok("cat ~/later")).toBe("now");
});

test("a pattern in the home itself shows what it matches, not the home", async () => {
  const home = folder({ "a.txt": "a", ".ssh/id": SECRET });
  const outside = [{ path: home.dir, access: "read", only: home.path("a.txt") }];
  const { ok } = await shellIn(folder().dir, { env: { HOME: home.dir }, outside });
  expect(await ok("test ! -e ~/.ssh && touch ~/b && cat ~/a.txt")).toBe("a");
});

test("a rule on the whole home holds, with its denies and the workspace in it", async () => {
  const home = folder({ "a.txt": "a", ".ssh/id": SECRET, "repo/ci/x": "x", "repo/.env": SECRET });
  const open = (kind) =>
    shellIn(home.path("repo"), {
      env: { HOME: home.dir },
      policy: `allow: [{ ${kind}: "${home.dir}/**" }, { write: "${home.dir}/new/**" }]
deny: [{ read: "${home.dir}/.ssh" }, { write: ci/x }]`,
    });
  for (const kind of ["read", "write"]) {
    const { sh, ok } = await open(kind);
    await ok(`cat ~/a.txt && touch ~/made ~/new/${kind} ./${kind}`);
    expect(existsSync(home.path("made"))).toBe(kind === "write");
    expect(existsSync(home.path(`new/${kind}`))).toBe(true);
    expect((await sh("cat ~/.ssh/id .env")).output).not.toContain(SECRET);
    expect((await sh("mv ci old || touch ci/x")).exitCode).toBe(1);
  }
});

test("a rule that opens our temporary folder does not open what we keep in it", async () => {
  const temp = folder();
  const outside = [{ path: temp.dir, access: "write" }];
  const { sh } = await shellIn(folder().dir, { env: { TMPDIR: temp.dir }, outside });
  expect((await sh(`ls -A ${temp.dir}/checkrein-*`)).output).toBe("logs\n");
});

test("toolchains under the real home work, without the credentials beside them", async () => {
  const script = (data) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../${data}"\n`;
  const programs = {
    ".nvm/versions/node/v1/bin/one": script("lib/data"),
    ".pyenv/shims/two": script("versions/data"),
    ".cargo/bin/three": "#!/bin/sh\ncat ~/.rustup/data ~/.cargo/registry/data ~/go/pkg/mod/data",
    ".local/share/pipx/venvs/four/bin/four": script("lib/data"),
    "sdk/1.0/bin/five": script("lib/data"),
  };
  const secrets = [
    ...[".cargo/credentials.toml", ".nvm/versions/node/v1/etc/npmrc", ".npmrc"],
    ...[".local/share/keyrings/login", ".fly/config.yml"],
  ];
  const home = folder({
    ...programs,
    ...Object.fromEntries(secrets.map((name) => [name, `token=${SECRET}`])),
    ...{ ".nvm/versions/node/v1/lib/data": "1", ".pyenv/versions/data": "2", ".rustup/data": "3" },
    ...{ ".cargo/registry/data": "3", "go/pkg/mod/data": "3", "sdk/1.0/lib/data": "5" },
    ...{ ".local/share/pipx/venvs/four/lib/data": "4", ".local/bin/x": "", ".fly/bin/x": "" },
  });
  for (const name of Object.keys(programs)) chmodSync(home.path(name), 0o755);
  symlinkSync("../share/pipx/venvs/four/bin/four", home.path(".local/bin/four"));
  symlinkSync("1.0", home.path("sdk/current"));
  const bins = [
    ".nvm/versions/node/v1/bin",
    ".pyenv/shims",
    ".cargo/bin",
    ".local/bin",
    ".fly/bin",
  ];
  const PATH = [...bins, "sdk/current/bin", "gone/bin", "."].map(home.path).join(":");
  const env = { HOME: home.dir, PATH: `${PATH}:/usr/bin:/bin` };
  const { sh, ok } = await shellIn(folder().dir, { env });
  expect(await ok("one; two; three; four; five; touch ~/.cargo/.lock")).toBe("1233345");
  expect((await sh("grep -rl hidden-text ~")).output).toBe("");
  expect((await sh("touch ~/.pyenv/shims/x")).exitCode).toBe(1);
});

test("npm runs a project's tests, with a cache in HOME", async () => {
  const scripts = { test: "node -e \"console.log('passed')\"" };
  const project = folder({ "package.json": JSON.stringify({ scripts }) });
  const { ok } = await shellIn(project.dir, { env: { HOME: process.env.HOME } });
  expect(await ok("npm test && test -d ~/.npm")).toContain("\npassed\n");
});

test("Python runs in a virtual environment outside the workspace", async (context) => {
  const venv = folder();
  const made = spawnSync("python3", ["-m", "venv", "--without-pip", venv.dir]);
  if (made.status !== 0 && !process.env.CHECKREIN_NO_SKIPS) context.skip("there is no python3");
  const env = { HOME: process.env.HOME, PATH: `${venv.path("bin")}:/usr/bin:/bin` };
  const { ok } = await shellIn(folder().dir, { env });
  const program = "import sys, json, multiprocessing as m; m.Lock(); print(sys.prefix)";
  expect(await ok(`python -c '${program}'`)).toBe(`${venv.dir}\n`);
});
