import { posix } from "node:path";
import { type Denial, type Finding, type RunResult, SEVERITIES } from "../protocol/events.js";
import type { JsonObject } from "../protocol/messages.js";
import { oneLine } from "../util/text.js";

/** What every report is made from: a run's result, and the little else that it needs of the events. */
export interface RunRecord extends Omit<RunResult, "type" | "schema_version" | Widened> {
  /** A later release may know more of both. A log without a whole run is `incomplete`. */
  status: string;
  reason: string;
  exit_code: number | null;
  sandbox: string | null;
  /** Empty for `agent prove`. */
  model: string | null;
  repo_prefix: string;
  /** The text of the patch, from `report --patch`. */
  patch?: string;
  warnings: { code: string; message: string }[];
}

type Widened = "status" | "reason" | "exit_code" | "sandbox";

export function passed(run: Pick<RunRecord, "status" | "exit_code">): boolean {
  return run.status === "success" && run.exit_code === 0;
}

/** Such as `failed (verify)`. */
export function statusLine(run: RunRecord): string {
  return passed(run) ? "passed" : oneLine(`${run.status} (${run.reason})`, 100);
}

/** False for `agent prove` and for a run that ended early. Their reports show no turns or cost. */
export function calledModel(run: Pick<RunRecord, "turns" | "cost_usd">): boolean {
  return run.turns > 0 || run.cost_usd !== 0;
}

/** What a heading calls the run. */
export function kindOf(run: RunRecord): string {
  return run.model === "" ? "Proof" : "Agent run";
}

const TRIALS = new Map([
  ["baseline", "without the patch"],
  ["patched", "with the patch"],
  ["old_tests", "with the tests as they were"],
  ["without_fix", "with only the patch's tests"],
  ["repeat", "again, to rule out chance"],
  ["repeat_before", "without the patch again, to rule out chance"],
  ["bisect", "on an older commit"],
  ["hunk", "without a part of the patch"],
  ["old_harness", "with the test scripts as they were"],
  ["unsuppressed", "without the new suppressions"],
  ["without_output", "without the old build output"],
  ["repro", "of a finding's test"],
  ["repro_base", "of a finding's test on the base"],
  ["suggestion", "with a suggestion"],
]);

export function trialLine(
  purpose: string,
  trial: { passed?: unknown; timed_out?: unknown },
): string {
  const which = TRIALS.get(purpose) ?? `(${purpose.replaceAll("_", " ")})`;
  if (trial.timed_out === true) return `trial ${which}: timed out`;
  return `trial ${which}: ${trial.passed === true ? "exited 0" : "failed"}`;
}

export function culpritLines({ culprit }: Pick<RunRecord, "culprit">): string[] {
  return /^[\da-f]+$/.test(culprit ?? "") ? [`The failure begins with commit ${culprit}.`] : [];
}

/** Such as `claude-opus-5-6, effort high`. */
export function modelLine({ model, effort }: { model: string; effort: string | null }): string {
  return effort ? `${model}, effort ${effort}` : model;
}

/** What a tool call is about, such as its command or its file. */
export function subjectOf(input: JsonObject): string {
  const { command, pattern, file_path, path, url, description, name, outcome } = input;
  const subject = command ?? pattern ?? file_path ?? path ?? url ?? description ?? name ?? outcome;
  return typeof subject === "string" ? subject : "";
}

/** The confirmed first, then the gravest, and none that is refuted. Paths are from the repository's root. */
export function findingsOf(runs: readonly RunRecord[]): Finding[] {
  const rank = ({ severity, evidence }: Finding) =>
    SEVERITIES.indexOf(severity) + (evidence === "confirmed" ? 0 : SEVERITIES.length);
  return runs
    .flatMap((run) => run.findings.map((finding) => fromRoot(finding, run.repo_prefix)))
    .filter(({ evidence }) => evidence !== "refuted")
    .sort((a, b) => rank(a) - rank(b));
}

function fromRoot(finding: Finding, prefix: string): Finding {
  if (finding.path === null) return finding;
  const path = posix.join(prefix, finding.path);
  if (!posix.isAbsolute(finding.path) && !/^\.\.(\/|$)/.test(path)) return { ...finding, path };
  // GitHub can show no place outside the repository.
  const message = `${placeOf(finding)}: ${finding.message}`;
  return { ...finding, path: null, line: null, end_line: null, message };
}

/** Such as `src/a.ts:3-5`; empty for a finding with no file. */
export function placeOf(place: Pick<Finding, "path" | "line" | "end_line">): string {
  const { path, line, end_line } = place;
  if (path === null || line === null) return path ?? "";
  return `${path}:${line}${end_line !== null && end_line > line ? `-${end_line}` : ""}`;
}

/** Each denied call once, such as `Bash git push`, with how often it was tried. */
export function deniedCalls(run: RunRecord): (Denial & { call: string; times: number })[] {
  const calls = new Map<string, Denial & { call: string; times: number }>();
  for (const denial of run.denials) {
    const call = `${denial.name} ${subjectOf(denial.input)}`;
    const times = (calls.get(call)?.times ?? 0) + 1;
    calls.set(call, { ...denial, call: oneLine(call, 200), times });
  }
  return [...calls.values()];
}
