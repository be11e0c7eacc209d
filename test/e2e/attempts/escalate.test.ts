import { execSync } from "node:child_process";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { runAgent, startRun } from "../../support/agent.js";
import { call, fakeApi, hang, httpError, say } from "../../support/fake-api.js";
import { agentInProcess, runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";
import { bash, CHECK, comment, FIXED, fix, POLICY, report, run, SUM } from "../proof/support.js";

const OPUS = "claude-opus-5-6";
const ONCE = ["--max-repairs", "0", "--escalate", "opus,high"];
const PROVE = ["--prove", CHECK, ...ONCE];
const VERIFY = ["--verify", CHECK, ...ONCE];
const done = say("Done");
const WITH_GIT = `${POLICY}  - run: "git *"\n`;

const sent = (api, index) => JSON.stringify(api.requests[index].messages);
const reasons = ({ result }) => result.attempts.map(({ reason }) => reason);
const stateOf = ({ dir }) =>
  execSync(
    "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -exec sha1sum {} + | sort; git log --all --oneline; git ls-files -s; git status -sb",
    { cwd: dir, encoding: "utf8" },
  );

/** A start with work of every kind that git could not give back. */
function dirtyProject() {
  const project = repository({ ...SUM, "ci.yaml": WITH_GIT, "a/x": "1", "b/x": "2", staged: "" });
  project.write("lib/kept.js", "ignored");
  project.write("lib/gone.js", "ignored too");
  project.write("notes.txt", "untracked");
  project.write("staged", "staged");
  project.git("add", "staged");
  project.write("staged", "and modified");
  symlinkSync("notes.txt", project.path("link"));
  return project;
}
const MESS = [
  bash(
    "echo BOTCHED | tee -a src/sum.sh lib/kept.js staged dist.txt ~/mine /tmp/mine; rm lib/gone.js notes.txt link; mkdir -p notes.txt/deep dist; echo x > dist/$'\\xff'; chmod 500 dist; chmod +x scripts/test.sh; mv a c; mv b a; mv c b",
  ),
  bash("git add -A && git commit -qm Botched && git checkout -qb side"),
  call("Bash", {
    command: "while :; do date > job.txt; sleep 0.05; done",
    run_in_background: true,
  }),
];

test.each([
  ["--prove", PROVE, "unproven"],
  ["--verify", VERIFY, "verify"],
])("under %s the next attempt starts from the untouched start", async (_, flags, reason) => {
  const project = dirtyProject();
  const before = stateOf(project);
  const look = bash("cat ~/mine /tmp/mine");
  const steps = [...MESS, say("AUTHOR ONE"), look, fix, done];
  const ran = await run(steps, [...flags, "--session", "run.jsonl"], { project });
  const { api, result } = ran;
  expect(ran.ending).toEqual([0, "completed"]);
  expect(ran.of("tool_result").map(({ is_error }) => is_error)).toEqual([
    false,
    false,
    false,
    true,
    false,
  ]);
  expect(ran.of("tool_result")[3].content).not.toContain("BOTCHED");
  expect(result.changed_files).toEqual(["src/sum.sh"]);
  expect(ran.patch()).not.toContain("BOTCHED");
  expect(ran.leftovers).toEqual([]);

  expect(ran.of("attempt")).toMatchObject([
    { attempt: 1, model: "claude-sonnet-5-6", effort: null },
    { attempt: 2, model: OPUS, effort: "high" },
  ]);
  expect(result.attempts).toMatchObject([
    { reason, turns: 4, cost_usd: result.cost_by_model["claude-sonnet-5-6"] },
    { reason: "completed", turns: 3, cost_usd: result.cost_by_model[OPUS] },
  ]);
  expect(api.requests[4]).toMatchObject({ model: OPUS, output_config: { effort: "high" } });
  expect(api.requests[4].messages).toHaveLength(1);
  expect(sent(api, 4)).toContain(`An earlier attempt at this task failed (${reason})`);
  const baselines = ran.of("trial").filter(({ purpose }) => purpose === "baseline");
  expect(baselines).toHaveLength(reason === "unproven" ? 1 : 0);

  const session = folder({ "run.jsonl": project.read("run.jsonl") }).path("run.jsonl");
  execSync("rm run.jsonl; git checkout -q src/sum.sh", { cwd: project.dir });
  expect(stateOf(project)).toBe(before);

  const replayed = await run([], [...flags, "--replay", session], { project });
  expect([replayed.patch(), replayed.result.attempts]).toEqual([ran.patch(), result.attempts]);
  const resumed = await run([], ["--resume", session], { project });
  expect(sent(resumed.api, 0)).toContain("cat ~/mine");
  expect(sent(resumed.api, 0)).not.toContain("AUTHOR ONE");
});

test("a signal as the next attempt opens finds the start whole", async () => {
  const project = dirtyProject();
  const before = stateOf(project);
  const api = await fakeApi((_, index) => [...MESS, done][index] ?? bash("sleep 30"));
  const started = startRun(["--task", "Fix", "--policy", "ci.yaml", ...PROVE], {
    api,
    cwd: project.dir,
  });
  await started.event(({ attempt }) => attempt === 2);
  started.child.kill("SIGTERM");
  const ran = await started.finished();
  expect([reasons(ran), ran.result.changed_files]).toEqual([["unproven", "signal"], []]);
  expect(stateOf(project)).toBe(before);
});

test("in a linked worktree its own commit is undone, and another's is kept", async () => {
  const main = repository({ ...SUM, "ci.yaml": WITH_GIT });
  const project = folder();
  main.git("worktree", "add", "-q", "-b", "work", project.dir);
  const start = project.git("rev-parse", "HEAD");
  const steps = [comment, bash("git commit -qam Botched"), done, fix];
  const api = await fakeApi((_, index) => {
    if (index === 2) main.git("commit", "-q", "--allow-empty", "-m", "Meanwhile");
    return steps[index] ?? done;
  });
  const ran = await runInProcess(["--task", "Fix", "--policy", "ci.yaml", ...VERIFY], {
    api,
    cwd: project.dir,
  });
  expect(ran.of("tool_result")[1].is_error).toBe(false);
  expect(reasons(ran)).toEqual(["verify", "completed"]);
  expect([project.git("rev-parse", "HEAD"), project.git("status", "-s")]).toEqual([
    start,
    " M src/sum.sh\n",
  ]);
  expect(main.git("log", "-1", "--format=%s")).toBe("Meanwhile\n");
});

test("each attempt has the applied patch, the follow-ups, the repairs and the gates afresh", async () => {
  const given = folder({
    "head.patch":
      "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+n\n",
  });
  const flags = [
    "--prove",
    CHECK,
    "--escalate",
    "high",
    "--max-repairs",
    "1",
    "--follow-up",
    "And tidy up",
  ];
  const first = [bash("ls"), bash("rm n"), done, done, done];
  const ran = await run(
    [...first, done, done, fix],
    [...flags, "--require-call", "ls", "--apply", given.path("head.patch")],
  );
  expect(reasons(ran)).toEqual(["unproven", "no_call"]);
  expect(ran.result.changed_files).toEqual(["n", "src/sum.sh"]);
  expect(ran.of("user_message").map(({ kind }) => kind)).toEqual([
    "follow_up",
    "gate",
    "follow_up",
    "gate",
  ]);
  expect(ran.sentBack[1]).toContain(ran.sentBack[0].split("\n\n").at(-1));
});

test.each([
  ["--max-turns", "10", "max_turns", ({ turns }) => turns, 10],
  ["--max-cost", "0.4", "max_cost", ({ cost_usd }) => cost_usd, 0.4],
])(
  "%s holds over all attempts, and half is the last one's",
  async (flag, cap, reason, usedBy, all) => {
    const wordy = (index) => bash(`true ${index} ${"x".repeat(6000)}`);
    const ran = await run(
      Array.from({ length: 100 }, (_, index) => wordy(index)),
      [...VERIFY, "--escalate", "max", flag, cap],
    );
    expect(reasons(ran)).toEqual([reason, reason, reason]);
    const [first, second, last] = ran.result.attempts.map(usedBy);
    expect(first).toBeLessThanOrEqual(all / 4);
    expect(first + second).toBeLessThanOrEqual(all / 2);
    expect(last).toBeGreaterThan(all / 8);
    expect(usedBy(ran.result)).toBeLessThanOrEqual(all);
    expect(ran.result.attempts[2]).toMatchObject({ model: OPUS, effort: "max" });
  },
);

/** Gives what moves the run's clock on, as soon as a condition holds. */
function timeSkipper() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "hrtime"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return async (seconds, condition) => {
    await vi.waitUntil(condition, { timeout: 20_000 });
    vi.advanceTimersByTime(seconds * 1000);
  };
}

