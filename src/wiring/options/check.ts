import { refuse } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import { isJsonObject } from "../../protocol/messages.js";
import { nearest } from "../../util/nearest.js";
import type { OptionRow } from "../../util/option.js";
import { orUndefined } from "../../util/or-undefined.js";
import { OPTION_ROWS, type RunOptions } from "./table.js";

/** The options that are no flags, with what to give for each. */
const NO_FLAGS: Record<string, [string, (value: object) => boolean]> = {
  onEvent: ["a function", (value) => typeof value === "function"],
  signal: ["an AbortController's `signal`", (value) => value instanceof AbortSignal],
  env: ["an object of strings", isEnvironment],
  stdin: ["a stream of bytes", (value) => Symbol.asyncIterator in value],
  client: ["a Model, with `call` and `info`", (value) => "call" in value && "info" in value],
};
/** With more, an attempt would begin with most of its share spent, and be told to wrap up. */
const MAX_STEPS = 3;

/** Null is unset, where it would lift a cap. What a run could not even begin with is left out. */
export function readOptions(passed: RunOptions): { options: RunOptions; fault?: string } {
  const entries = Object.entries(isJsonObject(passed) ? passed : {});
  const options = Object.fromEntries(entries.map(([key, value]) => [key, value ?? undefined]));
  let fault: string | undefined;
  for (const [key, [wanted, fits]] of Object.entries(NO_FLAGS)) {
    if (options[key] === undefined || fits(Object(options[key]))) continue;
    // The value is not shown, as it may hold a secret.
    fault ??= `The option ${key} has the wrong type. Give ${wanted}.`;
    delete options[key];
  }
  return { options, fault };
}

function isEnvironment(value: object): boolean {
  const isFlat = Object.values(value).every((each) => each == null || typeof each === "string");
  return isFlat && Object.prototype.toString.call(value) === "[object Object]";
}

export function checkOptions(options: RunOptions, warn: Warn): void {
  checkValues("run", OPTION_ROWS, options, warn);
  refuseContradictions(options);
  if (options.escalate?.length) checkEscalation(options, options.escalate.length);
}

/** Plain JavaScript can pass anything, and a misspelt gate would be one that cannot fail. */
export function checkValues(
  caller: string,
  rows: [string, OptionRow][],
  options: object,
  warn: Warn,
): void {
  const keys = [...rows.map(([key]) => key), ...Object.keys(NO_FLAGS)];
  for (const [key, { value }] of rows) {
    const given: unknown = Reflect.get(options, key);
    const wanted = given === undefined ? undefined : value.expects(given);
    if (!wanted) continue;
    const shown = typeof given === "number" ? given : orUndefined(() => JSON.stringify(given));
    refuse(`The option ${key} is ${shown ?? `of type ${typeof given}`}. Give ${wanted}.`);
  }
  for (const key of Object.keys(options).filter((each) => !keys.includes(each))) {
    const near = nearest(key, keys);
    if (near) refuse(`${caller}() has no option ${key}. Did you mean ${near}?`);
    warn("unknown_option", `${caller}() has no option ${key}, so it has no effect.`);
  }
}

function refuseContradictions(options: RunOptions): void {
  const { task, taskFile, attach = [], control, resume, followUp = [] } = options;
  if (task !== undefined && taskFile !== undefined) refuse("Give --task or --task-file, not both.");
  if (task === undefined && taskFile === undefined && resume === undefined) {
    refuse('There is no task. Give one with --task "…" or --task-file FILE.');
  }
  if ([task, taskFile, ...attach, control && "-"].filter((source) => source === "-").length > 1) {
    refuse(
      "Stdin can serve only one of the task, an attachment and --control. Use a file for the rest.",
    );
  }
  if (
    options.confirmFindings !== undefined &&
    (options.escalate?.length || options.secondOpinion)
  ) {
    refuse("A review makes no patch. Leave out --escalate and --second-opinion.");
  }
  if (followUp.some((text) => text.trim() === ""))
    refuse("A --follow-up is empty. Give it a text.");
}

function checkEscalation(options: RunOptions, steps: number): void {
  const { prove, verify, requireCall, requireChanges, requireReport, outputSchema } = options;
  const lists = [prove, verify, requireCall].some((each) => each?.length);
  if (!(lists || requireChanges || requireReport || outputSchema || options.secondOpinion)) {
    refuse("--escalate needs a gate to tell that an attempt failed. Add one, such as --prove.");
  }
  if (steps > MAX_STEPS) refuse(`--escalate takes at most ${MAX_STEPS} steps.`);
  if (options.control)
    refuse("A new attempt would lose the messages of --control. Leave it or --escalate out.");
}
