import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { blocksOf } from "../../test/support/fake-api/blocks.js";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { call, say } from "../../test/support/fake-api/steps.js";
import { AGENT, PEER } from "../agents.js";
import { settings } from "../settings.js";
import { emptyFolder } from "../workspace.js";

const ANSWER = "All done.";
const SLOW_COMMAND_MS = 7 * 60_000;
const TICK_MS = 10_000;

/** USD per million tokens of claude-sonnet-5-6. Output is the same for all, and is left out. */
const RATES = { input_tokens: 2, cache_read_tokens: 0.1, cache_write_tokens: 2.5 };
const HOUR_PREMIUM = 1.5;
/** Each rate of claude-opus-5-6 is this many times as high. */
const OPUS_FACTOR = 2;

export const ours = (...flags) => ({
  command: ({ task, stdin }) => [
    ...AGENT.toSpliced(1, 0, "--require", join(settings.root, "bench/bill/clock.cjs")),
    ...["run", "--task", task, "--policy", "ci.yaml", "--timeout", "2h", ...flags],
    ...(stdin ? ["--attach", "-"] : []),
  ],
  hasClock: true,
  showsAll: true,
});

export const theirs = ({ bare }) => ({
  command: ({ task }) => PEER.command.with(2, task).filter((word) => bare || word !== "--bare"),
  env: PEER.env,
});

/** Has an agent do a job, and gives what its prompts cost and how many due texts it left out. */
export async function price(agent, job) {
  let now = 0;
  let last;
  let turn = 0;
  const readerAt = new Map();
  const script = (body, index) => {
    if (JSON.stringify(body.system).includes("You give a second opinion")) {
      readerAt.set(index, body.model);
      return call(...job.readerCalls[readerAt.size - 1]);
    }
    assert(body.tools?.length > 0, "a request that is no turn of the job");
    last = body;
    if (agent.showsAll && turn > 0) checkRest(resultsIn(body).at(-1));
    const [name, input] = job.calls[turn++] ?? [];
    return name ? call(name, input) : say(ANSWER);
  };
  const dialect = { accepts: (path) => path.split("?")[0] === "/v1/messages" };
  const api = await startFakeApi(script, { lenient: !agent.showsAll, dialect, now: () => now });
  const [program, ...args] = agent.command(job);
  const child = spawn(program, args, {
    cwd: job.dir,
    env: {
      ...{ PATH: process.env.PATH, HOME: emptyFolder(), TMPDIR: emptyFolder(), ...agent.env },
      ...{ ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url },
    },
    stdio: ["pipe", "pipe", "pipe", ...(agent.hasClock ? ["ipc"] : [])],
  });
  child.stdin.end(job.stdin);
  const output = Promise.all([text(child.stdout), text(child.stderr)]);

  const waiting = join(job.dir, "clock/waiting");
  while (child.exitCode === null && child.signalCode === null) {
    await sleep(20);
    if (!existsSync(waiting)) continue;
    for (let waited = 0; waited < SLOW_COMMAND_MS; waited += TICK_MS) {
      now += TICK_MS;
      if (agent.hasClock) await tick(child, api);
    }
    rmSync(waiting);
  }
  const [stdout, stderr] = await output;
  await api.close();
  assert.equal(child.exitCode, 0, `${stdout.slice(-2000)}\n${stderr.slice(-2000)}`);
  assert.deepEqual([turn, api.rejected], [job.calls.length + 1, []]);

  const results = resultsIn(last);
  const missed = job.calls.flatMap(([, , ...due], i) =>
    due.filter((part) => !results[i].includes(part)),
  );
  if (agent.showsAll) assert.deepEqual(missed, [], "what the model was not shown");
  if (job.stdin)
    assert(JSON.stringify(last).includes(JSON.stringify(job.stdin.trim()).slice(1, -1)));
  assert.equal(readerAt.size, job.readerCalls?.length ?? 0);
  const perMillion = api.billed
    .flatMap((usage, index) => {
      const factor = readerAt.get(index)?.includes("opus") ? OPUS_FACTOR : 1;
      return Object.entries(RATES).map(([kind, rate]) => usage[kind] * rate * factor);
    })
    .reduce((sum, amount) => sum + amount, api.hourTokens * HOUR_PREMIUM);
  return { usd: perMillion / 1e6, missed: missed.length };
}

/** Moves checkrein's clock, and lets a refresh that came due reach the API before the next move. */
async function tick(child, api) {
  const before = api.refreshes;
  child.send(TICK_MS);
  const [due] = await once(child, "message");
  for (let tries = 0; due > 0 && api.refreshes === before && tries < 100; tries++) await sleep(20);
}

/** A result that leaves lines out must name a file that has them. */
function checkRest(result) {
  const gaps = [...result.matchAll(/\[… (\d+) lines …\]/g)].map(([, count]) => Number(count));
  const [, log] = /The whole output is in (.+)\]/.exec(result) ?? [];
  if (!log) return assert(!result.includes("[…"), result);
  const lines = readFileSync(log, "utf8").split("\n").length;
  assert(lines > gaps.reduce((sum, count) => sum + count, 0), log);
}

const resultsIn = ({ messages }) =>
  messages
    .flatMap(({ content }) => blocksOf(content))
    .filter(({ type }) => type === "tool_result")
    .map(({ content }) =>
      stripVTControlCharacters(
        blocksOf(content)
          .map((block) => block.text)
          .join("\n"),
      ),
    );