test("neither a command, nor a sub-agent, nor a model call takes a later attempt's time", async () => {
  const skip = timeSkipper();
  const project = repository({ ...SUM, "ci.yaml": `${POLICY}  - tool: Agent\n` });
  const steps = [call("Agent", { prompt: "Wait" }), bash("touch slow; sleep 600"), hang(), fix];
  const api = await fakeApi((_, index) => steps[index] ?? done);
  const flags = [...VERIFY, "--escalate", "max", "--timeout", "200s"];
  const running = runInProcess(["--task", "Fix", "--policy", "ci.yaml", ...flags], {
    api,
    cwd: project.dir,
  });
  await skip(50, () => existsSync(project.path("slow")));
  await skip(50, () => api.requests.length === 3);
  const ran = await running;
  expect(reasons(ran)).toEqual(["timeout", "timeout", "completed"]);
  expect(ran.of("warning").map(({ code }) => code)).toEqual(["usage_unknown"]);
});

test.each([
  [60, ["verify", "completed"], undefined],
  [85, ["verify"], expect.stringContaining("too little time")],
])(
  "a gate that ends after %i of 100 seconds gives its verdict",
  async (seconds, ended, message) => {
    const skip = timeSkipper();
    const project = repository(SUM);
    const gate = "test -e fast || { touch slow; while test -e slow; do sleep 0.05; done; false; }";
    const flags = ["--verify", gate, "--escalate", "high", "--timeout", "100s"];
    const running = run([fix, done, bash("touch fast"), fix], flags, { project });
    await skip(seconds, () => existsSync(project.path("slow")));
    rmSync(project.path("slow"));
    const ran = await running;
    expect([reasons(ran), ran.sentBack, ran.result.error?.message]).toEqual([ended, [], message]);
    expect(ran.patch()).toContain(FIXED);
  },
);

