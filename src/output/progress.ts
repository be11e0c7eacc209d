import type { RunEvent, RunResult } from "../protocol/events.js";
import { formatDuration } from "../util/duration.js";
import { firstLine, formatCost, oneLine, plural } from "../util/text.js";
import { inertText } from "./inert.js";
import { overclaims, proofLines } from "./proof-table.js";
import { calledModel, culpritLines, modelLine, subjectOf, trialLine } from "./run-record.js";

const STEP_CHARS = 160;
const MESSAGE_CHARS = 1000;

/** What a person who reads the CI log is told of an event: a short line or two, or nothing. */
export function progressOf(event: RunEvent): string {
  const indent = event.parent_id === undefined ? "" : "  ";
  return linesOf(event)
    .map((line) => `agent: ${indent}${inertText(line)}\n`)
    .join("");
}

function linesOf(event: RunEvent): string[] {
  const step = (text: string): string[] => [oneLine(text.slice(0, STEP_CHARS * 10), STEP_CHARS)];
  const message = (text: string): string[] => [oneLine(text, MESSAGE_CHARS)];
  switch (event.type) {
    case "run_start":
      return message(
        `${event.model || "no model"}, policy ${event.policy}, sandbox ${event.sandbox}`,
      );
    case "attempt":
      return step(`attempt ${event.attempt}: ${modelLine(event)}`);
    case "assistant":
      return event.text.trim() ? step(`turn ${event.turn}: ${event.text}`) : [];
    case "tool_call":
      return step(`> ${event.name} ${subjectOf(event.input)}`);
    case "permission":
      return event.decision === "deny" ? message(`denied: ${event.reason}`) : [];
    case "tool_result":
      return event.is_error && !event.content.startsWith("Denied: ")
        ? step(`${event.name} failed: ${event.content}`)
        : [];
    case "user_message":
      if (event.kind === "gate") return step(`back to the model: ${firstLine(event.text)}`);
      return step(`${event.kind.replace("_", "-")} message: ${event.text}`);
    case "trial":
      return step(`${trialLine(event.purpose, event)}, ${formatDuration(event.duration_ms)}`);
    case "gate":
      // Only the result tells whether tests were counted.
      if (overclaims(event)) return [];
      return (event.passed ? step : message)(
        `gate ${event.name} ${event.passed ? "passed" : "failed"}: ${firstLine(event.detail)}`,
      );
    case "retry":
      return message(
        `retry ${event.attempt} in ${formatDuration(event.delay_ms)}: ${event.message}`,
      );
    case "compaction":
      return [`compacted from ${event.tokens_before} to ${event.tokens_after} tokens`];
    case "command":
      return event.text.split("\n", 40).flatMap((line) => step(`/${event.name}: ${line}`));
    case "hook":
      return event.message ? step(`${event.event} hook ${event.outcome}: ${event.message}`) : [];
    case "control":
      return event.accepted ? [] : message(`control message refused: ${event.message}`);
    case "warning":
      return message(`warning: ${event.message}`);
    case "result":
      return [
        ...causeOf(event).flatMap(message),
        ...proofLines(event).map((line, index) => (index > 0 ? `  ${line}` : line)),
        ...(event.cause === "not_reproduced" && !calledModel(event)
          ? message(event.text ?? "")
          : []),
        ...culpritLines(event),
        verdictOf(event),
      ];
    default:
      return [];
  }
}

/** A failed gate says more than the error: its causes come first, and its next step last. */
function causeOf({ error, gates }: RunResult): string[] {
  const gate = gates.find(({ passed, detail }) => !passed && firstLine(detail) === error?.message);
  const lines = (gate?.detail ?? error?.message)?.split("\n").filter((line) => line.trim()) ?? [];
  // The last gate's own line has just given its first.
  if (gate && gate === gates.findLast((each) => !overclaims(each))) lines.shift();
  return lines.length > 20 ? [...lines.slice(0, 10), "…", ...lines.slice(-10)] : lines;
}

function verdictOf(result: RunResult): string {
  const status = result.status === "success" ? "success" : `${result.status} (${result.reason})`;
  const changed = result.changed_files.length;
  const time = formatDuration(result.duration_ms);
  return [
    status,
    ...(changed > 0 ? [`${plural(changed, "file")} changed`] : []),
    ...(calledModel(result)
      ? [plural(result.turns, "turn"), time, formatCost(result.cost_usd)]
      : [time]),
  ].join(", ");
}
