/** Calls as `tests`, `--calls` and the flags of `explain` write them. */
import { factsOf } from "../../protocol/built-in-tools.js";
import type { JsonObject } from "../../protocol/messages.js";
import { Mistake, type Policy, type SampleCall } from "../policy.js";

export function toolCall(call: SampleCall): [name: string, input: JsonObject] {
  const { kind, subject, with: input = {} } = call;
  if (kind === "run") return ["Bash", { command: subject }];
  if (kind === "tool") return [subject, input];
  if (kind === "fetch") {
    return ["WebFetch", { url: subject.includes("://") ? subject : `https://${subject}` }];
  }
  return [kind === "read" ? "Read" : "Write", { file_path: subject }];
}

/** Refuses `tool: Read` and its like, as the decision on such a tool depends on its input. */
export function checkCall(call: SampleCall, policy?: Policy): SampleCall {
  const { kind, subject } = call;
  if (call.with && kind !== "tool") throw new Mistake('"with" belongs on a call of a tool.');
  const byName = ["tool", "none", ...(policy?.allow.fetch.length ? [] : ["fetch"])];
  if (kind !== "tool" || byName.includes(factsOf(subject).rules)) return call;
  throw new Mistake(
    `${subject} is judged by its input. Use run, read, write or fetch instead of tool.`,
  );
}
