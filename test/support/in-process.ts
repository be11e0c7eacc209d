/** The command without a process of its own, whose start costs more than most of its work. */
import { Readable } from "node:stream";
import { Command } from "commander";
import { onTestFinished, vi } from "vitest";
import { runProgram } from "../../src/cli/program.js";
import { addRunFlags } from "../../src/cli/run/flags.js";
import { run } from "../../src/run.js";
import { OPTION_ROWS } from "../../src/wiring/options/table.js";
import { BIN, checkedRun, credentialsFor, environment, ROOT } from "./agent.js";

/**
 * As `runAgent`, by the library's `run()`. A test of stdin, stderr, signals, bad flags, runs at once
 * or what a process leaves behind needs `runAgent`.
 */
export async function runInProcess(args, { api = undefined, env = {}, cwd = ROOT } = {}) {
  const command = addRunFlags(new Command().exitOverride(), OPTION_ROWS);
  const { var: vars, quiet, github, ...options } = command.parse(args, { from: "user" }).opts();
  let stdout = "";
  const onEvent = (event) => {
    stdout += `${JSON.stringify(event)}\n`;
  };
  const { exit_code } = await inTurn({ env: { ...credentialsFor(api), ...env }, cwd }, (signal) =>
    run({ ...options, vars, onEvent, signal }),
  );
  return checkedRun({ code: exit_code, stdout });
}

/** `doctor --compare` listens for these until its process ends. */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** As `agent`, but not for `run` and `prove`, which end their process. */
export function agentInProcess(args, { cwd = ROOT, env = {}, input = "" } = {}) {
  return inTurn({ env, cwd }, async () => {
    const seen = { stdout: "", stderr: "" };
    const spies = ["stdout", "stderr"].map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((text, written) => {
        seen[name] += text;
        written?.();
        return true;
      }),
    );
    spies.push(
      vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(input)])),
    );
    const listeners = SIGNALS.flatMap((name) => process.listeners(name));
    try {
      await runProgram([process.execPath, BIN, ...args]);
      return { code: process.exitCode ?? 0, ...seen };
    } finally {
      process.exitCode = undefined;
      for (const spy of spies) spy.mockRestore();
      for (const name of SIGNALS)
        for (const each of process.listeners(name))
          if (!listeners.includes(each)) process.off(name, each);
    }
  });
}

let queue = Promise.resolve();

/** A process has one environment and one folder, so each piece of work waits for the last. */
function inTurn({ env, cwd }, work) {
  const stop = new AbortController();
  const ended = queue.then(() => {
    const ours = { env: { ...process.env }, cwd: process.cwd() };
    moveTo({ env: environment(env), cwd });
    return work(stop.signal).finally(() => moveTo(ours));
  });
  queue = ended.catch(() => {});
  // A test that times out must not leave its environment to the next.
  onTestFinished(async () => {
    stop.abort();
    await queue;
  });
  return ended;
}

function moveTo({ env, cwd }) {
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env))
    if (value !== undefined) process.env[name] = value;
}
