import { execFile } from "node:child_process";
import { expect, test } from "vitest";
import { BIN, environment, ROOT } from "../../support/agent.js";
import { folder } from "../../support/project.js";

/** A limit on the file's size makes the same short write as a full disk. `ulimit` counts KiB. */
function intoFile(kib, ...args) {
  const script = `trap '' XFSZ; ulimit -f ${kib}; exec "$@" > out`;
  const project = folder({ "ci.yaml": 'version: 1\nsandbox: "off"\n' });
  return new Promise((resolve) => {
    const command = ["-c", script, "bash", process.execPath, BIN, ...args];
    execFile("bash", command, { cwd: project.dir, env: environment() }, (error, _, stderr) =>
      resolve({ code: error?.code ?? 0, stderr, written: project.read("out") }),
    );
  });
}

test("a result that was cut by a full disk is not exit 0", async () => {
  const run = (kib, padding) =>
    intoFile(
      kib,
      "run",
      "--quiet",
      "--policy",
      "ci.yaml",
      "--task",
      `/style${" ".repeat(padding)}`,
    );
  const whole = await run("unlimited", 0);
  expect(whole.code).toBe(0);
  // The task is in `run_start`, so its length moves the limit into the middle of the last line.
  const cut = await run(4, 4096 - whole.written.length + 100);
  expect(cut.written.split("\n").at(-1)).toMatch(/^\{"type":"result"/);
  expect([cut.code, cut.stderr]).toEqual([
    2,
    expect.stringMatching(/Stdout could not be written: EFBIG/),
  ]);
});

test("nor is a report", async () => {
  const log = `${ROOT}/test/output/fixtures/events-v1.ndjson`;
  const { code, stderr } = await intoFile(0, "report", "--format", "json", log);
  expect([code > 0, stderr]).toEqual([
    true,
    expect.stringContaining("Stdout could not be written"),
  ]);
});
