import { parseCommand } from "../commands/registry.js";
import { MAX_TASK_BYTES, readAttachments, readTask } from "../context/task.js";
import { ConfigError } from "../protocol/ending.js";
import type { UserBlock } from "../protocol/messages.js";
import type { RunScope } from "./scope.js";

/** What the command line tells the run to do. */
export interface Opening {
  task: string;
  followUps: string[];
  attachments: UserBlock[];
}

const CARRY_ON = "Go on with the task from where you stopped.";

export async function readOpening({ options, stdin }: RunScope): Promise<Opening> {
  const file = options.task === "-" ? "-" : options.taskFile;
  const followUps = [...(options.followUp ?? [])];
  const given = file === undefined ? options.task : await readTask(file, stdin);
  const task = given ?? followUps.shift() ?? CARRY_ON;
  if (task.trim() === "") {
    throw new ConfigError(
      "input",
      "The task is empty. Say what to do, with --task or --task-file.",
    );
  }
  if (Buffer.byteLength(task) > MAX_TASK_BYTES) {
    throw new ConfigError("input", "The task is over the limit of 2 MiB. Put data into --attach.");
  }
  if (!options.attach?.length) return { task, followUps, attachments: [] };
  const { imageBlock } = await import("../tools/image.js");
  return { task, followUps, attachments: await readAttachments(options.attach, stdin, imageBlock) };
}

/** If not, a missing key matters only once a command does call the model. */
export function surelyCallsModel(
  { task, followUps }: Opening,
  builtIn: readonly string[],
): boolean {
  return [task, ...followUps].some((text) => {
    const name = parseCommand(text)?.name.toLowerCase();
    return name === undefined || name === "btw" || !builtIn.includes(name);
  });
}
