import type { Finding } from "../../protocol/events.js";
import { clip } from "../../util/text.js";
import { asPlain } from "../findings.js";
import { inertText } from "../inert.js";
import {
  deniedCalls,
  findingsOf,
  kindOf,
  passed,
  type RunRecord,
  statusLine,
} from "../run-record.js";

/** A runner keeps ten annotations of each level from a step, and 4,096 characters of each. */
const MAX_PER_LEVEL = 10;
const MAX_CHARS = 4000;

const LEVELS = { error: "error", warning: "warning", note: "notice" } as const;

export interface Annotation extends Partial<Pick<Finding, "path" | "line" | "end_line">> {
  severity: Finding["severity"];
  title: string;
  message: string;
}

/** The most important first, since only the first few are kept. */
export function annotationsOf(run: RunRecord): Annotation[] {
  const error = (title: string, message: string) =>
    ({ severity: "error", title, message }) as const;
  const warning = (title: string, message: string) =>
    ({ severity: "warning", title, message }) as const;
  const failedGates = run.gates.filter((gate) => !gate.passed);
  // A refusal can end a run in the middle of a repair, and no gate speaks of that.
  const byGate = run.status === "failed" && run.reason !== "refusal" && failedGates.length > 0;
  const explained = passed(run) || byGate;
  return [
    ...(explained
      ? []
      : [error(`${kindOf(run)}: ${statusLine(run)}`, run.error?.message ?? run.reason)]),
    ...failedGates.map((gate) => error(`Gate failed: ${gate.name}`, gate.detail)),
    ...run.warnings
      .filter(({ code }) => code === "no_sandbox")
      .map(({ message }) => warning("No sandbox", message)),
    ...findingsOf([run])
      .map(asPlain)
      .map(({ details, ...finding }) => ({
        ...finding,
        title: "Agent finding",
        message: finding.message + (finding.evidence ? details : ""),
      })),
    ...deniedCalls(run).map(({ call, reason, suggestion }) =>
      warning(`Denied: ${call}`, suggestion ? `${reason}\nTo allow it:\n${suggestion}` : reason),
    ),
  ];
}

/** Workflow commands, a line each. The last of a full level counts those that did not fit. */
export function workflowCommands(annotations: readonly Annotation[]): string {
  const kept = Object.keys(LEVELS).flatMap((level) => {
    const all = annotations.filter(({ severity }) => severity === level);
    const last = all[MAX_PER_LEVEL - 1];
    if (!last || all.length === MAX_PER_LEVEL) return all;
    const message = `${all.length - MAX_PER_LEVEL + 1} more are in the summary and the result.`;
    const rest = { severity: last.severity, title: "Agent run", message };
    return [...all.slice(0, MAX_PER_LEVEL - 1), rest];
  });
  return kept.map(command).join("");
}

function command({ severity, title, message, path, line, end_line }: Annotation): string {
  const properties = Object.entries({ file: path, line, endLine: end_line, title })
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encode(String(value), /[%\n:,]/g)}`);
  const text = encode(clip(message, MAX_CHARS), /[%\n]/g);
  return `::${LEVELS[severity]} ${properties.join(",")}::${text}\n`;
}

function encode(text: string, special: RegExp): string {
  return inertText(text).replace(special, encodeURIComponent);
}
