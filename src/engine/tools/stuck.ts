import type { Ending } from "../../protocol/ending.js";
import type { CallRecord } from "./batch.js";

const NUDGE_AT = 3;
const STUCK_AT = 5;

/** Notices one call failing turn after turn with nothing changed in between. */
export class StuckWatch {
  readonly #failures = new Map<string, number>();

  /** What the model should be told, or how the run ends. Denials have a limit of their own. */
  review(records: readonly CallRecord[]): { notice?: string; ending?: Ending } {
    const failed = new Map<string, string>();
    for (const { call, outcome, readOnly } of records) {
      if (!outcome.isError && !readOnly) {
        this.#failures.clear();
        failed.clear();
      } else if (outcome.isError && !outcome.denied) {
        failed.set(JSON.stringify([call.name, call.input]), call.name);
      }
    }
    let notice: string | undefined;
    for (const [key, name] of failed) {
      const count = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, count);
      const what = `The same ${name} call has failed ${count} times with nothing changed in between.`;
      if (count >= STUCK_AT) return { ending: { reason: "stuck", message: what } };
      if (count === NUDGE_AT) notice = `${what} Try another way, or say what blocks you and stop.`;
    }
    return { notice };
  }
}
