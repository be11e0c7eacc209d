import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { API_KEY, BIN, environment, parseLines, runAgent, startRun } from "../../support/agent.js";
import { call, calls, fakeApi, hang, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { repository } from "../../support/project.js";
import { asksForSummary, lastText, textsOf } from "../../support/requests.js";

const OPEN = 'version: 1\nallow:\n  - write: "**"\n  - run: "*"\n';
const WRITE = call("Write", { file_path: "new.txt", content: "new\n" });
const OUTPUTS = ["--policy", "ci.yaml", "--patch", "out.patch", "--session", "s.jsonl"];

function expectWorkKept(project, result) {
  expect(result.changed_files).toEqual(["new.txt"]);
  expect(result.cost_usd).toBeGreaterThan(0);
  expect(project.read("out.patch")).toContain("+new");
  expect(project.read("s.jsonl")).toContain("new.txt");
}

test.each([
  ["SIGINT", 130, "a command", call("Bash", { command: "sleep 600" })],
  ["SIGTERM", 143, "a command", call("Bash", { command: "trap '' TERM; sleep 600" })],
  ["SIGTERM", 143, "a model call", hang()],
])(
  "%s (exit %i) during %s ends with the result, the patch and the session",
  async (signal, code, _, step) => {
    const project = repository({ "ci.yaml": OPEN });
    const api = await fakeApi([WRITE, step]);
    const running = startRun(["--task", "x", ...OUTPUTS], { api, cwd: project.dir });
    await expect.poll(() => api.requests.length, { timeout: 30_000 }).toBe(2);
    await sleep(200);
    running.child.kill(signal);
    const { result, of } = await running.finished();
    expect(result).toMatchObject({
      status: "aborted",
      reason: "signal",
      exit_code: code,
      text: null,
    });
    expect(of("tool_result")).toHaveLength(of("tool_call").length);
    expectWorkKept(project, result);
  },
);

test("the timeout ends a run that still waits for its task on stdin", async () => {
  const api = await fakeApi([]);
  const run = await runAgent(["--task-file", "-", "--timeout", "300ms"], {
    api,
    cwd: repository().dir,
  });
  expect(run.result.reason).toBe("timeout");
});

test("an error that nothing catches ends with a result too", async () => {
  const project = repository({
    "ci.yaml": OPEN,
    "fault.cjs": 'process.on("SIGUSR2", () => { throw new Error("injected"); });',
  });
  const api = await fakeApi([WRITE, hang()]);
  const env = { NODE_OPTIONS: `--require ${project.path("fault.cjs")}` };
  const running = startRun(["--task", "x", ...OUTPUTS], { api, env, cwd: project.dir });
  await expect.poll(() => api.requests.length, { timeout: 30_000 }).toBe(2);
  running.child.kill("SIGUSR2");
  const { result } = await running.finished();
  expect(result).toMatchObject({ status: "internal_error", reason: "crash", exit_code: 70 });
  expectWorkKept(project, result);
});

test("a closed stdout stops the run, without a stack trace", async () => {
  const project = repository({ "ci.yaml": OPEN });
  const api = await fakeApi((_, index) =>
    index === 0 ? WRITE : call("Bash", { command: "sleep 0.1" }),
  );
  const running = startRun(["--task", "x", ...OUTPUTS], { api, cwd: project.dir });
  await running.event((event) => event.type === "tool_result");
  running.child.stdout.destroy();
  const { code, stderr } = await running.done;
  expect(code).toBe(141);
  expect(stderr).not.toMatch(/EPIPE|\n\s+at /);
  expect(api.requests.length).toBeLessThan(20);
  expect(project.read("out.patch")).toContain("+new");
});

test("a 1 MB answer is whole for a reader that starts late", async () => {
  const answer = "word ".repeat(210_000);
  const api = await fakeApi([say(answer, { usage: { output_tokens: 100 } })]);
  const child = spawn(process.execPath, [BIN, "run", "--task", "x", "--quiet"], {
    cwd: repository().dir,
    env: environment({ ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url }),
  });
  const closed = once(child, "close");
  await sleep(2000);
  expect(parseLines(await readAll(child.stdout)).at(-1).text === answer).toBe(true);
  expect(await closed).toEqual([0, null]);
});

test("no output holds a live workflow command or a raw line separator", async () => {
  const text = "::error::x\n ::stop-commands::y\r::add-mask::z ###[error]x \u2028 \u001b[31m";
  const project = repository({ "a.txt": text });
  const api = await fakeApi([
    calls(["Read", { file_path: "a.txt" }], ["Bash", { command: text }]),
    say(text),
  ]);
  const run = await runAgent(["--task", text, "--follow-up", "/permissions"], {
    api,
    cwd: project.dir,
  });
  expect(run.result.text).toBe(text);
  for (const output of [run.stdout, run.stderr]) {
    expect(output).not.toMatch(/^\s*::|##\[|[\r\u2028]/m);
    expect(output).not.toContain("\u001b");
  }
});

test.each([
  [["--max-turns", "2"], "max_turns"],
  [["--max-cost", "0.2"], "max_cost"],
  [["--max-total-tokens", "50000"], "max_total_tokens"],
])("%j ends as a limit, and the work is kept", async (flags, reason) => {
  const project = repository({ "ci.yaml": OPEN });
  const api = await fakeApi(() => ({ ...WRITE, usage: { output_tokens: 3000 } }));
  const { result } = await runInProcess(["--task", "x", ...OUTPUTS, ...flags], {
    api,
    cwd: project.dir,
  });
  expect(result).toMatchObject({ status: "limit", reason, exit_code: 4 });
  expectWorkKept(project, result);
});

test("--timeout ends a run in mid-command, and --tool-timeout only the command", async () => {
  const project = repository({ "ci.yaml": OPEN });
  const script = () => [call("Bash", { command: "echo begun; sleep 600" }), say("Done.")];
  const args = ["--task", "x", "--policy", "ci.yaml"];
  const whole = await runAgent([...args, "--timeout", "2s"], {
    api: await fakeApi(script()),
    cwd: project.dir,
  });
  expect(whole.result).toMatchObject({ reason: "timeout", exit_code: 4 });
  const one = await runAgent([...args, "--tool-timeout", "1"], {
    api: await fakeApi(script()),
    cwd: project.dir,
  });
  expect(one.result.status).toBe("success");
  expect(one.of("tool_result")[0].content).toMatch(/begun.*Timed out after 1s/s);
});

test("a flag beats the policy's limits, which beat the defaults", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nlimits: { turns: 7, cost_usd: 2, timeout: 5m }\n",
  });
  const args = [
    "--task",
    "/config",
    "--policy",
    "ci.yaml",
    "--max-cost",
    "none",
    "--timeout",
    "90",
  ];
  const run = await runInProcess(args, { cwd: project.dir });
  expect(run.events[0].limits).toMatchObject({
    turns: 7,
    cost_usd: null,
    timeout_ms: 90_000,
    denials: 20,
  });
});

