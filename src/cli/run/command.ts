import type { Command, CommanderError } from "commander";
import { inertJson } from "../../output/inert.js";
import { progressOf } from "../../output/progress.js";
import type { Ending } from "../../protocol/ending.js";
import type { RunEvent } from "../../protocol/events.js";
import { prove, run } from "../../run.js";
import { PROVE_ROWS } from "../../wiring/options/prove.js";
import { OPTION_ROWS, type RunOptions } from "../../wiring/options/table.js";
import { addRunFlags } from "./flags.js";
import { exitWhenWritten, watchProcess } from "./signals.js";

interface Flags extends RunOptions {
  var?: Record<string, string>;
  quiet?: boolean;
  github?: boolean;
}

export const RUN_HELP = `
Examples:
  agent run --task "Fix the failing test" --policy ci.yaml --prove "npm test" --patch fix.patch
  git diff main | agent run --task "Review this" --attach - --fail-on error > events.ndjson

Stdout is NDJSON, and its last line is always the result. The exit code:
  0 success   1 failed     2 config_error     3 denied
  4 limit     5 api_error  70 internal_error  128+N aborted by signal N`;

const PROVE_HELP = `
Examples:
  agent prove --base origin/main --prove "npm test" --allow-known-failures --allow-test-updates
  agent prove --apply fix.patch --prove "pytest" --require-fix

The events, the result and the exit code are those of agent run. The checkout is left as it was.`;

const SMALL_HEAP = "--heap-growing-percent=20 --semi-space-growth-factor=1";

const STRAY_WORD =
  'A word belongs to no flag. Give the task as --task "Fix it", and put quotes round each value that has spaces.';

/** A mistake in the flags of `agent run` or `agent prove`, which still owes its caller a result. */
export class BadRunFlags extends Error {}

export function addRunCommand(program: Command): void {
  const running = program.command("run").description("Run one task to its end");
  endsWithResult(addRunFlags(running, OPTION_ROWS), run).addHelpText("after", RUN_HELP);
  const proving = program.command("prove").description("Judge anyone's patch, with no model");
  endsWithResult(addRunFlags(proving, PROVE_ROWS), prove).addHelpText("after", PROVE_HELP);
}

function endsWithResult(command: Command, work: typeof run): Command {
  return command
    .configureOutput({ outputError: () => {} })
    .exitOverride((error: CommanderError) => {
      if (error.exitCode === 0) throw error;
      const isStray = error.code === "commander.excessArguments" && work === run;
      const cause = isStray ? STRAY_WORD : error.message.replace(/^error: /, "").replace("\n", " ");
      throw new BadRunFlags(`${cause} (See agent ${command.name()} --help.)`);
    })
    .action((flags: Flags) => runAndExit(work, flags));
}

export function refuseRun({ message }: BadRunFlags): Promise<void> {
  const flags = {
    quiet: process.argv.includes("--quiet"),
    github: !process.argv.includes("--no-github"),
  };
  return runAndExit(run, flags, { reason: "usage", message });
}

async function runAndExit(
  work: typeof run,
  { var: vars, quiet, github, ...options }: Flags,
  refusal?: Ending,
): Promise<void> {
  const stop = watchProcess();
  // Each trial of a large suite leaves garbage, which V8 would let grow to four times what is in use.
  if (options.prove) (await import("node:v8")).setFlagsFromString(SMALL_HEAP);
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
  const result = await work({ ...options, vars, onEvent, signal: stop.signal });
  exitWhenWritten(result.exit_code, stop.signal);
}
