/** What `--verify` and `--prove` share: how a gate's command runs, and how its failure is told. */

import type { CommandRun } from "../proof/evidence.js";
import { ConfigError, refuse } from "../protocol/ending.js";
import { asGateScript, type Shell } from "../protocol/shell.js";
import type { StopVerdict } from "../protocol/stop-check.js";
import { formatDuration } from "../util/duration.js";
import { oneLine } from "../util/text.js";
import type { GateContext } from "./gate.js";

export function refuseEmpty(flag: string, commands: string[]): void {
  if (commands.some((command) => /^\s*(#.*(\n\s*|$))*$/.test(command))) {
    refuse(`${flag} is empty, so it could never fail. Give it a command, such as 'npm test'.`);
  }
}

/** `prelude` is shell code of ours that goes first. Throws if the sandbox cannot start it. */
export async function runCommand(
  { toolTimeoutMs, grantsFor }: GateContext,
  shell: Shell,
  command: string,
  signal: AbortSignal,
  prelude = "",
  limitMs = Infinity,
): Promise<CommandRun> {
  const timeoutMs = Math.min(toolTimeoutMs, limitMs);
  // Not cut: events are masked later, and half a secret would not be found.
  const shown = `\`${oneLine(command, Infinity)}\``;
  const grants = await grantsFor?.(command);
  const script = (prelude && `${prelude}\n`) + asGateScript(command);
  const run = await shell.run(script, { signal, timeoutMs, grants, brief: true });
  if (run.sandboxFault !== undefined) {
    throw new ConfigError("sandbox", `${shown} could not start: ${run.sandboxFault}`);
  }
  const stopped = run.timedOut
    ? `timed out after ${formatDuration(timeoutMs)} (--tool-timeout)`
    : "was stopped";
  const wasStopped = run.timedOut || run.exitCode === null;
  return {
    command,
    wasStopped,
    timedOut: run.timedOut,
    passed: run.exitCode === 0 && !run.timedOut,
    what: `${shown} ${wasStopped ? stopped : `exited ${run.exitCode}`}`,
    output: run.output.trimEnd(),
    notes: run.notes,
  };
}

/** The hint is for the person who reads the result: the model cannot change the sandbox. */
export async function withHint(
  verdict: StopVerdict,
  failure: CommandRun | undefined,
  { hintFor }: GateContext,
): Promise<StopVerdict> {
  const hint = failure && (await hintFor?.(failure.command, failure.output));
  return hint ? { ...verdict, detail: `${verdict.detail}\n${hint}` } : verdict;
}
