/** Reads event logs of this and of later releases: unknown fields and events are passed over. */

import * as z from "zod/mini";
import { result } from "../../protocol/event-schema.js";
import { blankResult, type RunStart, SCHEMA_VERSION } from "../../protocol/events.js";
import type { JsonObject } from "../../protocol/messages.js";
import { deeperThan } from "../../protocol/messages.js";
import { roundCost } from "../../protocol/model.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { readLines } from "../../util/streams.js";
import { formatCost } from "../../util/text.js";
import type { RunRecord } from "../run-record.js";
import { MAX_DEPTH, spendOf, Timeline, word } from "./timeline.js";

export const MAX_LINE_CHARS = 64 * 1024 * 1024;

/** The first line of a file that is easily taken for an event log. */
const OTHER_FILES = new Map([
  ["session", "a session file"],
  ["request", "a debug log"],
]);

const loggedResult = z.extend(z.omit(result, { type: true, schema_version: true }), {
  output: z.unknown().check(z.refine((value) => !deeperThan(MAX_DEPTH, value), "nests too deeply")),
});

/** Who asked for what. A field is null where the log does not say. */
function startOf(event: Partial<Record<keyof RunStart, unknown>>) {
  const known = (name: keyof RunStart) => word(event[name]) || null;
  return {
    run_id: known("run_id"),
    version: known("version"),
    model: event.model === "" ? "" : known("model"),
    provider: known("provider"),
    task: known("task"),
    commit: known("commit"),
    repository: known("repository"),
    actor: known("actor"),
    policy: known("policy"),
    policy_sha256: known("policy_sha256"),
    ceiling: known("ceiling"),
    cwd: known("cwd"),
    repo_prefix: word(event.repo_prefix),
  };
}

export interface LoggedRun extends RunRecord, ReturnType<typeof startOf> {
  /** The log's name. A second run in one log has its number after it. */
  file: string;
  /** ISO 8601, in UTC. */
  started_at: string | null;
  /** `cost_usd`, or where that is unknown, what the priced model calls in the log add up to. */
  known_cost_usd: number;
  /** Only for the reports that show each step. */
  timeline?: Timeline;
}

/** Gathers events into runs, from a file or as they happen. */
export class LogReader {
  readonly runs: LoggedRun[] = [];
  #open: LoggedRun | undefined;

  /** With `stepChars`, each run gets a timeline that keeps so much of each text. */
  constructor(
    private readonly file: string,
    private readonly stepChars?: number,
  ) {}

  /** Gives what is wrong with the event, if anything is. */
  add(event: JsonObject): string | undefined {
    const run = !this.#open || event.type === "run_start" ? this.#begin() : this.#open;
    this.#open = event.type === "result" ? undefined : run;
    run.timeline?.add(event);
    return record(event, run);
  }

  #begin(): LoggedRun {
    const count = this.runs.length;
    const run = unfinished(count === 0 ? this.file : `${this.file} (run ${count + 1})`);
    if (this.stepChars !== undefined) run.timeline = new Timeline(this.stepChars);
    this.runs.push(run);
    return run;
  }
}

/** At least one run. Without `stepChars`, memory holds one line and the results. */
export async function readLog(
  file: string,
  bytes: AsyncIterable<Uint8Array>,
  stepChars?: number,
): Promise<LoggedRun[]> {
  const reader = new LogReader(file, stepChars);
  const { runs } = reader;
  let damage: string | undefined;
  let number = 0;
  for await (const line of readLines(bytes, MAX_LINE_CHARS)) {
    number += 1;
    if (line?.trim() === "") continue;
    const event = parseEvent(line);
    const other = typeof event !== "string" && OTHER_FILES.get(String(event.type));
    if (other && runs.length === 0) return [unreadable(file, `This is ${other}, not an event log`)];
    const problem = typeof event === "string" ? event : reader.add(event);
    if (problem) damage ??= `Line ${number} ${problem}`;
    if (line === undefined) break;
  }

  if (runs.length === 0)
    runs.push({ ...unfinished(file), ...incomplete("empty", "The log is empty.") });
  if (damage) Object.assign(runs.at(-1) as LoggedRun, incomplete("damaged", damage));
  return runs;
}

/** The result's figures. For a log with no result, what its steps add up to. */
export function figuresOf(run: LoggedRun) {
  const { usage, cost_usd, duration_ms, timeline } = run;
  // Only a result names the sandbox.
  const isWhole = run.sandbox !== null;
  if (isWhole || !timeline) return { isWhole, usage, cost_usd, duration_ms };
  return { isWhole, ...spendOf(timeline.steps), duration_ms: timeline.end - timeline.start };
}

/** Such as `at least $0.20`, for a run that was killed. */
export function costOf(spent: Pick<LoggedRun, "cost_usd" | "known_cost_usd">): string {
  const { cost_usd, known_cost_usd: known } = spent;
  return cost_usd === null && known > 0 ? `at least ${formatCost(known)}` : formatCost(cost_usd);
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
  if (Number(word(event.schema_version)) > SCHEMA_VERSION) {
    return `has schema version ${event.schema_version}. Read it with a newer checkrein.`;
  }
  if (typeof event.cost_usd === "number") {
    const before = event.type === "result" ? 0 : run.known_cost_usd;
    run.known_cost_usd = roundCost(before + event.cost_usd);
  }
  if (event.type === "run_start") {
    Object.assign(run, startOf(event));
    run.started_at = typeof event.ts === "string" ? event.ts : null;
  } else if (event.type === "warning") {
    run.warnings.push({ code: word(event.code), message: word(event.message) });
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
    ...startOf({}),
    started_at: null,
    ...incomplete("cut", "The log ends with no result: the run was killed, or is still going."),
    ...blankResult(),
    warnings: [],
    cost_usd: null,
    known_cost_usd: 0,
    sandbox: null,
  };
}

export function unreadable(file: string, cause: string): LoggedRun {
  const message = `${cause}. Name files that hold the stdout of agent run.`;
  return { ...unfinished(file), ...incomplete("unreadable", message) };
}

function incomplete(reason: string, message: string) {
  const error = { message, retryable: false, http_status: null, request_id: null };
  return { status: "incomplete", reason, exit_code: null, error };
}
