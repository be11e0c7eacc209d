/** `agent run` without a process of its own, whose start costs more than most runs. */
import { Command } from "commander";
import { onTestFinished } from "vitest";
import { addRunFlags } from "../../src/cli/run/flags.js";
import { run } from "../../src/run.js";
import { OPTION_ROWS } from "../../src/wiring/options/table.js";
import { checkedRun, credentialsFor, environment, ROOT } from "./agent.js";

let isRunning = false;

/**
 * As `runAgent`, by the library's `run()`, and one at a time. A test of stdin, stderr, signals, bad
 * flags or what a process leaves behind needs `runAgent`.
 */
export async function runInProcess(args, { api = undefined, env = {}, cwd = ROOT } = {}) {
  const command = addRunFlags(new Command().exitOverride(), OPTION_ROWS);
  const { var: vars, quiet, github, ...options } = command.parse(args, { from: "user" }).opts();
  let stdout = "";
  const onEvent = (event) => {
    stdout += `${JSON.stringify(event)}\n`;
  };

  if (isRunning) throw new Error("Runs at once need runAgent: a process has one environment.");
  const ours = { env: { ...process.env }, cwd: process.cwd() };
  moveTo({ env: environment({ ...credentialsFor(api), ...env }), cwd });
  isRunning = true;
  const stop = new AbortController();
  const ended = run({ ...options, vars, onEvent, signal: stop.signal }).finally(() => {
    isRunning = false;
    moveTo(ours);
  });
  // A test that times out must not leave its environment to the next.
  onTestFinished(async () => {
    stop.abort();
    await ended;
  });
  return checkedRun({ code: (await ended).exit_code, stdout });
}

function moveTo({ env, cwd }) {
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env))
    if (value !== undefined) process.env[name] = value;
}
