import { execFile } from "node:child_process";
import { expect, test } from "vitest";
import { BIN, environment, ROOT } from "../../support/agent.js";
import { folder } from "../../support/project.js";

const LIMIT = 4 * 1024 * 1024;

/** A limit on the file's size makes the same short write as a full disk. `room` is in bytes. */
function intoFile(room, ...args) {
  const script = `trap '' XFSZ; ulimit -f ${LIMIT / 1024}; exec "$@" >> out`;
  const project = folder({
    out: " ".repeat(LIMIT - room),
    "ci.yaml": 'version: 1\nsandbox: "off"\n',
  });
  return new Promise((resolve) => {
    const command = ["-c", script, "bash", process.execPath, BIN, ...args];
    execFile("bash", command, { cwd: project.dir, env: environment() }, (error, _, stderr) =>
      resolve({ code: error?.code ?? 0, stderr, written: project.read("out").trimStart() }),
    );
  });
}

test("a result that was cut by a full disk is not exit 0", async () => {
  const run = (room) => intoFile(room, "run", "--quiet", "--policy", "ci.yaml", "--task", "/style");
  const whole = await run(LIMIT);
  expect(whole.code).toBe(0);
  const cut = await run(whole.written.length - 100);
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