test("an early attempt is told to wrap up near the end of its own share of the time", async () => {
  const skip = timeSkipper();
  const project = repository(SUM);
  const slow = bash("touch slow; while test -e slow; do sleep 0.05; done");
  const running = run([fix, slow], [...VERIFY, "--timeout", "200s"], { project });
  await skip(80, () => existsSync(project.path("slow")));
  rmSync(project.path("slow"));
  const ran = await running;
  expect([reasons(ran), sent(ran.api, 2)]).toEqual([
    ["completed"],
    expect.stringContaining("Wrap up"),
  ]);
});

test.each([
  ["passes", [fix], [], "completed"],
  ["names a cause", [report({ outcome: "fail", cause: "test_is_wrong" })], [], "verify"],
  [
    "is denied",
    [call("Read", { file_path: "/etc/passwd" })],
    ["--max-denials", "0"],
    "max_denials",
  ],
  [
    "has a failing finding beside a failed check",
    [report({ findings: [{ severity: "error", message: "A leak" }] })],
    ["--fail-on", "error"],
    "verify",
  ],
  ["has its key refused", [httpError(401)], [], "auth"],
])("an attempt that %s is the last", async (_, steps, flags, reason) => {
  expect(reasons(await run(steps, [...VERIFY, ...flags]))).toEqual([reason]);
});

test("an attempt that finds nothing to fix is the last", async () => {
  const flags = ["--prove", "true", "--only-if-failing", ...ONCE];
  expect(reasons(await run([], flags))).toEqual(["completed"]);
});

