/** What every kind of sandbox keeps. */
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, onTestFinished } from "vitest";
import { folder, repository } from "../support/project.js";
import { BUBBLEWRAP, LANDLOCK, NO_SANDBOX, server, shellIn, sleeper } from "./support.js";

const node = (script) => `node -e '${script}'`;

describe.each([BUBBLEWRAP, LANDLOCK])("under %s a command", (kind, sandbox, test) => {
  const open = (dir, options = {}) => shellIn(dir, { ...options, settings: { sandbox } });

  test("writes the workspace and its own folders, and nothing else", async () => {
    const [project, home] = [repository({ "api/a": "a", top: "top" }), folder({ kept: "kept" })];
    const { shell, ok, sh } = await open(project.path("api"), { env: { HOME: home.dir } });
    expect(shell.kind).toBe(kind);
    await ok('mkdir d; mv a d/; ln d/a b; echo 1 > ~/a; mv ~/a "$(mktemp)"; cat ../top');
    for (const file of [home.path("kept"), project.path("top"), project.path(".git/HEAD")]) {
      await sh(`echo x >> ${file}; : > ${file}; ln ${file} hard && echo x > hard; rm ${file}`);
    }
    await sh(`touch ${home.path("new")} ${shell.folder}/new`);
    expect([readdirSync(home.dir), home.read("kept"), project.read("top")]).toEqual([
      ["kept"],
      "kept",
      "top",
    ]);
    expect(project.git("branch", "--show-current")).toBe("main\n");
    expect(existsSync(`${shell.folder}/new`)).toBe(false);
  });

  test("reads neither the runner's home, nor what is denied outside, nor our environment", async () => {
    const home = folder({ ".netrc": "private", "data/a": "shown", "data/key": "private" });
    const { sh } = await open(folder().dir, {
      env: { HOME: home.dir },
      outside: [{ path: home.path("data"), access: "read" }],
      hidden: [home.path("data/key")],
    });
    const files = [".netrc", "data/key", "data/a"].map(home.path).join(" ");
    expect((await sh(`cat ${files} 2>/dev/null`)).output.trim()).toBe("shown");
    const theirs = `/proc/${process.pid}`;
    expect(
      (await sh(`cat ${theirs}/environ || cat ${theirs}/root${home.path(".netrc")}`)).exitCode,
    ).toBe(1);
  });

  test("can neither signal us nor set our limits", async () => {
    const { sh } = await open(folder().dir);
    expect((await sh(`kill -0 ${process.pid}`)).exitCode).toBe(1);
    expect((await sh(`prlimit --pid ${process.pid} --core=0:`)).exitCode).toBe(1);
  });

  test("reaches no socket of the runner without a grant, and only that one with it", async () => {
    const [service, other, path] = [await server("a"), await server("b"), folder().path("socket")];
    const heard = [];
    const [udp, unix] = [
      createSocket("udp4", () => heard.push("udp")),
      createServer(() => heard.push("unix")),
    ];
    await Promise.all([
      once(udp.bind(0, "127.0.0.1"), "listening"),
      once(unix.listen(path), "listening"),
    ]);
    onTestFinished(() => void [udp.close(), unix.close()]);
    const { sh } = await open(folder().dir);
    const tries = `curl -s ${service.url} ${other.url}; curl -s --tcp-fastopen ${other.url}
      curl -s -m 2 --unix-socket ${path} localhost; echo x 2>/dev/null >/dev/udp/127.0.0.1/${udp.address().port}`;
    expect((await sh(tries)).output).toBe("");
    expect((await sh(tries, { grants: { network: [`localhost:${service.port}`] } })).output).toBe(
      "a",
    );
    expect([heard, other.seen]).toEqual([[], []]);
    expect((await sh(`curl -s ${other.url}`, { grants: { network: ["all"] } })).output).toBe("b");
  });

  test("reaches a granted host by the proxy, which names one that it refuses", async () => {
    const upstream = await server("by proxy");
    const { sh } = await open(folder().dir, { env: { HTTP_PROXY: upstream.url } });
    const grants = { network: ["a.test"] };
    const result = await sh("curl -fs http://a.test/ http://b.test/", { grants });
    expect([result.output, upstream.seen]).toEqual(["by proxy", ["http://a.test/"]]);
    expect(result.notes.join()).toContain("refused b.test");
    expect((await sh("true", { grants })).notes).toEqual([]);
  });

  test("leaves no process, even one that left its group, or killed its parent", async () => {
    const { sh, ok } = await open(folder().dir);
    const { command, pids } = sleeper();
    const daemon = `(setsid ${command} &); sleep 0.1`;
    expect((await sh(daemon)).notes.join()).toContain("background process was ended");
    expect(pids()).toEqual([]);
    await sh(`${daemon}; kill -KILL $PPID`);
    expect(pids()).toEqual([]);
    expect(await ok("echo next")).toBe("next\n");
  });

  test("cannot write the workspace in plan mode", async () => {
    let planning = true;
    const { sh } = await open(folder().dir, { planMode: () => planning });
    expect((await sh("touch a")).exitCode).toBe(1);
    planning = false;
    expect((await sh("touch a")).exitCode).toBe(0);
  });

  test("shares its temporary files with the file tools, but no link leads those out", async () => {
    const outside = folder({ key: "private" });
    const { shell, ok } = await open(folder().dir);
    const tmp = (
      await ok(`echo a > $TMPDIR/a; ln -s ${outside.dir} $TMPDIR/out; echo $TMPDIR`)
    ).trim();
    expect(shell.locate(`${tmp}/a`).area).toBe("tmp");
    expect(existsSync(shell.locate(`${tmp}/a`).path)).toBe(true);
    expect(shell.locate(`${tmp}/out/key`)).toBeUndefined();
    expect(shell.locate(`${(await ok("pwd")).trim()}/a`)).toBeUndefined();
  });

  test("runs Node with its threads, pipes and children", async () => {
    const { ok } = await open(folder().dir);
    const child = node('console.log(child_process.execSync("echo a") + os.availableParallelism())');
    expect(await ok(`${child}; yes | head -1; cat <(echo b)`)).toMatch(/^a\n\d+\ny\nb\n$/);
  });
});

describe.each([
  [...BUBBLEWRAP, false],
  [...BUBBLEWRAP, true],
  [...LANDLOCK, false],
  [...NO_SANDBOX, false],
])("under %s (case %#)", (_, sandbox, test, readOnly) => {
  test("nothing outlives its stop, at any delay", async () => {
    const { sh, ok } = await shellIn(folder().dir, { settings: { sandbox }, readOnly });
    const { command, pids } = sleeper();
    await ok("true");
    // The delays grow until one is past the start of the command, however slow the machine is.
    let begun = 0;
    for (let delay = 0; begun < 3; delay = delay * 1.15 + 1) {
      const stop =
        Math.round(delay) % 2
          ? { timeoutMs: delay }
          : { signal: AbortSignal.timeout(Math.round(delay)) };
      const result = await sh(`${command} & echo begun; wait`, stop);
      expect([result.exitCode, result.sandboxFault], `${delay} ms`).toEqual([null, undefined]);
      expect(pids(), `${delay} ms`).toEqual([]);
      if (result.output) begun++;
    }
  });
});
