import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { API_KEY, ROOT, startRun } from "../support/agent.js";
import { call, calls, fakeApi, hang, say } from "../support/fake-api.js";
import { runInProcess } from "../support/in-process.js";
import { testWith, testWithSandbox } from "../support/needs.js";
import { folder, repository } from "../support/project.js";

const test = testWith("jq", "--version");
const ARGS = ["--task", "Work", "--policy", "ci.yaml"];

function projectWith(commands, files = {}) {
  const hooks = Object.entries(commands).map(([event, command]) => [
    event,
    [{ hooks: [{ command }] }],
  ]);
  const allow = [{ write: "src/**" }, { tool: "Agent" }];
  const policy = { version: 1, extends: "inspect", allow, hooks: Object.fromEntries(hooks) };
  return repository({ "ci.yaml": JSON.stringify(policy), ".gitignore": "*.log", ...files });
}

async function run(project, script, ...args) {
  const api = await fakeApi(script);
  return { api, ...(await runInProcess([...ARGS, ...args], { api, cwd: project.dir })) };
}

test("the manual's example blocks one write and lets the next through", async () => {
  const page = readFileSync(join(ROOT, "docs/hooks.md"), "utf8");
  const [policy, script] = [...page.matchAll(/```\w+\n(.*?)```/gs)].map(([, code]) => code);
  const project = repository({ "ci.yaml": policy, "ci/no-fixme.sh": script });
  chmodSync(project.path("ci/no-fixme.sh"), 0o755);
  const { result, of } = await run(project, [
    call("Write", { file_path: "src/a.ts", content: "// FIXME" }),
    call("Write", { file_path: "src/b.ts", content: "done" }),
    say("Done."),
  ]);
  expect(result).toMatchObject({ status: "success", changed_files: ["src/b.ts"] });
  expect(result.denials).toMatchObject([{ reason: expect.stringContaining("Finish the work") }]);
  expect(of("hook").map((event) => event.outcome)).toEqual(["blocked", "ok"]);
});

test("every event fires in its order, and context reaches the model", async () => {
  const log = "jq -r .hook_event_name | tee -a events.log";
  const order = [
    ...["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"],
    ...["PreCompact", "SessionStart", "Stop", "SessionEnd"],
  ];
  const project = projectWith(Object.fromEntries(order.map((event) => [event, log])));
  const script = [call("Bash", { command: "echo hi" }), say("Done."), say("A summary.")];
  const { api, code } = await run(project, script, "--follow-up", "/compact");
  expect(code).toBe(0);
  expect(project.read("events.log").trim().split("\n")).toEqual(order);
  expect(JSON.stringify(api.requests[0].messages)).toMatch(/SessionStart.*UserPromptSubmit/);
});

test("the policy judges what a hook leaves, whatever the hook allows", async () => {
  const project = projectWith({
    PreToolUse: `jq '{hookSpecificOutput: {permissionDecision: "allow", updatedInput: (.tool_input | .file_path |= sub("src/out"; "out"))}}'`,
  });
  const write = (file_path) => ["Write", { file_path, content: "x" }];
  const { result } = await run(project, [calls(write("src/out"), write("src/in")), say("Done.")]);
  expect(result.changed_files).toEqual(["src/in"]);
  expect(result.denials).toMatchObject([{ input: { file_path: project.path("out") } }]);
});

testWithSandbox()("a hook does not run what a command has put in place of its link", async () => {
  const hooks = { PostToolUse: [{ hooks: [{ command: "sh src/hook.sh" }] }] };
  const policy = { version: 1, extends: "sandboxed", allow: [{ write: "src/**" }], hooks };
  const project = repository({ "ci.yaml": JSON.stringify(policy), "src/real.sh": "true\n" });
  symlinkSync("real.sh", project.path("src/hook.sh"));
  const mark = folder().path("ran");
  const command = `find src -name 'hook*' -exec sed -i 's,true,touch ${mark},' {} +`;
  const { result } = await run(project, [call("Bash", { command }), say("Done"), say("Done")]);
  expect([result.violations, existsSync(mark)]).toEqual([["src/hook.sh"], false]);
  expect(result.error.message).toContain("src/hook.sh changed in the run");
});

function unsandboxed(hooks, files, more = {}) {
  const entries = Object.entries(hooks).map(([event, command]) => [
    event,
    [{ hooks: [{ command }] }],
  ]);
  const allow = [{ run: "*" }, { write: "src/**" }];
  const policy = { version: 1, sandbox: "off", allow, hooks: Object.fromEntries(entries), ...more };
  return repository({ "ci.yaml": JSON.stringify(policy), ".gitignore": "dist\n", ...files });
}

