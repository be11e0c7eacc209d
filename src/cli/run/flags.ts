import { type Command, InvalidArgumentError } from "commander";
import { DEFAULT_MODEL } from "../../model/catalogue.js";
import { PROVIDERS } from "../../model/options.js";
import { SEVERITIES } from "../../protocol/events.js";
import { EFFORTS } from "../../protocol/model.js";
import { DURATION_FORMS, parseDuration } from "../../util/duration.js";
import { many, variables } from "../options.js";

export function addRunFlags(command: Command): Command {
  command
    .optionsGroup("The task:")
    .option("--task <text>", "the task, or a slash command; - is stdin", once)
    .option("--task-file <file>", "the same, from a file", path)
    .option("--attach <file>", "text or an image to work on; - is stdin (repeatable)", many)
    .option(
      "--follow-up <text>",
      "a message or command for when the model would stop (repeatable)",
      many,
    )
    .option("--instructions <text>", "appended to the system prompt")
    .option("--plan", "plan mode: nothing may change, and the answer is the plan")
    .option("--control", "read control messages from stdin while running")

    .optionsGroup("Permission:")
    .option("--policy <file>", "the permission policy (default: read-only)", path)
    .option("--var <name=value>", "fills ${NAME} in the policy's rules (repeatable)", variables)
    .option("--cwd <dir>", "the workspace (default: .)", path)
    .option(
      "--trusted-ref <ref>",
      "take the policy, instructions, skills and commands from this git ref",
      path,
    )

    .optionsGroup("The model:")
    .option("--model <id>", `(default: ${DEFAULT_MODEL})`, word)
    .option("--effort <level>", EFFORTS.join(", "), oneOf(EFFORTS))
    .option("--provider <name>", PROVIDERS.join(", "), oneOf(PROVIDERS))

    .optionsGroup("Limits (a duration is 500ms, 90s, 15m or 1h):")
    .option("--max-turns <n>", "model calls of the main loop (default: 100)", whole(1))
    .option("--max-cost <usd>", "hard cap on all model calls, or none (default: 5)", dollars)
    .option("--max-total-tokens <n>", "hard cap on input, cache and output tokens", whole(1))
    .option("--timeout <duration>", "the whole run (default: 30m)", duration)
    .option("--tool-timeout <duration>", "one tool call (default: 10m)", duration)
    .option("--idle-timeout <duration>", "a silent model stream (default: 2m)", duration)
    .option("--max-retries <n>", "for one model call (default: 8)", whole(0))
    .option("--max-denials <n>", "denials tolerated (default: 20)", whole(0))
    .option("--context-window <tokens>", "compact before the prompt outgrows this", whole(1000))

    .optionsGroup("Gates:")
    .option("--verify <command>", "must exit 0 (repeatable)", many)
    .option("--require-changes", "the workspace must have changed")
    .option(
      "--require-call <pattern>",
      "this command or tool must have succeeded (repeatable)",
      many,
    )
    .option("--require-report", "the model must call Report")
    .option("--output-schema <file>", "the report's output must satisfy this JSON Schema", path)
    .option(
      "--fail-on <severity>",
      `no finding at or above ${SEVERITIES.join(", ")}`,
      oneOf(SEVERITIES),
    )
    .option(
      "--max-repairs <n>",
      "how often a failed gate goes back to the model (default: 3)",
      whole(0),
    )

    .optionsGroup("Files and output:")
    .option("--patch <file>", "write the run's changes for git apply", path)
    .option("--session <file>", "write a session file", path)
    .option("--resume <file>", "continue a session file, and append to it", path)
    .option("--replay <file>", "take the model's replies from a session file", path)
    .option("--memory <file>", "notes kept from run to run", path)
    .option("--debug-log <file>", "write full requests and replies", path)
    .option("--deltas", "add text_delta events")
    .option("--quiet", "no progress on stderr")
    .option("--no-github", "no step summary, step outputs or annotations");
  refuseFlagsAsValues(command);
  return command;
}

/** `--instructions $UNSET --require-changes` would drop the gate, and the run could pass. */
function refuseFlagsAsValues({ options }: Command): void {
  for (const option of options.filter(({ required }) => required)) {
    const { parseArg } = option;
    option.argParser((value: string, earlier: unknown) => {
      const [name] = value.split("=", 1);
      if (options.some(({ long }) => long === name)) {
        throw new InvalidArgumentError(
          "That is a flag, so the value is missing. Is a variable unset?",
        );
      }
      return parseArg ? parseArg(value, earlier) : value;
    });
  }
}

/** A second policy or task would silently void the first. */
function once(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("It is given twice. Give it once.");
  return value;
}

/** An empty value is nearly always a variable that was not set. */
function path(value: string, earlier: string | undefined): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is empty. Is a variable unset?");
  return once(value, earlier);
}

function word(value: string): string {
  if (/^\S+$/.test(value.trim())) return value.trim();
  throw new InvalidArgumentError(`Expected a model id, such as ${DEFAULT_MODEL}.`);
}

function whole(least: number): (value: string) => number {
  return (value) => {
    if (/^\d{1,15}$/.test(value.trim()) && Number(value) >= least) return Number(value);
    throw new InvalidArgumentError(`Expected a whole number of at least ${least}.`);
  };
}

function dollars(value: string): number | "none" {
  if (value.trim().toLowerCase() === "none") return "none";
  if (/^\d*\.?\d+$/.test(value.trim()) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Expected an amount of USD above 0, such as 2.50, or none.");
}

function duration(value: string): number {
  const ms = parseDuration(value);
  if (ms === undefined) throw new InvalidArgumentError(`Expected ${DURATION_FORMS}.`);
  return ms;
}

function oneOf(values: readonly string[]): (value: string) => string {
  return (value) => {
    if (values.includes(value.toLowerCase())) return value.toLowerCase();
    throw new InvalidArgumentError(`Expected one of ${values.join(", ")}.`);
  };
}
