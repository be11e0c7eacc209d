import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { MAX_RESULT_CHARS } from "../../src/protocol/tool.js";
import { testWithSandbox } from "../support/needs.js";
import { folder } from "../support/project.js";
import { brokenBubblewrap, LANDLOCK, shellIn, sleeper } from "./support.js";

const sandboxed = testWithSandbox();

describe.each([
  ["a sandbox for each command", "required", false, sandboxed],
  ["a shared sandbox", "required", true, sandboxed],
  ["Landlock", "confined", false, LANDLOCK[2]],
  ["no sandbox", "off", false, test],
])("with %s", (_, sandbox, readOnly, test) => {
  async function open({ settings = {}, ...options } = {}) {
    const project = folder({ "sub/a.txt": "a" });
    const shell = await shellIn(project.dir, {
      ...options,
      readOnly,
      settings: { sandbox, ...settings },
    });
    return { project, ...shell };
  }

  test("both streams come in the order written, also by their names in /dev", async () => {
    const { sh } = await open();
    expect(
      await sh("echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 你好 >/dev/stderr; exit 7"),
    ).toEqual({ output: "1\n2\n3\n你好\n", exitCode: 7, timedOut: false, notes: [] });
  });

  test("a command arrives byte for byte", async () => {
    const { ok } = await open({ env: { LANG: "C.UTF-8" } });
    const text = " 你好 \\n \\\n$x `y` \x01\x7f\t'\" ";
    expect(await ok(`cat <<'END'\n${text}\nEND`)).toBe(`${text}\n`);
  });

  test("each call starts afresh in the workspace", async () => {
    const { ok, project } = await open();
    await ok("cd sub; export A=1");
    expect(await ok('pwd; echo "$A$#"')).toBe(`${project.dir}\n0\n`);
  });

  test("a command's own failure is no fault of the sandbox", async () => {
    const { sh } = await open();
    for (const [command, exitCode] of [
      ["echo 'bwrap: setting up uid map: Permission denied' >&2; echo 'bridge: x' >&2; exit 1", 1],
      ["no-such-program", 127],
      ["if", 2],
      ["--version", 127],
      ["kill -KILL $$", 137],
      ["kill 0", 143],
    ]) {
      const result = await sh(command);
      expect([command, result.exitCode, result.sandboxFault]).toEqual([
        command,
        exitCode,
        undefined,
      ]);
    }
  });

  test("a command that no process could be given is refused", async () => {
    const { sh, ok } = await open();
    expect(await sh("echo \0")).toMatchObject({
      exitCode: 126,
      output: expect.stringContaining("NUL"),
    });
    expect((await sh(`: ${"x".repeat(131_070)}`)).output).toContain("shorter than 128 KiB");
    await ok(`: ${"x".repeat(131_069)}`);
  });

  test("calls that run at once keep their output apart", async () => {
    const { ok } = await open();
    const words = ["a", "b", "c", "d"];
    expect(await Promise.all(words.map((w) => ok(`echo ${w}; sleep 0.05; echo ${w}`)))).toEqual(
      words.map((w) => `${w}\n${w}\n`),
    );
  });

  test("a background job is ended, and the result says so", async () => {
    const { sh } = await open();
    const { command, pids } = sleeper();
    const result = await sh(`${command} & echo ok`);
    expect(result).toMatchObject({ output: "ok\n", exitCode: 0 });
    expect(result.notes.join()).toContain("background process was ended");
    await expect.poll(pids).toEqual([]);
    expect((await sh("sleep 0.01 & wait; echo a | cat")).notes).toEqual([]);
  });

  test("a timeout sends TERM with time to clean up, then KILL, to that call alone", async () => {
    const { sh, ok, project } = await open();
    await ok("true");
    const { command, pids } = sleeper();
    const other = sh("until [ -e go ]; do sleep 0.05; done; echo spared");
    const result = await sh(
      `(trap 'sleep 0.05; echo cleaned; exit' TERM; ${command} & wait) &
       (trap '' TERM; ${command}) & echo begun; ${command}`,
      { timeoutMs: 1000 },
    );
    expect(result).toMatchObject({ exitCode: null, timedOut: true });
    expect(result.output).toMatch(/^begun\n.*cleaned\n/s);
    await expect.poll(pids).toEqual([]);
    project.write("go", "");
    expect((await other).output).toBe("spared\n");
  });

  test("an abort gives the output so far", async () => {
    const { sh } = await open();
    const { command, pids } = sleeper();
    const abort = new AbortController();
    const result = sh(`echo begun; ${command}`, { signal: abort.signal });
    await expect.poll(pids, { timeout: 20_000 }).toHaveLength(1);
    abort.abort();
    const output = expect.stringMatching(/^begun\n/);
    expect(await result).toEqual({ output, exitCode: null, timedOut: false, notes: [] });
    expect(pids()).toEqual([]);
  });

  test("a timeout signal that only the call holds survives a garbage collection", async () => {
    const { sh } = await open();
    const result = sh("sleep 5", { signal: AbortSignal.timeout(500) });
    await setImmediate();
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")();
    expect((await result).exitCode).toBe(null);
  });

  test("a call that is aborted before it starts runs nothing", async () => {
    const { sh, project } = await open();
    const abort = new AbortController();
    const result = sh("touch ran", { signal: abort.signal });
    abort.abort();
    expect(await result).toEqual({ output: "", exitCode: null, timedOut: false, notes: [] });
    expect(existsSync(project.path("ran"))).toBe(false);
  });

  test("closing ends what runs and removes the private folder", async () => {
    const temp = folder();
    const { sh, shell } = await open({ env: { TMPDIR: temp.dir } });
    const { command, pids } = sleeper();
    const result = sh(command);
    await expect.poll(pids, { timeout: 20_000 }).toHaveLength(1);
    expect(readdirSync(temp.dir)).toHaveLength(1);
    await shell.close();
    expect([pids(), readdirSync(temp.dir), (await result).exitCode]).toEqual([[], [], null]);
  });

  test("nothing waits for input, a terminal, a pager or an editor", async () => {
    const { sh, ok } = await open({
      env: { EDITOR: "vi", PAGER: "less" },
      settings: { env: ["*"] },
    });
    await ok("git init -q; git config user.name a; git config user.email a@example.com; git add .");
    expect((await sh("git commit")).output).toContain("empty commit message");
    expect(await ok("git commit -qm first; git -p log --format=%s; cat; $EDITOR x")).toBe(
      "first\n",
    );
    expect((await sh("read -r answer </dev/tty")).exitCode).toBe(1);
  });

  test("long output is cut to head and tail", async () => {
    const { ok } = await open();
    const output = await ok("seq 3000000");
    expect(output.length).toBeLessThan(MAX_RESULT_CHARS - 2000);
    expect(output).toMatch(
      /^1\n2\n.*\[… 22861896 bytes left out …\].*\n3000000\n\[More of the output is in /s,
    );
  });

  test("a secret that is printed in two pieces is masked", async () => {
    const { ok } = await open({ secrets: ["fake-token-123"] });
    expect(await ok("printf fake-to; sleep 0.05; printf ken-123")).toBe("***");
  });

  test("a command gets the base set, the policy's variables and its own grants", async () => {
    const never = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GITHUB_ENV", "GITHUB_OUTPUT"];
    const names = [...never, "UV_A", "NPM_TOKEN", "OTHER", "GITHUB_SHA"];
    const { ok, shell } = await open({
      env: Object.fromEntries(names.map((name) => [name, "value"])),
      settings: { env: ["UV_*", "GITHUB_*", "ANTHROPIC_API_KEY"] },
    });
    const given = async (env) => {
      const output = await ok("env", { grants: { env } });
      return names.filter((name) => output.includes(`${name}=`));
    };
    expect(await given(["NPM_TOKEN"])).toEqual(["UV_A", "NPM_TOKEN", "GITHUB_SHA"]);
    expect(await given([])).toEqual(["UV_A", "GITHUB_SHA"]);
    expect(await given(["*"])).toEqual(["UV_A", "NPM_TOKEN", "OTHER", "GITHUB_SHA"]);
    expect(names.filter((name) => shell.envNames.includes(name))).toEqual(["UV_A", "GITHUB_SHA"]);
  });

  test("a workspace that has gone is a fault", async () => {
    const { ok, sh, project } = await open();
    await ok("true");
    rmSync(project.dir, { recursive: true });
    expect((await sh("true")).sandboxFault).toContain(project.dir);
  });
});

sandboxed("a process that leaves its group ends with the call too", async () => {
  const { sh } = await shellIn(folder().dir);
  const { command, pids } = sleeper();
  expect((await sh(`setsid ${command} & sleep 0.1`)).notes).toHaveLength(1);
  expect(pids()).toEqual([]);
});

sandboxed("only commands that read, and have no grant, share a sandbox", async () => {
  const { ok } = await shellIn(folder().dir, { readOnly: true });
  const sameSandbox = async (first, second) => {
    await ok("touch /dev/shm/mark", first);
    return (await ok("ls /dev/shm", second)) === "mark\n";
  };
  expect(await sameSandbox({}, {})).toBe(true);
  for (const other of [{ readOnly: false }, { grants: { env: ["A"] } }]) {
    expect(await sameSandbox({}, other)).toBe(false);
    await ok("true", { readOnly: false });
    expect(await sameSandbox(other, {})).toBe(false);
  }
});

sandboxed(
  "a shared sandbox is made anew when a hidden file is replaced or the mode changes",
  async () => {
    const project = folder({ ".env": "first" });
    let planning = false;
    const options = { readOnly: true, hidden: [".env"], planMode: () => planning };
    const { ok } = await shellIn(project.dir, options);
    await ok("test -w .");
    rmSync(project.path(".env"));
    project.write(".env", "again");
    expect((await ok("cat .env")).trim()).toBe("");
    planning = true;
    await ok("test ! -w .");
  },
);

describe("the spare sandbox", () => {
  const childrenOf = (pid) =>
    readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  const spares = () =>
    childrenOf(process.pid).filter(
      (pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "bwrap\n",
    );
  const NAMESPACE = "readlink /proc/self/ns/pid";

  /** Gives the shell once its spare is mounted, with that sandbox's answer to `NAMESPACE`. */
  async function withSpare(dir, options) {
    const made = await shellIn(dir, options);
    await made.ok("true");
    await made.ok("true");
    const inits = () => spares().flatMap(childrenOf);
    const names = () => inits().map((pid) => readFileSync(`/proc/${pid}/comm`, "utf8"));
    await expect.poll(names).toEqual(["sh\n"]);
    return { ...made, namespace: `${readlinkSync(`/proc/${inits()[0]}/ns/pid`)}\n` };
  }

  sandboxed("runs the next command, whatever characters it has", async () => {
    const { ok, shell, namespace } = await withSpare(folder().dir);
    const codes = Array.from({ length: 0x2000 }, (_, at) => at + 1).filter((it) => it > 0x9f);
    const text = `a 'b' \\ "$c" \`d\` \\\n\t${String.fromCodePoint(...codes)}😀\n`;
    expect(await ok(`${NAMESPACE}; cat >out <<'END'\n${text}END\ncat out | sha1sum`)).toBe(
      `${namespace}${createHash("sha1").update(text).digest("hex")}  -\n`,
    );
    await shell.close();
    expect(spares()).toEqual([]);
  });

  sandboxed("gives way when the mounts or the variables have changed", async () => {
    let planning = false;
    const { ok, shell } = await withSpare(folder().dir, { planMode: () => planning });
    planning = true;
    await ok("test ! -w .");
    shell.setVariables({ LATE: "yes" });
    expect(await ok("echo $LATE")).toBe("yes\n");
  });

  sandboxed("gives way when a hidden file has been replaced, which undoes its mount", async () => {
    const project = folder({ ".env": "A=first" });
    const { ok } = await withSpare(project.dir, { hidden: [".env"] });
    writeFileSync(project.path("next"), "A=second");
    renameSync(project.path("next"), project.path(".env"));
    expect(await ok("cat .env")).toBe("\n");
  });

  sandboxed("is stopped at its command's time limit", async () => {
    const { sh } = await withSpare(folder().dir);
    expect(await sh("sleep 60", { timeoutMs: 50 })).toMatchObject({ timedOut: true });
  });

  sandboxed("is not needed", async () => {
    const { ok } = await withSpare(folder().dir);
    process.kill(Number(spares()[0]), "SIGKILL");
    await expect.poll(spares).toEqual([]);
    expect(await ok("echo still")).toBe("still\n");
  });

  sandboxed("takes no option from a variable", async () => {
    const { sh, shell } = await shellIn(folder().dir);
    shell.setVariables({ A: "a\0--share-net" });
    expect(await sh("true")).toMatchObject({
      exitCode: null,
      sandboxFault: "a variable holds a NUL",
    });
  });
});

test("with no sandbox, a process that left its group cannot write into a later result", async () => {
  const { ok } = await shellIn(folder().dir, { settings: { sandbox: "off" } });
  await ok("set -m; (sleep 0.2; echo late) &");
  expect(await ok("sleep 0.4; echo next")).toBe("next\n");
});

describe("where bubblewrap does not work", () => {
  const broken = () => ({ PATH: brokenBubblewrap() });

  test("required is a configuration error that names the fix", async () => {
    await expect(shellIn(folder().dir, { env: { PATH: folder().dir } })).rejects.toMatchObject({
      reason: "sandbox",
      message: expect.stringMatching(/not installed.* bubblewrap.*`sandbox: confined`/),
    });
  });

  test("off neither probes nor warns", async () => {
    const settings = { sandbox: "off" };
    expect((await shellIn(folder().dir, { env: broken(), settings })).warnings).toEqual([]);
  });
});

sandboxed("a bwrap or bash in the checkout is never taken for the real one", async () => {
  const project = folder({ "bin/bwrap": "#!/bin/sh\nexit 1", "bin/bash": "#!/bin/sh\nexit 1" });
  for (const name of ["bin/bwrap", "bin/bash"]) chmodSync(project.path(name), 0o755);
  const env = { PATH: `${project.path("bin")}:bin:${process.env.PATH}` };
  expect(await (await shellIn(project.dir, { env })).ok("echo hi")).toBe("hi\n");
});
