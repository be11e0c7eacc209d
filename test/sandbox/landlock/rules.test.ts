/** Older kernels are played by asking this one for no more than they offer. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { probeLandlock, whatStaysPossible } from "../../../src/sandbox/landlock/probe.js";
import { rulesFor } from "../../../src/sandbox/landlock/rules.js";
import { folder } from "../../support/project.js";
import { LANDLOCK, server, shellIn } from "../support.js";

const test = LANDLOCK[2];

test.each([1, 3, 4, 6])("version %i keeps all but what the warning names", async (abi) => {
  const [project, outside, service] = [folder(), folder({ a: "a" }), await server("granted")];
  const [other, unix] = [await server("other"), createServer((socket) => socket.end())];
  await once(unix.listen(outside.path("socket")), "listening");
  onTestFinished(() => void unix.close());
  const { helper, koffi } = await probeLandlock();
  async function run(ports, script) {
    const readable = ["/usr", "/etc", "/lib", "/bin"];
    const rules = rulesFor(abi, {
      readable,
      writable: [project.dir, "/dev/null"],
      secret: [],
      ports,
    });
    const RULES = JSON.stringify({
      ...rules,
      argv: ["/bin/bash", "--norc", "-c", script],
      env: {},
      cwd: project.dir,
    });
    return text(spawn(process.execPath, [helper, "confine", koffi], { env: { RULES } }).stdout);
  }
  const tries = `touch a && echo inside; cat ${outside.path("a")}; touch ${outside.path("b")} && echo outside
    curl -s ${service.url} ${other.url}; echo
    curl -s --unix-socket ${outside.path("socket")} localhost; [ $? = 7 ] || echo socket
    kill -0 ${process.pid} && echo signal`;
  const warned = whatStaysPossible(abi, {
    workspace: project.dir,
    paths: { outside: [] },
    settings: {},
  }).join();
  const signal = warned.includes("signal") ? "signal\n" : "";
  expect(await run([], tries)).toBe(`inside\n\n${signal}`);
  expect(await run([service.port], tries)).toBe(
    `inside\ngranted${abi < 4 ? "other" : ""}\n${signal}`,
  );
});

test("the warnings say what is lost, and failures what to do", async () => {
  const project = folder({ ".env": "fake-token-123" });
  const options = {
    settings: { sandbox: "confined" },
    hidden: [".env"],
    secrets: ["fake-token-123"],
  };
  const { sh, ok, warnings } = await shellIn(project.dir, options);
  expect(await ok("cat .env")).toBe("***");
  expect((await sh(`echo > ${folder().path("a")}`)).notes.join()).toContain("Use $TMPDIR");
  const listen = await sh(`node -e 'net.createServer().listen(0, "127.0.0.1")'`);
  expect(listen.notes.join()).toContain("network: [localhost:PORT]");
  expect(warnings).toEqual([
    { code: "sandbox_limits", message: expect.stringMatching(/uid map.*also denied ones, \.git/) },
  ]);
  await ok("true", { grants: { network: ["a.test"] } });
  expect(warnings[1].message).toContain("cannot tell hosts apart");
});

test("Python's locks need a rule, which the failure names", async () => {
  const lock = "python3 -c 'import multiprocessing; multiprocessing.Lock()'";
  const under = (policy) => shellIn(folder().dir, { settings: { sandbox: "confined" }, policy });
  const { notes } = await (await under("extends: [inspect]")).sh(lock);
  await (await under(/`(scratch: .*)`/.exec(notes.join())[1])).ok(lock);
});

test("a rule that would open our own folder is refused", async () => {
  const temp = folder();
  const options = { settings: { sandbox: "confined" }, env: { TMPDIR: temp.dir } };
  const opening = shellIn(folder().dir, {
    ...options,
    outside: [{ path: temp.dir, access: "write" }],
  });
  await expect(opening).rejects.toThrow("set TMPDIR to a folder outside");
});

test("below version 9 a command can listen on a Unix socket, as tsx does, and hints are true", async () => {
  const options = { settings: { sandbox: "confined" }, env: { CHECKREIN_LANDLOCK_ABI: "7" } };
  const { sh, ok, warnings } = await shellIn(folder().dir, options);
  const listen = (then) =>
    `rm -f s; node -e 'net.createServer().listen(process.cwd() + "/s", ${then})'`;
  await ok(listen("process.exit"));
  for (const [then, network] of [
    ['() => net.connect(process.cwd() + "/s", process.exit)', []],
    ["process.exit", ["localhost:5432"]],
    ["process.exit", ["all"]],
  ]) {
    const { notes } = await sh(listen(then), { grants: { network } });
    expect(notes).toEqual([expect.stringMatching(/Unix socket.*No rule changes that/)]);
  }
  expect(warnings[0].message).toContain("Unix socket");
});
