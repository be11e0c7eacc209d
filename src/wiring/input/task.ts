import { BUILT_IN_NAMES } from "../../commands/built-in.js";
import { parseCommand } from "../../commands/registry.js";
import { MAX_TASK_BYTES, readAttachments, readTask } from "../../context/task.js";
import type { Input } from "../../engine/inbox.js";
import type { QueryEngine } from "../../engine/query-engine.js";
import type { Gates } from "../../gates/gates.js";
import type { Hooks } from "../../hooks/hooks.js";
import { ConfigError } from "../../protocol/ending.js";
import { textBlock, type UserBlock } from "../../protocol/messages.js";
import type { Shell } from "../../protocol/shell.js";
import type { ChangeTracker } from "../../protocol/workspace.js";
import type { RunConfig } from "../config.js";
import type { RunContext } from "../lifecycle/context.js";
import type { Messages, SharedContext } from "./messages.js";

/** What the command line tells the run to do. */
export interface Task {
  text: string;
  followUps: string[];
  attachments: UserBlock[];
}

/** An engine, and what it begins with. */
export interface Attempt {
  engine: QueryEngine;
  messages: Messages;
  context: SharedContext;
  input: Input;
}

interface FirstInputParts {
  task: Task;
  messages: Messages;
  hooks: Hooks | undefined;
  changes: ChangeTracker;
  gates: Gates;
  shell: Shell;
  /** Each attempt hears the SessionStart hooks, since their work is undone too. */
  isFirst: boolean;
}

const CARRY_ON = "Go on with the task from where you stopped.";

export async function loadTask({ options, stdin }: RunContext): Promise<Task> {
  const file = options.task === "-" ? "-" : options.taskFile;
  const followUps = options.followUp ?? [];
  const given = file === undefined ? options.task : await readTask(file, stdin);
  const task = given ?? CARRY_ON;
  if (task.trim() === "") {
    throw new ConfigError(
      "input",
      "The task is empty. Say what to do, with --task or --task-file.",
    );
  }
  if (Buffer.byteLength(task) > MAX_TASK_BYTES) {
    throw new ConfigError("input", "The task is over the limit of 2 MiB. Put data into --attach.");
  }
  if (!options.attach?.length) return { text: task, followUps, attachments: [] };
  const { imageBlock } = await import("../../tools/files/image.js");
  return {
    text: task,
    followUps,
    attachments: await readAttachments(options.attach, stdin, imageBlock),
  };
}

/** The task and its attachments, once the SessionStart hooks have had their say. */
export function firstInput(
  run: RunContext,
  config: RunConfig,
  { task, messages, hooks, changes, gates, shell, isFirst }: FirstInputParts,
): Input {
  const { state } = config;
  const texts = [task.text, ...task.followUps];
  if (!surelyCallsModel(texts, BUILT_IN_NAMES))
    for (const text of texts) messages.refuseAmbiguous(text);
  return async (step) => {
    messages.pendingData.push(...task.attachments);
    if (hooks) {
      if (isFirst) run.teardown.defer("last", () => hooks.sessionEnd("other", run.step));
      const source = run.options.resume === undefined ? "startup" : "resume";
      await changes.ready;
      const started = await hooks.sessionStart(source, state.model, step);
      if (started.ending) return { ending: started.ending };
      const refused = shell.setVariables(started.variables ?? {});
      if (refused.length > 0) {
        const why = "which commands do not get: the run keeps those under its own control";
        run.events.warn("hook", `CLAUDE_ENV_FILE sets ${refused.join(", ")}, ${why}.`);
      }
      if (started.context) messages.pendingData.push(textBlock(started.context));
    }
    const { ending, text } = await gates.start();
    if (ending) return { ending };
    if (text) messages.pendingData.push(textBlock(text));
    return messages.take(task.text, step);
  };
}

/** If not, a missing key matters only once a command does call the model. */
export function surelyCallsModel(texts: readonly string[], builtIn: readonly string[]): boolean {
  return texts.some((text) => {
    const name = parseCommand(text)
      ?.name.toLowerCase()
      .replace(/^builtin:/, "");
    return name === undefined || name === "btw" || !builtIn.includes(name);
  });
}
