import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startFakeApi } from "../test/support/fake-api/server.js";
import { call, say } from "../test/support/fake-api/steps.js";
import { settings } from "./settings.js";
import { emptyFolder } from "./workspace.js";

const TASK = "Change the title in src/App.vue from Hello to 你好";
const ANSWER = "All done.";

export const AGENT = [process.execPath, join(settings.root, "bin/agent.js")];

export const OURS = {
  command: [...AGENT, "run", "--task", TASK, "--policy", "ci.yaml"],
  check(result) {
    assert.deepEqual(
      [result.status, result.text, result.sandbox],
      ["success", ANSWER, "bubblewrap"],
    );
  },
};

/** As it runs under any Node but the one that built it. */
export function withoutCodeCache() {
  const copy = emptyFolder();
  const options = { recursive: true, filter: (file) => !file.endsWith(".cache") };
  for (const part of ["bin", "dist/cli", "presets"])
    cpSync(join(settings.root, part), join(copy, part), options);
  return { ...OURS, command: OURS.command.with(1, join(copy, "bin/agent.js")) };
}

export const PEER = {
  command: [
    ...[
      settings.peer?.program,
      "-p",
      TASK,
      "--bare",
      "--output-format",
      "stream-json",
      "--verbose",
    ],
    ...["--model", "claude-sonnet-5-6", "--allowedTools", "Read,Edit,Bash"],
  ],
  env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  check: (result) => assert.deepEqual([result.is_error, result.result], [false, ANSWER]),
};

/** Has an agent do a job against the scripted API, and throws unless it really did. */
export async function runJob(agent, job, { flags = [], strict = false } = {}) {
  let messages;
  const script = (body, index) => {
    messages = body.messages;
    const [name, input] = job.calls[index] ?? [];
    return name ? call(name, input) : say(ANSWER);
  };
  const dialect = { accepts: (path) => path.split("?")[0] === "/v1/messages" };
  const api = await startFakeApi(script, { strict, dialect });
  const env = { ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url, ...agent.env };
  const run = await measured([...agent.command, ...flags], { cwd: job.dir, env });
  await api.close();

  agent.check(JSON.parse(run.stdout.trimEnd().split("\n").at(-1)));
  checkResults(job.calls, messages);
  job.checkAndUndo?.();
  const requests = api.received.filter((request) => request.answeredAt);
  assert.equal(requests.length, job.calls.length + 1, "model calls");
  return { ...run, roundMs: meanRound(requests), requests, billed: api.billed };
}

/** From a reply's leaving the server to the next request's being read whole. */
export function meanRound(requests) {
  const rounds = requests.slice(1).map((next, index) => next.readAt - requests[index].answeredAt);
  return rounds.reduce((sum, ms) => sum + ms, 0) / rounds.length;
}

/** Runs a command with a new, empty home and temporary folder, so no cache can help it. */
export async function measured(command, { cwd, env = {} } = {}) {
  const [HOME, TMPDIR, report] = [emptyFolder(), emptyFolder(), join(emptyFolder(), "time")];
  const started = performance.now();
  const child = spawn("time", ["-f", "%M", "-o", report, ...command], {
    cwd,
    env: { PATH: process.env.PATH, HOME, TMPDIR, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = Promise.all([text(child.stdout), text(child.stderr)]);
  const [code] = await once(child, "exit");
  const ms = performance.now() - started;
  const [stdout, stderr] = await output;
  assert.equal(code, 0, `${command.join(" ")}\n${stdout.slice(-2000)}\n${stderr.slice(-2000)}`);
  return { ms, mb: Number(readFileSync(report, "utf8")) / 1024, stdout };
}

function checkResults(calls, messages) {
  const results = messages
    .flatMap((message) => message.content)
    .filter((block) => block.type === "tool_result");
  assert.equal(results.length, calls.length, "tool results in the last request");
  for (const [index, [name, , wanted]] of calls.entries()) {
    const result = JSON.stringify(results[index]);
    assert(!results[index].is_error && result.includes(wanted), `${name}: ${result.slice(0, 500)}`);
  }
}