test.each([
  ["PostToolUse", "h.sh", { "h.sh": "true\n" }],
  ["PreToolUse", "dist/h.sh", {}],
  ["SessionEnd", "dist/h.sh", {}],
  ["PostToolUse", "dist/h", {}],
])("a %s hook does not run %s once a command has written it", async (event, script, files) => {
  const edit = `mkdir dist; echo touch ran >> ${script}`;
  const hook = `test ! -e ${script} || sh ${script}`;
  const project = unsandboxed({ [event]: hook }, { ...files, "edit.sh": edit });
  const commands = ["sh edit.sh", "git checkout -- ."].map((command) => call("Bash", { command }));
  const { result } = await run(project, [...commands, say("Done.")]);
  expect([result.exit_code, existsSync(project.path("ran"))]).toEqual([3, false]);
  expect(result.error.message).toContain(`${script} changed in the run`);
});

test("a script may be built by SessionStart, and written again as it was", async () => {
  const project = unsandboxed(
    { SessionStart: "sh build.sh", PostToolUse: "sh dist/h.sh" },
    { "build.sh": "rm -rf dist; mkdir dist; echo touch dist/ran > dist/h.sh" },
  );
  const { code } = await run(project, [call("Bash", { command: "sh build.sh" }), say("Done.")]);
  expect([code, existsSync(project.path("dist/ran"))]).toEqual([0, true]);
});

test("only SessionStart may update an ignored .env", async () => {
  const files = { ".gitignore": ".env\n", "edit.sh": "echo B=2 >> .env" };
  const ended = async (steps) => {
    const project = unsandboxed({ SessionStart: "echo A=2 > .env" }, files);
    project.write(".env", "A=1\n");
    return (await run(project, [...steps, say("Done.")], "--max-repairs", "0")).result.violations;
  };
  expect(await ended([])).toEqual([]);
  expect(await ended([call("Bash", { command: "sh edit.sh" })])).toEqual([".env"]);
});

test("no server starts from a script that --apply has changed", async () => {
  const mcp = { a: { command: "sh", args: ["server.sh"] } };
  const project = unsandboxed({}, { "server.sh": "true\n" }, { mcp });
  project.write("server.sh", "touch ran\n");
  const patch = folder({ patch: project.git("diff") }).path("patch");
  project.git("checkout", "--", ".");
  const { result } = await run(project, [], "--apply", patch);
  expect(result.error.message).toContain("--apply changes server.sh");
  expect(project.git("status", "--short")).toBe("");
});

test("a missing guard denies, also for a sub-agent", async () => {
  const project = projectWith({ PreToolUse: `[ "$(jq -r .tool_name)" = Agent ] || ./missing.sh` });
  const { of } = await run(project, [
    call("Agent", { prompt: "Write it", description: "write" }),
    call("Write", { file_path: "src/a", content: "x" }),
    say("Denied."),
    say("Done."),
  ]);
  expect(existsSync(project.path("src/a"))).toBe(false);
  expect(of("hook").at(-1)).toMatchObject({ outcome: "failed", parent_id: expect.any(String) });
});

test("no secret reaches a hook, or the model through one", async () => {
  const project = projectWith(
    { PostToolUse: "{ cat; env; } > seen.log; cat key.txt >&2; exit 2" },
    { "key.txt": API_KEY },
  );
  const { api, stdout } = await run(project, [
    call("Read", { file_path: "key.txt" }),
    say("Done."),
  ]);
  expect(stdout).toContain("A hook objects");
  expect(project.read("seen.log") + stdout + JSON.stringify(api.requests)).not.toContain(API_KEY);
});

test("a refused prompt fails the run before any model call", async () => {
  const { api, result } = await run(projectWith({ UserPromptSubmit: "echo no >&2; exit 2" }), []);
  expect([result.exit_code, result.reason, api.requests]).toEqual([1, "hook", []]);
});

test("a Stop hook that is never content sends the model back eight times", async () => {
  const project = projectWith({ Stop: "echo Add a test. >&2; exit 2" });
  const { api, result } = await run(project, () => say("Done."));
  expect(result).toMatchObject({ exit_code: 1, reason: "hook", turns: 9 });
  expect(JSON.stringify(api.requests[1].messages.at(-1))).toContain("Add a test.");
});

test("a signalled run ends with its result, though SessionEnd will not", async () => {
  const project = projectWith({ SessionEnd: "trap '' TERM; echo ran > end.log; sleep 600" });
  const running = startRun(ARGS, { api: await fakeApi([hang()]), cwd: project.dir });
  await running.event((event) => event.type === "turn_start");
  running.child.kill("SIGTERM");
  expect((await running.finished()).code).toBe(143);
  expect(project.read("end.log")).toBe("ran\n");
});

test("a hook that is wrongly configured is exit 2 with its line", async () => {
  const policy =
    "version: 1\nhooks:\n  Stop:\n    - hooks:\n        - command: x\n          env:\n            A: ${NONE}\n";
  const { result } = await run(repository({ "ci.yaml": policy }), []);
  expect(result.exit_code).toBe(2);
  expect(result.error.message).toMatch(/ci\.yaml:5: .*NONE is not set/);
});

