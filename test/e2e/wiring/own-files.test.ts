import { spawnSync } from "node:child_process";
import { existsSync, linkSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BIN, environment, parseLines, ROOT } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";

const FILES = {
  "task.md": "Work.\n",
  "notes.md": "- A note\n",
  "ci.yaml": "version: 1\nextends: [./base.yaml]\n",
  "base.yaml": 'version: 1\nallow:\n  - write: "**"\n  - run: "*"\n',
  "schema.json": "{}",
  "s.jsonl": readFileSync(join(ROOT, "test/session/fixtures/version-1.jsonl")),
  "old.patch": "An earlier run's work\n",
  "old.log": "An earlier run's log\n",
};
const ARGS = ["--task-file", "task.md", "--policy", "ci.yaml"];

test.each([
  ["--patch task.md", "--task-file"],
  ["--debug-log ./ci.yaml", "the policy"],
  ["--patch base.yaml", "the policy"],
  ["--attach old.patch --patch old.patch", "--attach"],
  ["--output-schema schema.json --debug-log schema.json", "--output-schema"],
  ["--resume s.jsonl --debug-log s.jsonl", "--resume"],
  ["--resume s.jsonl --session new.jsonl --patch s.jsonl", "--resume"],
  ["--replay s.jsonl --debug-log s.jsonl", "--replay"],
  ["--earlier-findings s.jsonl --patch s.jsonl", "--earlier-findings"],
  ["--memory notes.md --patch notes.md", "--memory"],
  ["--memory task.md", "--task-file"],
  ["--session new --debug-log new", "--session"],
  ["--patch same-task.md", "--task-file"],
  ["--patch link", "symbolic link"],
])("%s is refused, and no file changes", async (flags, cause) => {
  const project = repository(FILES);
  const outside = folder({ precious: "Keep me\n" });
  linkSync(project.path("task.md"), project.path("same-task.md"));
  symlinkSync(outside.path("precious"), project.path("link"));
  const before = project.git("status", "--porcelain");
  const options = { api: await fakeApi([]), cwd: project.dir };
  const { result } = await runInProcess([...ARGS, ...flags.split(" ")], options);
  expect(result.exit_code).toBe(2);
  expect(result.error.message).toContain(cause);
  expect(project.git("status", "--porcelain")).toBe(before);
  expect(outside.read("precious")).toBe("Keep me\n");
});

test("no output goes into the file that takes the events, but two may go to /dev/null", () => {
  const project = repository(FILES);
  const resultOf = (flags) => {
    const script = `"$0" "$1" run --task /cost ${flags} > events`;
    spawnSync("sh", ["-c", script, process.execPath, BIN], {
      cwd: project.dir,
      env: environment(),
    });
    return parseLines(project.read("events")).at(-1);
  };
  expect(resultOf("--patch events").error.message).toContain("stdout");
  expect(resultOf("--debug-log /dev/stdout").error.message).toContain("stdout");
  expect(resultOf("--session /dev/null --debug-log /dev/null").status).toBe("success");
});

test.each([
  ["no key", ["--session", "s.jsonl"], { ANTHROPIC_API_KEY: "" }],
  ["a wrong command", ["--session", "s.jsonl", "--follow-up", "/think hard"], {}],
  ["a session that cannot be written", ["--session", "notes.md"], {}],
])("%s leaves the outputs of an earlier run as they were", async (_, flags, env) => {
  const project = repository(FILES);
  const args = [...ARGS, "--patch", "old.patch", "--debug-log", "old.log", ...flags];
  const { code } = await runInProcess(args, { api: await fakeApi([]), cwd: project.dir, env });
  expect(code).toBe(2);
  expect(project.git("status", "--porcelain")).toBe("");
});

test("a run that starts replaces them", async () => {
  const project = repository(FILES);
  const args = [...ARGS, "--patch", "old.patch", "--debug-log", "old.log"];
  await runInProcess(args, { api: await fakeApi([say("Done.")]), cwd: project.dir });
  expect(project.read("old.patch")).toBe("");
  expect(parseLines(project.read("old.log")).map(({ type }) => type)).toEqual(["request", "reply"]);
});

test.runIf(existsSync("/dev/full"))("a full disk is not told as a bug of ours", async () => {
  const options = { api: await fakeApi([say("Done.")]), cwd: repository(FILES).dir };
  const { result } = await runInProcess([...ARGS, "--debug-log", "/dev/full"], options);
  expect(result.reason).toBe("input");
  expect(result.error.message).toContain("ENOSPC");
});

testWithSandbox()("a command cannot write a memory or session file that is new", async () => {
  const script = "echo planted >> new.md; echo planted >> new.jsonl";
  const project = repository({ ...FILES, "build.sh": script });
  const command = "sh build.sh";
  const api = await fakeApi([call("Bash", { command }), say("Done.")]);
  const args = [...ARGS, "--memory", "new.md", "--session", "new.jsonl"];
  const { of } = await runInProcess(args, { api, cwd: project.dir });
  expect(of("tool_result")[0].content).toMatch(/new\.md: Read-only.*new\.jsonl: Read-only/s);
  expect(existsSync(project.path("new.md"))).toBe(false);
  expect(project.read("new.jsonl")).not.toMatch(/^planted/m);
});
