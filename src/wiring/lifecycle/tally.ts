import { type Ending, exitCodeOf, STATUS_OF_REASON } from "../../protocol/ending.js";
import {
  blankResult,
  type Denial,
  type GateResult,
  type RunResult,
  SCHEMA_VERSION,
} from "../../protocol/events.js";
import type { Changes } from "../../protocol/workspace.js";

/** What the result is built from. It gives a true one at any moment, also before set-up is over. */
export class Tally {
  readonly denials: Denial[] = [];
  /** The verdicts of the last time that the gates ran. */
  readonly verdicts: GateResult[] = [];
  /** A sentence more for the message, should the run end for that reason. */
  readonly advice = new Map<Ending["reason"], string>();
  readonly #sources: ((ending: Ending) => Partial<RunResult>)[] = [];
  changes: Changes = { changed: [], violations: [] };
  /** How many were asked for, in all attempts. */
  subAgents = 0;
  /** Something stopped the model before it was done, as a limit or a signal does. */
  isCutShort = false;
  /** Why a run that completed does not pass after all. The first cause stays. */
  overruling: Ending | undefined;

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
      ...blankResult(),
      ...run,
      gates: this.verdicts,
      denials: this.denials,
      sandbox: "none",
      error: status === "success" ? null : error,
    };
    Object.assign(result, ...this.#sources.map((source) => source(ending)));
    // An error that overrules, as a second opinion's does, came when the answer was whole.
    return status === "api_error" && !this.overruling ? { ...result, text: null } : result;
  }
}
