import type { ReasonOf } from "../protocol/ending.js";
import type { StopCheck, StopVerdict } from "../protocol/stop-check.js";

/** A stop check, before it is given the count of repairs that all gates share. */
export type Gate = Omit<StopCheck, "repairs">;

export function pass(detail: string): StopVerdict {
  return { passed: true, detail };
}

/** The first line of `detail` says what is wrong; the others are evidence. */
export function fail(reason: ReasonOf<"failed">, detail: string, repair?: string): StopVerdict {
  return { passed: false, detail, ending: { reason, message: detail.split("\n", 1)[0] }, repair };
}
