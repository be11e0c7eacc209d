import { type Ending, exitCodeOf, STATUS_OF_REASON } from "../../protocol/ending.js";
import {
  type Denial,
  type GateResult,
  type RunResult,
  SCHEMA_VERSION,
} from "../../protocol/events.js";
import { noUsage } from "../../protocol/model.js";
import type { Changes } from "../../protocol/workspace.js";

/** What the result is built from. It gives a true one at any moment, also before set-up is over. */
export class Tally {
  readonly denials: Denial[] = [];
  /** The verdicts of the last time that the gates ran. */
  readonly verdicts: GateResult[] = [];
  /** A sentence more for the message, should the run end for that reason. */
  readonly advice = new Map<Ending["reason"], string>();
  readonly #sources: ((ending: Ending) => Partial<RunResult>)[] = [];
  #changes: Changes = { changed: [], violations: [] };
  #overruling: Ending | undefined;

  /** Why a run that completed does not pass after all. */
  get overruling(): Ending | undefined {
    return this.#overruling;
  }

  overrule(ending: Ending): void {
    this.#overruling ??= ending;
  }

  get changes(): Changes {
    return this.#changes;
  }

  recordChanges(changes: Changes): void {
    this.#changes = changes;
  }

  /** A part of the run names the fields that it knows. They are read when the run ends. */
  add(source: (ending: Ending) => Partial<RunResult>): void {
    this.#sources.push(source);
  }

  result(ending: Ending, run: Pick<RunResult, "text" | "turns" | "duration_ms">): RunResult {
    const status = STATUS_OF_REASON[ending.reason];
    const error = {
      message: [ending.message ?? ending.reason, this.advice.get(ending.reason)]
        .filter(Boolean)
        .join(" "),
      retryable: ending.retryable ?? false,
      http_status: ending.httpStatus ?? null,
      request_id: ending.requestId ?? null,
    };
    const result: RunResult = {
      type: "result",
      schema_version: SCHEMA_VERSION,
      status,
      reason: ending.reason,
      exit_code: exitCodeOf(ending),
      text: run.text,
      output: null,
      findings: [],
      gates: this.verdicts,
      denials: this.denials,
      changed_files: this.#changes.changed,
      violations: this.#changes.violations,
      merged: null,
      patch_sha256: null,
      proof: null,
      cause: null,
      culprit: null,
      attempts: [],
      turns: run.turns,
      duration_ms: run.duration_ms,
      usage: noUsage(),
      cost_usd: 0,
      cost_by_model: {},
      sandbox: "none",
      error: status === "success" ? null : error,
    };
    Object.assign(result, ...this.#sources.map((source) => source(ending)));
    return status === "api_error" ? { ...result, text: null } : result;
  }
}
