import { refuse } from "../../protocol/ending.js";
import type { GateContext } from "../gate.js";
import type { ModelReport } from "../model-report.js";
import type { GateFlags } from "../options.js";
import { placesGate } from "./places.js";

export async function review(flags: GateFlags, context: GateContext, report: ModelReport) {
  const places = placesGate(context, report);
  if (flags.confirmFindings === undefined && flags.earlierFindings === undefined) return [places];
  if (flags.confirmFindings !== undefined && (flags.requireFix || flags.onlyIfFailing)) {
    refuse("A review changes nothing. Leave out --require-fix and --only-if-failing.");
  }
  return [places, await (await import("./findings.js")).findingsGate(flags, context, report)];
}
