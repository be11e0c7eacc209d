import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { API_KEY, BIN, environment, parseLines, startRun } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const policy = (more = "sandbox: off") => `version: 1
extends: [inspect]
allow:
  - write: src/**
  - run: sh job.sh
${more}
`;
const ARGS = ["--task", "Work", "--policy", "ci.yaml"];
const job = () => call("Bash", { command: "sh job.sh" });

async function run(project, args = [], steps = [job()]) {
  const out = folder();
  const api = await fakeApi([...steps, say("Done.")]);
  const all = [...ARGS, "--patch", out.path("run.patch"), ...args];
  const done = await runInProcess(all, { cwd: project.dir, api });
  const patched = () => out.read("run.patch").match(/(?<=^diff --git a\/)\S+/gm) ?? [];
  return { ...done, patched, patchFile: out.path("run.patch") };
}

for (const [sandbox, check] of [
  ["off", test],
  ["required", testWithSandbox()],
]) {
  check(
    `a script's changes are listed and its violation fails the run, sandbox ${sandbox}`,
    async () => {
      const project = repository({
        "ci.yaml": policy(`sandbox: "${sandbox}"`),
        "job.sh": "echo 2 | tee src/a package.json; mkdir coverage; echo > coverage/x",
        ".gitignore": "coverage/\n",
        "package.json": "{}",
        "src/a": "1\n",
        "src/dirty": "1\n",
      });
      project.write("src/dirty", "before the run\n");
      const { result, patched } = await run(project, ["--max-repairs", "0"]);
      expect(result).toMatchObject({
        exit_code: 3,
        reason: "out_of_policy_changes",
        changed_files: ["package.json", "src/a"],
        violations: ["package.json"],
      });
      expect(patched()).toEqual(["src/a"]);
    },
  );
}

test("the patch of a run in a sub-folder applies at the root", async () => {
  const project = repository({
    "ci.yaml": policy(),
    "app/job.sh": "echo 2 > src/a",
    "app/src/a": "1\n",
  });
  const { result, patchFile } = await run(project, ["--cwd", "app"]);
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/a"] });
  project.git("checkout", ".");
  project.git("apply", patchFile);
  expect(project.read("app/src/a")).toBe("2\n");
});

test("a monitor and a diff driver that a command sets are not run", async () => {
  const marks = folder();
  const mark = `'touch ${marks.path("ran")}'`;
  const project = repository({
    "ci.yaml": policy(),
    "job.sh": `git config core.fsmonitor ${mark}; git config diff.external ${mark}; echo 2 > src/a`,
    "src/a": "1\n",
  });
  expect((await run(project)).patched()).toEqual(["src/a"]);
  expect(project.read(".git/config")).toContain("fsmonitor");
  expect(existsSync(marks.path("ran"))).toBe(false);
});

test("what a gate writes is no change", async () => {
  const project = repository({ "ci.yaml": policy(), "job.sh": "echo 2 > src/a", "src/a": "1\n" });
  const { result } = await run(project, ["--verify", "echo ok > junit.xml"]);
  expect(project.read("junit.xml")).toBe("ok\n");
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/a"] });
});

testWith("test", "-d", "/proc/self/fd").each([
  "> events.ndjson 2> log.txt",
  "| tee events.ndjson | cat > copy.txt",
])("our own files in the workspace are no changes: %s", async (redirect) => {
  const project = repository({ "ci.yaml": policy() });
  const api = await fakeApi([call("Write", { file_path: "src/a", content: "1" }), say("Done.")]);
  const own = "--session s.jsonl --debug-log d.jsonl --patch run.patch";
  const command = `"$0" "$1" run ${ARGS.join(" ")} ${own} ${redirect}`;
  const env = environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url });
  await promisify(execFile)("sh", ["-c", command, process.execPath, BIN], {
    cwd: project.dir,
    env,
  });
  expect(parseLines(project.read("events.ndjson")).at(-1)).toMatchObject({
    exit_code: 0,
    changed_files: ["src/a"],
  });
});

test("a command's `git add -A` leaves our own files out", async () => {
  const project = repository({ "ci.yaml": "version: 1\nextends: [git-commit]\n" });
  const api = await fakeApi([call("Bash", { command: "git add -A" }), say("Done.")]);
  const run = await runInProcess([...ARGS, "--session", "s.jsonl"], { cwd: project.dir, api });
  expect(run.of("tool_result")[0].is_error).toBe(false);
  expect(project.git("status", "--short")).toBe("?? s.jsonl\n");
});

test("a link that a command puts in the patch's place is not followed", async () => {
  const outside = folder({ file: "mine" });
  const script = `echo 2 > src/a; ln -sf ${outside.path("file")} run.patch`;
  const project = repository({ "ci.yaml": policy(), "job.sh": script, "src/a": "1\n" });
  const api = await fakeApi([job(), say("Done.")]);
  await runInProcess([...ARGS, "--patch", "run.patch"], { cwd: project.dir, api });
  expect(outside.read("file")).toBe("mine");
  expect(project.read("run.patch")).toContain("-1\n+2\n");
});

test("the patch is written after a signal", async () => {
  const project = repository({
    "ci.yaml": policy(),
    "job.sh": "echo 2 > src/a; sleep 600",
    "src/a": "1\n",
  });
  const api = await fakeApi([job()]);
  const running = startRun([...ARGS, "--patch", "run.patch"], { cwd: project.dir, api });
  await expect.poll(() => project.read("src/a"), { timeout: 30_000 }).toBe("2\n");
  running.child.kill("SIGTERM");
  expect((await running.finished()).result).toMatchObject({
    exit_code: 143,
    changed_files: ["src/a"],
  });
  expect(project.read("run.patch")).toContain("-1\n+2\n");
});

test("a run whose changes or patch cannot be had is never green", async () => {
  const broken = repository({ "ci.yaml": policy(), "job.sh": "touch ran" });
  broken.write(".git/index", "not an index");
  const { result } = await run(broken);
  expect(result).toMatchObject({
    exit_code: 2,
    error: { message: expect.stringContaining("cannot be tracked") },
  });
  expect(existsSync(broken.path("ran"))).toBe(false);

  const project = repository({
    "ci.yaml": policy(),
    "job.sh": "echo 2 > src/a; rm -rf .git",
    "src/a": "1\n",
  });
  expect((await run(project)).result).toMatchObject({
    exit_code: 2,
    changed_files: [".git/config", "src/a"],
    error: { message: expect.stringContaining("was not written") },
  });
});

test("outside git the tools' writes are listed with a warning, and --patch is refused", async () => {
  const project = folder({ "ci.yaml": policy() });
  const api = await fakeApi([call("Write", { file_path: "src/a", content: "1" }), say("Done.")]);
  const { result, of } = await runInProcess(ARGS, { cwd: project.dir, api });
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/a"] });
  expect(of("warning").map(({ code }) => code)).toContain("no_git");
  expect((await run(project)).result).toMatchObject({ exit_code: 2, turns: 0 });
});
