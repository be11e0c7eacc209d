import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { contents, running, sleeper, under } from "../../sandbox/support.js";
import { BIN, runAgent, startRun } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const sandboxed = testWithSandbox();
const anything = (sandbox, ...args) =>
  under(`allow: [{ run: "*" }, { write: "**" }]\nsandbox: "${sandbox}"`, ...args);

/** A run that is in the middle of a command with two processes, both deaf to TERM. */
async function busyRun(sandbox, options = {}) {
  const [{ command, pids }, temp] = [sleeper(), folder()];
  const api = await running(`trap '' TERM; ${command} & ${command}`);
  const env = { TMPDIR: temp.dir };
  const run = startRun(anything(sandbox, "--control"), {
    cwd: repository().dir,
    api,
    env,
    ...options,
  });
  await expect.poll(pids, { timeout: 30_000 }).toHaveLength(2);
  return { run, pids, temp };
}

describe.each([
  ["required", sandboxed],
  ["off", test],
])("with sandbox: %s", (sandbox, test) => {
  test("background jobs, timeouts and prompts hold nothing up", async () => {
    const { command, pids } = sleeper();
    const api = await fakeApi([
      call("Bash", { command: `${command} & echo ok` }),
      call("Bash", { command: `echo begun; ${command} & ${command}`, timeout: 1000 }),
      call("Bash", { command: `git -p log --format=%s; cat; node -e 'fs.openSync("/dev/tty")'` }),
      say("Done."),
    ]);
    const run = await runAgent(anything(sandbox), { cwd: repository().dir, api });
    expect(contents(run)).toEqual([
      expect.stringMatching(/^ok\nA background process was ended/),
      expect.stringMatching(/^begun\n.*Timed out after 1s/s),
      expect.stringMatching(/^Start\n.*ENXIO/s),
    ]);
    expect([run.code, pids()]).toEqual([0, []]);
  });

  test("--tool-timeout gives the output so far, and the run goes on", async () => {
    const { command, pids } = sleeper();
    const api = await running(`trap '' TERM; echo begun; ${command}`);
    const run = await runAgent(anything(sandbox, "--tool-timeout", "2s"), {
      cwd: repository().dir,
      api,
    });
    expect(run.of("tool_result")).toMatchObject([
      { is_error: true, content: expect.stringContaining("begun") },
    ]);
    expect([run.code, pids()]).toEqual([0, []]);
  });

  test.each([
    ["SIGTERM", (run) => run.child.kill("SIGTERM"), 143],
    ["SIGINT", (run) => run.child.kill("SIGINT"), 130],
    ["an abort message", (run) => run.send({ type: "abort" }), 130],
  ])("%s leaves a result, and no child or private folder", async (_, stop, code) => {
    const { run, pids, temp } = await busyRun(sandbox);
    stop(run);
    expect((await run.finished()).code).toBe(code);
    await expect.poll(pids).toEqual([]);
    expect(readdirSync(temp.dir)).toEqual([]);
  });

  test("a crash leaves no child", async () => {
    const crashing = `process.on("SIGUSR2", () => { throw new Error("a bug"); });`;
    const bin = folder({ "bin.mjs": `${crashing} await import(${JSON.stringify(BIN)});` }).path(
      "bin.mjs",
    );
    const { run, pids } = await busyRun(sandbox, { bin });
    run.child.kill("SIGUSR2");
    expect((await run.finished()).result.reason).toBe("crash");
    await expect.poll(pids).toEqual([]);
  });
});

sandboxed("in the sandbox, not even SIGKILL leaves a child", async () => {
  const { run, pids } = await busyRun("required");
  run.child.kill("SIGKILL");
  await expect.poll(pids, { timeout: 10_000 }).toEqual([]);
});

sandboxed("a gigabyte of output comes back as head and tail", async () => {
  const api = await running(`echo first; cat ${"mb ".repeat(1000)}; echo last`);
  const cwd = repository({ mb: "x".repeat(1_000_000) }).dir;
  const run = await runAgent(anything("required"), { cwd, api });
  expect(contents(run)[0]).toMatch(
    /^first\nx+\n\[… 99997\d{4} bytes left out …\]\nx+last\n\[More of the output is in .*\]$/,
  );
});