test("an unknown price is null with a warning, until the policy gives one", async () => {
  const model = "claude-sonnet-9";
  const project = repository({
    "ci.yaml": `version: 1\nprices: { ${model}: { input: 1, output: 5 } }\n`,
  });
  const api = await fakeApi(() =>
    say("Done.", { usage: { input_tokens: 1000, output_tokens: 100 } }),
  );
  const args = ["--task", "x", "--model", model];
  const unpriced = await runInProcess(args, { api, cwd: project.dir });
  expect(unpriced.result).toMatchObject({
    status: "success",
    cost_usd: null,
    cost_by_model: { [model]: null },
  });
  expect(unpriced.of("warning").at(-1).message).toContain("counts it at the highest price");
  const priced = await runInProcess([...args, "--policy", "ci.yaml", "--max-cost", "1"], {
    api,
    cwd: project.dir,
  });
  expect(priced.result.cost_usd).toBe(0.0015);
});

test("one denied call after another ends the run one past --max-denials", async () => {
  const project = repository();
  const api = await fakeApi(() => call("Bash", { command: "touch m" }));
  const { result } = await runInProcess(["--task", "x", "--max-denials", "6"], {
    api,
    cwd: project.dir,
  });
  expect(result).toMatchObject({ status: "denied", reason: "max_denials", exit_code: 3, turns: 7 });
  expect(existsSync(project.path("m"))).toBe(false);
});

test("dozens of large results are compacted inside the turn, and the summaries are billed", async () => {
  const project = repository({ "big.txt": "lorem ipsum dolor sit amet\n".repeat(400) });
  let reads = 0;
  const api = await fakeApi(
    (body) => {
      if (asksForSummary(body)) return say("SUMMARY");
      return reads++ < 30 ? call("Read", { file_path: "big.txt" }) : say("Done.");
    },
    { contextWindow: 30_000 },
  );
  const run = await runInProcess(["--task", "The goal.", "--context-window", "30000"], {
    api,
    cwd: project.dir,
  });
  expect(run.result).toMatchObject({ status: "success", turns: 31 });
  expect(run.of("compaction").length).toBeGreaterThan(2);
  expect(textsOf(api.requests.at(-1))[0]).toBe("The goal.");
  expect(run.result.usage.output_tokens).toBe(
    api.billed.reduce((sum, u) => sum + u.output_tokens, 0),
  );
});

test("a Write that the output limit cuts writes nothing", async () => {
  const project = repository({ "ci.yaml": OPEN });
  const long = call("Write", { file_path: "new.txt", content: "word ".repeat(40_000) });
  const api = await fakeApi([long, say("I gave up.")]);
  await runInProcess(["--task", "x", "--policy", "ci.yaml"], { api, cwd: project.dir });
  expect(existsSync(project.path("new.txt"))).toBe(false);
  expect(lastText(api.requests[1])).toContain("smaller pieces");
});
