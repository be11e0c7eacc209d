import { posix } from "node:path";
import { type Denial, type Finding, type RunResult, SEVERITIES } from "../protocol/events.js";
import { oneLine } from "../util/text.js";

/** What every report is made from: a run's result, and the little else that it needs of the events. */
export interface RunRecord extends Omit<RunResult, "type" | "schema_version" | Widened> {
  /** A later release may know more of both. A log without a whole run is `incomplete`. */
  status: string;
  reason: string;
  exit_code: number | null;
  sandbox: string | null;
  repo_prefix: string;
  warnings: { code: string; message: string }[];
}

type Widened = "status" | "reason" | "exit_code" | "sandbox";

export function passed(run: RunRecord): boolean {
  return run.status === "success" && run.exit_code === 0;
}

/** Such as `failed (verify)`. */
export function endingOf(run: RunRecord): string {
  return passed(run) ? "passed" : `${run.status} (${run.reason})`;
}

/** The gravest first, with paths from the repository's root. */
export function findingsOf(runs: readonly RunRecord[]): Finding[] {
  const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
  return runs
    .flatMap((run) => run.findings.map((finding) => fromRoot(finding, run.repo_prefix)))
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
export function placeOf({ path, line, end_line }: Finding): string {
  if (path === null || line === null) return path ?? "";
  return `${path}:${line}${end_line !== null && end_line > line ? `-${end_line}` : ""}`;
}

/** Each denied call once, such as `Bash git push`, with how often it was tried. */
export function deniedCalls(run: RunRecord): (Denial & { call: string; times: number })[] {
  const calls = new Map<string, Denial & { call: string; times: number }>();
  for (const denial of run.denials) {
    const subject = denial.input.command ?? denial.input.file_path ?? denial.input.path;
    const call = `${denial.name} ${typeof subject === "string" ? subject : ""}`;
    const times = (calls.get(call)?.times ?? 0) + 1;
    calls.set(call, { ...denial, call: oneLine(call, 200), times });
  }
  return [...calls.values()];
}