test("an attempt that is stuck escalates, and the diagnosis is made once for both", async () => {
  const project = repository(SUM);
  const api = await fakeApi(({ model }) =>
    model !== OPUS ? bash("false") : project.read("src/sum.sh") === FIXED ? done : fix,
  );
  const args = ["--task", "Fix", "--policy", "ci.yaml", ...PROVE, "--only-if-failing"];
  const ran = await runAgent(args, { api, cwd: project.dir });
  expect(reasons(ran)).toEqual(["stuck", "completed"]);
  expect(sent(api, ran.result.attempts[0].turns)).toContain("where they fail");
  const [, second] = ran.of("attempt");
  const later = ran.of("trial").filter(({ seq }) => seq > second.seq);
  expect(later[0].purpose).toBe("patched");

  const log = folder({ "run.jsonl": ran.stdout }).path("run.jsonl");
  const { stdout } = await agentInProcess(["report", log, "--format", "markdown"]);
  expect(stdout).toMatch(/\| 2 \| `claude-opus-5-6, effort high` \| `completed` \| 2 \|/);
  expect(ran.stderr).toContain("attempt 2: claude-opus-5-6, effort high");
});

test.each([
  [["--escalate", "high"], "needs a gate"],
  [[...VERIFY, "--escalate", "hihg", "--max-cost", "none"], "hihg is no known model"],
  [[...VERIFY, "--escalate", "low,high"], "is no step"],
  [[...VERIFY, "--escalate", ""], "is no step"],
  [[...VERIFY, "--control"], "--control"],
])("%j is refused before any model call", async (flags, words) => {
  const ran = await run([], flags);
  expect([ran.ending, ran.api.requests, existsSync(ran.patchFile)]).toEqual([
    [2, "usage"],
    [],
    false,
  ]);
  expect(ran.result.error.message).toContain(words);
});

test("a Stop hook that blocked an earlier attempt is not active in the next", async () => {
  const command = `grep -q 'stop_hook_active":true' || exit 2`;
  const hooks = `hooks: ${JSON.stringify({ Stop: [{ hooks: [{ type: "command", command }] }] })}`;
  const flags = [...VERIFY, "--max-turns", "4"];
  const ran = await run([done, fix, fix], flags, { files: { "ci.yaml": POLICY + hooks } });
  expect(ran.of("hook").map(({ outcome }) => outcome)).toEqual(["blocked", "blocked"]);
});

test("an attempt that is the last for its violations says so, and that it had only a share", async () => {
  const files = { "ci.yaml": POLICY.replace('"**"', "src/**") };
  const steps = [bash("sh -c 'touch stray' || true")];
  const { result } = await run(steps, [...VERIFY, "--max-turns", "2"], { files });
  expect(result.error.message).toMatch(/share of the run's 2\. No further attempt .* to stray\.$/);
});

test("a fault in set-up takes back the patch of --apply, and nothing else", async () => {
  const project = dirtyProject();
  const before = stateOf(project);
  const patch = "--- a/a/x\n+++ b/a/x\n@@ -1 +1 @@\n-1\n\\ No newline at end of file\n+2\n";
  const flags = ["--apply", folder({ patch }).path("patch"), "--escalate", "hihg"];
  const { result } = await run([], ["--verify", CHECK, ...flags], { project });
  expect(result).toMatchObject({ reason: "usage", changed_files: [] });
  expect(stateOf(project)).toBe(before);
});

test("a follow-up does not take back the model or the effort that a step names", async () => {
  const followUps = ["/model claude-sonnet-5-6", "/think low", "Go on"];
  const flags = [...VERIFY, ...followUps.flatMap((text) => ["--follow-up", text])];
  const { api, of } = await run([], flags);
  const asked = api.requests.map(({ model, output_config }) => `${model} ${output_config.effort}`);
  expect(asked.slice(1)).toEqual(["claude-sonnet-5-6 low", `${OPUS} high`, `${OPUS} high`]);
  expect(of("command")[2].text).toBe(`model: ${OPUS} (set by --escalate)`);
});
