import { expect, test } from "vitest";
import { childEnvironment } from "../../src/process/environment.js";
import { runProcess } from "../../src/process/supervised.js";
import { sleeper } from "../sandbox/support.js";
import { folder } from "../support/project.js";

const sh = (script, options = {}) =>
  runProcess("bash", ["-c", script], {
    cwd: folder().dir,
    env: childEnvironment(process.env, []),
    ...options,
  });

test("gives the input, and keeps the streams and the exit code apart", async () => {
  expect(await sh("cat; echo oops >&2; exit 2", { input: "你好" })).toEqual({
    stdout: "你好",
    stderr: "oops\n",
    exitCode: 2,
    timedOut: false,
  });
});

test("a program may leave a large input unread", async () => {
  expect(await sh("echo ok", { input: "x".repeat(5_000_000) })).toMatchObject({
    stdout: "ok\n",
    exitCode: 0,
  });
});

test("a missing program or folder is a start error", async () => {
  const missing = await runProcess("no-such-program", [], { cwd: folder().dir, env: {} });
  expect(missing).toMatchObject({ exitCode: null, startError: expect.stringContaining("ENOENT") });
  expect((await sh("true", { cwd: "/no/such/folder" })).startError).toContain("/no/such/folder");
});

test("death by a signal is a failure, not a stop", async () => {
  expect((await sh("kill -KILL $$")).exitCode).toBe(137);
});

test("a timeout ends a group that ignores TERM, and keeps the output so far", async () => {
  const { command, pids } = sleeper();
  const result = await sh(`trap '' TERM; echo begun; ${command} & ${command}`, { timeoutMs: 1000 });
  expect(result).toMatchObject({ stdout: "begun\n", exitCode: null, timedOut: true });
  await expect.poll(pids).toEqual([]);
});

test("a background job ends with its parent", async () => {
  const { command, pids } = sleeper();
  expect(await sh(`${command} & echo ok`)).toMatchObject({ stdout: "ok\n", exitCode: 0 });
  await expect.poll(pids).toEqual([]);
});

test("a process that left the group and holds the pipes is not waited for", async () => {
  const { command, pids } = sleeper();
  const result = await sh(`set -m; ${command} & echo ok`);
  await expect.poll(pids).toHaveLength(1);
  process.kill(Number(pids()[0]));
  expect(result).toMatchObject({ stdout: "ok\n", exitCode: 0 });
});

test("output is bounded", async () => {
  const { stdout } = await sh("head -c 50000000 /dev/zero; echo end");
  expect(stdout.length).toBeLessThan(4_000_100);
  expect(stdout).toContain("46000004 bytes left out");
  expect(stdout.endsWith("end\n")).toBe(true);
});
