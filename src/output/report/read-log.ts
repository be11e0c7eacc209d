/** Reads event logs of this and of later releases: unknown fields and events are passed over. */

import * as z from "zod/mini";
import { SCHEMA_VERSION } from "../../protocol/events.js";
import type { JsonObject } from "../../protocol/messages.js";
import { noUsage } from "../../protocol/model.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { readLines } from "../../util/streams.js";
import type { RunRecord } from "../run-record.js";
import { loggedResult } from "./logged-result.js";

export const MAX_LINE_CHARS = 64 * 1024 * 1024;

export interface LoggedRun extends RunRecord {
  /** The log's name. A second run in one log has its number after it. */
  file: string;
  run_id: string | null;
}

/** At least one run. Memory holds one line and the results, however long the log is. */
export async function readLog(
  file: string,
  bytes: AsyncIterable<Uint8Array>,
): Promise<LoggedRun[]> {
  const runs: LoggedRun[] = [];
  let open: LoggedRun | undefined;
  const begin = () => {
    const run = unfinished(runs.length === 0 ? file : `${file} (run ${runs.length + 1})`);
    runs.push(run);
    return run;
  };

  let damage: string | undefined;
  let number = 0;
  for await (const line of readLines(bytes, MAX_LINE_CHARS)) {
    number += 1;
    if (line?.trim() === "") continue;
    const event = parseEvent(line);
    if (typeof event === "string") {
      damage ??= `Line ${number} ${event}`;
      if (line === undefined) break;
      continue;
    }
    if (!open || event.type === "run_start") open = begin();
    const problem = record(event, open);
    if (problem) damage ??= `Line ${number} ${problem}`;
    if (event.type === "result") open = undefined;
  }

  const last = runs.at(-1) ?? Object.assign(begin(), incomplete("empty", "The log is empty."));
  if (damage) Object.assign(last, incomplete("damaged", damage));
  return runs;
}

/** The event, or what is wrong with the line. */
function parseEvent(line: string | undefined): JsonObject | string {
  if (line === undefined) return `is over ${MAX_LINE_CHARS / 2 ** 20} MiB: this is no event log.`;
  try {
    const event = JSON.parse(line);
    if (typeof event?.type === "string") return event;
  } catch {}
  return "is not a whole event. The log was cut, reformatted, or mixed with stderr.";
}

function record(event: JsonObject, run: LoggedRun): string | undefined {
  if (Number(event.schema_version) > SCHEMA_VERSION) {
    return `has schema version ${event.schema_version}. Read it with a newer checkrein.`;
  }
  if (event.type === "run_start") {
    run.run_id = String(event.run_id);
    run.repo_prefix = String(event.repo_prefix ?? "");
  } else if (event.type === "warning") {
    run.warnings.push({ code: String(event.code), message: String(event.message) });
  } else if (event.type === "assistant" && event.parent_id === undefined) {
    run.turns += 1;
  } else if (event.type === "result") {
    const parsed = z.safeParse(loggedResult, event, IN_ENGLISH);
    if (!parsed.success) return `is not a valid result: ${describeIssues(parsed.error)}`;
    Object.assign(run, parsed.data, { output: parsed.data.output ?? null });
  }
  return undefined;
}

function unfinished(file: string): LoggedRun {
  return {
    file,
    run_id: null,
    repo_prefix: "",
    ...incomplete("cut", "The log ends with no result: the run was killed, or is still going."),
    text: null,
    output: null,
    findings: [],
    gates: [],
    denials: [],
    changed_files: [],
    violations: [],
    patch_sha256: null,
    proof: null,
    warnings: [],
    turns: 0,
    duration_ms: 0,
    usage: noUsage(),
    cost_usd: null,
    cost_by_model: {},
    sandbox: null,
  };
}

export function unreadable(file: string, message: string): LoggedRun {
  return { ...unfinished(file), ...incomplete("unreadable", message) };
}

function incomplete(reason: string, message: string) {
  const error = { message, retryable: false, http_status: null, request_id: null };
  return { status: "incomplete", reason, exit_code: null, error };
}