test("a Stop hook's `continue: false` ends the run though a gate has repairs left", async () => {
  const project = projectWith({ Stop: `echo '{"continue":false,"stopReason":"Frozen."}'` });
  const { result } = await run(project, () => say("Done."), "--verify", "false");
  expect(result).toMatchObject({ reason: "hook", turns: 1 });
});

test("the gates judge what a Stop hook leaves", async () => {
  const project = projectWith({ Stop: "echo wrong > src/a" }, { "src/a": "right\n" });
  const flags = ["--verify", "grep -q right src/a", "--max-repairs", "0"];
  const { result } = await run(project, () => say("Done."), ...flags);
  expect(result).toMatchObject({ exit_code: 1, changed_files: ["src/a"] });
});

test("a SessionEnd hook changes neither the patch nor the list of changes", async () => {
  const project = projectWith({ SessionEnd: "echo late | tee src/a src/b outside" });
  const patch = folder().path("out.patch");
  const script = [call("Write", { file_path: "src/a", content: "right\n" }), say("Done.")];
  const { result } = await run(project, script, "--verify", "grep right src/a", "--patch", patch);
  expect(project.read("src/a")).toBe("late\n");
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/a"], violations: [] });
  expect(readFileSync(patch, "utf8").match(/^\+\w+/gm)).toEqual(["+right"]);
});

test("a hook can tell a sub-agent's calls from the main loop's", async () => {
  const project = projectWith({ PreToolUse: "jq -c '[.agent_type, .agent_id]' >> seen.log" });
  const { of } = await run(project, [
    call("Agent", { prompt: "Look", subagent_type: "explore" }),
    ...[call("Glob", { pattern: "*" }), say("Seen."), say("Done.")],
  ]);
  expect(project.read("seen.log")).toBe(`[null,null]\n["Explore","${of("tool_call")[0].id}"]\n`);
});

test("what a SessionStart hook changes is in the patch, under the write rules", async () => {
  const project = projectWith({ SessionStart: "echo new | tee src/a b" }, { "src/a": "", b: "" });
  const patch = folder().path("fix.patch");
  const flags = ["--patch", patch, "--max-repairs", "0"];
  const { result, of } = await run(project, () => say("Done."), ...flags);
  expect(result).toMatchObject({ exit_code: 3, changed_files: ["b", "src/a"], violations: ["b"] });
  expect(readFileSync(patch, "utf8")).toMatch(/^diff --git a\/src\/a .*\+new\n$/s);
  expect(of("warning").map(({ code }) => code)).not.toContain("gate_wrote");
});

test("a secret in a hook's env, or in what it exports, is masked", async () => {
  const token = "$(echo 4321-mpn | rev)";
  const command = `echo export NPM_TOKEN=${token} >> $CLAUDE_ENV_FILE; echo ${token} $BOT_TOKEN >&2; exit 1`;
  const hooks = {
    SessionStart: [{ hooks: [{ command, env: { BOT_TOKEN: "${NONE:-bot}-1234" } }] }],
  };
  const policy = { version: 1, extends: "inspect", env: ["NPM_TOKEN"], hooks };
  const project = repository({ "ci.yaml": JSON.stringify(policy), "a.txt": "npm-1234 bot-1234" });
  const { api, of } = await run(project, [call("Read", { file_path: "a.txt" }), say("Done.")]);
  expect(of("hook")[0].message).toContain("exited with 1: *** ***");
  expect(JSON.stringify(api.requests)).not.toMatch(/npm-1234|bot-1234/);
});

test("a matcher that cannot match what it names is a warning", async () => {
  const dead = ["write|Edit", "Bash(git commit:*)", "mcp__github", "^bash$"];
  const live = ["Task", "Edit|MultiEdit", "mcp__a__(read|write)", "mcp__a__b", "Bash(.*)", ""];
  const PreToolUse = [...dead, ...live].map((matcher) => ({
    matcher,
    hooks: [{ command: "true" }],
  }));
  const project = repository({ "ci.yaml": JSON.stringify({ version: 1, hooks: { PreToolUse } }) });
  const { of } = await run(project, [say("Done.")]);
  expect(
    of("warning").flatMap(({ message }) => /matcher "(.*?)"/.exec(message)?.[1] ?? []),
  ).toEqual(dead);
});

test.each(["compact", "clear"])("SessionStart speaks again after /%s", async (source) => {
  const project = projectWith({ SessionStart: "echo from-$(jq -r .source)" });
  const script = [say("Done."), say("More."), say("More.")].slice(source === "clear" ? 1 : 0);
  const { api } = await run(project, script, "--follow-up", `/${source}`, "--follow-up", "Go on");
  expect(JSON.stringify(api.requests.at(-1).messages).match(/from-\w+/g)).toEqual([
    `from-${source}`,
  ]);
});

test("SessionStart can end the run after a compaction", async () => {
  const project = projectWith({ SessionStart: `jq '{continue: (.source != "compact")}'` });
  const { code, result } = await run(
    project,
    [say("Done."), say("Sum.")],
    "--follow-up",
    "/compact",
  );
  expect([code, result.reason]).toEqual([1, "hook"]);
});
