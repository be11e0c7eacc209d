import { Channel } from "../../engine/channel.js";
import type { Ending } from "../../protocol/ending.js";
import type { MessageId } from "../../protocol/events.js";
import { readLines } from "../../util/streams.js";
import type { RunContext } from "../lifecycle/context.js";

const MAX_LINE_CHARS = 2 ** 20;
export const ABORTED: Ending = { reason: "control", message: "An abort message ended the run." };

export type ControlMessage = { id: MessageId } & (
  | { type: "steer" | "follow_up" | "btw" | "command"; text: string }
  | { type: "abort" }
  | { type: "invalid"; problem: string }
);

/** Reads at once, so that what was sent before the run began is there when it does. */
export function readControl(run: RunContext): Channel<ControlMessage> {
  const messages = new Channel<ControlMessage>();
  const take = (message: ControlMessage): void => {
    // The others need the engine, but a set-up can be long.
    if (message.type === "abort" && !run.events.hasStarted) {
      run.events.emit({ type: "control", id: message.id, accepted: true });
      run.abort(ABORTED);
    } else messages.push(message);
  };
  const pump = async (): Promise<void> => {
    for await (const line of readLines(run.stdin(), MAX_LINE_CHARS)) {
      if (line === undefined) messages.push(invalid(null, "The line is over the limit of 1 MiB."));
      else if (line.trim() !== "") take(parse(line));
    }
  };
  pump().catch((error: unknown) => messages.push(invalid(null, `Stdin failed: ${error}`)));
  return messages;
}

function parse(line: string): ControlMessage {
  let fields: { id?: unknown; type?: unknown; text?: unknown };
  try {
    fields = JSON.parse(line) ?? {};
  } catch {
    return invalid(null, 'The line is not JSON. Send one object a line, such as {"type":"abort"}.');
  }
  const { type, text } = fields;
  const id = typeof fields.id === "string" || typeof fields.id === "number" ? fields.id : null;
  if (type === "abort") return { id, type };
  if (type !== "steer" && type !== "follow_up" && type !== "btw" && type !== "command") {
    return invalid(id, '"type" must be steer, follow_up, btw, command or abort.');
  }
  if (typeof text !== "string" || text.trim() === "")
    return invalid(id, `A ${type} needs a "text".`);
  return { id, type, text };
}

function invalid(id: MessageId, problem: string): ControlMessage {
  return { id, type: "invalid", problem };
}
