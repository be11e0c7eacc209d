/** A run's ending and its list of changes are true, whatever becomes of its patch. */
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { API_KEY, BIN, checkedRun, environment, runAgent, startRun } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const POLICY = 'version: 1\nsandbox: "off"\nallow:\n  - run: "*"\n  - write: "**"\n';

/** By default the patch is larger than a pipe holds. */
async function setUp(patch, command = "seq 100000 > numbers") {
  const api = await fakeApi([call("Bash", { command }), say("Done")]);
  const args = ["--task", "Work", "--policy", "ci.yaml", "--patch", patch];
  return { args, options: { api, cwd: repository({ "ci.yaml": POLICY }).dir } };
}

function pipe() {
  const path = folder().path("pipe");
  execFileSync("mkfifo", [path]);
  return path;
}

test("a patch goes whole through a pipe", async () => {
  const patch = pipe();
  const { args, options } = await setUp(patch);
  const [{ result }, bytes] = await Promise.all([
    runAgent(args, options),
    fs.promises.readFile(patch),
  ]);
  expect(bytes.toString()).toMatch(/\n\+100000\n$/);
  expect([result.exit_code, result.patch_sha256]).toEqual([
    0,
    createHash("sha256").update(bytes).digest("hex"),
  ]);
});

test("a signal while the patch is written is the ending, and the changes are still listed", async () => {
  const patch = pipe();
  const reader = fs.openSync(patch, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  onTestFinished(() => fs.closeSync(reader));
  const { args, options } = await setUp(patch);
  const running = startRun(args, options);
  await expect.poll(() => fs.readSync(reader, Buffer.alloc(1)), { timeout: 30_000 }).toBe(1);
  running.child.kill("SIGTERM");
  expect((await running.finished()).result).toMatchObject({
    exit_code: 143,
    changed_files: ["numbers"],
    patch_sha256: null,
  });
});

test("the timeout ends a run whose patch nobody takes", async () => {
  const { args, options } = await setUp(pipe());
  const { result } = await runAgent([...args, "--timeout", "1s"], options);
  expect(result).toMatchObject({ reason: "timeout", patch_sha256: null });
});

testWithSandbox()(
  "a disk that fills under the patch fails the run, and leaves no half patch",
  async () => {
    const [small, seen] = [folder(), folder().path("listing")];
    const { args, options } = await setUp(small.path("run.patch"));
    const mounts = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", small.dir];
    const script = `"$@"; code=$?; ls -A ${small.dir} > ${seen}; exit $code`;
    const command = [...mounts, "sh", "-c", script, "sh", process.execPath, BIN, "run", ...args];
    const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: options.api.url });
    const { result } = checkedRun(
      await new Promise((resolve) =>
        execFile("bwrap", command, { cwd: options.cwd, env }, (error, stdout, stderr) =>
          resolve({ code: error?.code ?? 0, stdout, stderr }),
        ),
      ),
    );
    expect(result).toMatchObject({ exit_code: 2, changed_files: ["numbers"], patch_sha256: null });
    expect([result.error.message, fs.readFileSync(seen, "utf8")]).toEqual([
      expect.stringContaining("ENOSPC"),
      "",
    ]);
  },
);

test("a thousand binary files take a few git processes", async () => {
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const [tools, out] = [folder(), folder()];
  tools.write("git", `#!/bin/sh\necho >> ${out.path("calls")}\nexec ${git} "$@"\n`);
  fs.chmodSync(tools.path("git"), 0o755);
  const command = "for n in $(seq 1000); do printf '\\0%d' $n > $n; done";
  const { args, options } = await setUp(out.path("run.patch"), command);
  const env = { PATH: `${tools.dir}:${process.env.PATH}` };
  const { code } = await runAgent(args, { ...options, env });
  expect([code, out.read("run.patch").match(/^GIT binary patch$/gm).length]).toEqual([0, 1000]);
  expect(out.read("calls").length).toBeLessThan(50);
});
