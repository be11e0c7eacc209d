import { expect } from "vitest";
import { running, under } from "../../sandbox/support.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { runner, testWithToolchain } from "./job.js";

const test = testWithSandbox();
const NEEDS_SETTINGS = {
  ".env.test": "SUM=3\n",
  Makefile: "test:\n\t. ./.env.test && test $$(cat src/sum) = $$SUM\n",
  "src/sum": "2\n",
};

test("a test that drives readline passes as in the job's own shell", async () => {
  // Under TERM=dumb, readline takes the backspace for text.
  const script = `const input = new (require("node:stream").PassThrough)();
    require("node:readline").createInterface({ input, terminal: true })
      .on("line", (line) => process.exit(line === "b" ? 0 : 1));
    input.write("a\\x7fb\\r");`;
  const cwd = repository({ "check.js": script }).dir;
  const args = under("extends: [node]", "--verify", "node check.js", "--max-repairs", "0");
  expect((await runInProcess(args, { cwd, api: await running() })).code).toBe(0);
  const dumb = await runInProcess(args, { cwd, api: await running(), env: { TERM: "dumb" } });
  expect(dumb.code).toBe(1);
});

test("a gate that fails for want of a hidden file or a variable names them, and doctor", async () => {
  const cwd = repository({ ...NEEDS_SETTINGS, "src/sum": "3\n" }).dir;
  const args = under("extends: [sandboxed]", "--verify", "make test", "--max-repairs", "0");
  const env = { DATABASE_URL: "postgres:///app" };
  const { result } = await runInProcess(args, { cwd, api: await running(), env });
  expect(JSON.stringify(result)).toMatch(/\.env\.test.*DATABASE_URL.*doctor --compare 'make test'/);
});

test("under what init writes, the tests can read a committed .env.test", async () => {
  const job = await runner(NEEDS_SETTINGS);
  const run = await job.run(await job.setUp(), "echo 3 > src/sum");
  expect(run.result.proof).toMatchObject({ before: "failed", after: "passed" });
});

testWithToolchain("git lfs version")(
  "Git LFS works, and the proof sees its files whole",
  async () => {
    const job = await runner({ Makefile: "test:\n\tcmp data/a.bin src/sum\n", "src/sum": "2\n" });
    await job.sh("git lfs install && git lfs track '*.bin' && mkdir data && echo 3 > data/a.bin");
    const inputs = await job.setUp();
    const command = "touch data/a.bin && echo 3 > src/sum && git status --short && git diff --stat";
    const run = await job.run(inputs, command);
    expect(run.of("tool_result")).toMatchObject([{ is_error: false }]);
    expect(run.result).toMatchObject({ exit_code: 0, changed_files: ["src/sum"] });
  },
);
