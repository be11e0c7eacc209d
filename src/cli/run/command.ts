import type { Command, CommanderError } from "commander";
import { inertJson } from "../../output/inert.js";
import { progressOf } from "../../output/progress.js";
import type { Ending } from "../../protocol/ending.js";
import type { RunEvent } from "../../protocol/events.js";
import { run } from "../../run.js";
import type { RunOptions } from "../../wiring/options/table.js";
import { addRunFlags } from "./flags.js";
import { exitWhenWritten, watchProcess } from "./signals.js";

interface Flags extends RunOptions {
  var?: Record<string, string>;
  quiet?: boolean;
  github?: boolean;
}

export const RUN_HELP = `
Examples:
  agent run --task "Fix the failing test" --policy ci.yaml --verify "npm test" --patch fix.patch
  git diff main | agent run --task "Review this" --attach - --fail-on error > events.ndjson

Stdout is NDJSON, and its last line is always the result. The exit code:
  0 success   1 failed     2 config_error     3 denied
  4 limit     5 api_error  70 internal_error  128+N aborted by signal N`;

const STRAY_WORD =
  'A word belongs to no flag. Give the task as --task "Fix it", and put quotes round each value that has spaces.';

/** A mistake in the flags of `agent run`, which still owes its caller a result. */
export class BadRunFlags extends Error {}

export function addRunCommand(program: Command): void {
  addRunFlags(program.command("run").description("Run one task to its end"))
    .addHelpText("after", RUN_HELP)
    .configureOutput({ outputError: () => {} })
    .exitOverride((error: CommanderError) => {
      if (error.exitCode === 0) throw error;
      const isStray = error.code === "commander.excessArguments";
      throw new BadRunFlags(isStray ? STRAY_WORD : error.message);
    })
    .action((flags: Flags) => runAndExit(flags));
}

export function refuseRun({ message }: BadRunFlags): Promise<void> {
  const cause = message.replace(/^error: /, "").replace("\n", " ");
  const flags = {
    quiet: process.argv.includes("--quiet"),
    github: !process.argv.includes("--no-github"),
  };
  return runAndExit(flags, { reason: "usage", message: `${cause} (See agent run --help.)` });
}

async function runAndExit(
  { var: vars, quiet, github, ...options }: Flags,
  refusal?: Ending,
): Promise<void> {
  const stop = watchProcess();
  if (refusal) stop.abort(refusal);
  const toStderr = (text: string): void => void (text && process.stderr.write(text));
  const toGitHub =
    github && process.env.GITHUB_ACTIONS === "true"
      ? (await import("../../output/github/step-output.js")).githubOutput(process.env, toStderr)
      : undefined;
  const onEvent = (event: RunEvent): void => {
    process.stdout.write(`${inertJson(event)}\n`);
    toGitHub?.(event);
    if (!quiet) toStderr(progressOf(event));
  };
  const result = await run({ ...options, vars, onEvent, signal: stop.signal });
  exitWhenWritten(result.exit_code, stop.signal);
}
