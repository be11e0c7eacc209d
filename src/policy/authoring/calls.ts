/** Calls as `tests`, `--calls` and the flags of `explain` write them. */
import type { JsonObject } from "../../protocol/messages.js";
import type { Call } from "../policy.js";
import { Mistake } from "../policy.js";
import { FILE_TOOLS } from "../tool-rules.js";

export function toolCall({ kind, subject }: Call): [name: string, input: JsonObject] {
  if (kind === "run") return ["Bash", { command: subject }];
  if (kind === "tool") return [subject, {}];
  return [kind === "read" ? "Read" : "Write", { file_path: subject }];
}

/** A built-in tool gets no decision by its name alone. */
export function checkCall(call: Call): Call {
  const { kind, subject } = call;
  if (kind !== "tool" || (subject !== "Bash" && !FILE_TOOLS.has(subject))) return call;
  throw new Mistake(`${subject} is judged by its input. Use run, read or write instead of tool.`);
}
