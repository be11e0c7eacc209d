import { name } from "../../util/option.js";
import { type GateDefinition, refuse } from "../gate.js";
import type { ProofGateFlags } from "../proof/flags.js";
import type { ReportFlags } from "../reported.js";
import type { ReviewFlags } from "./findings.js";
import { placesGate } from "./places.js";

export const review: GateDefinition<ReviewFlags, ProofGateFlags & ReportFlags> = {
  options: {
    confirmFindings: {
      value: name("ref"),
      help: "review in a copy; a finding counts only if its test fails here and not on this base",
    },
    earlierFindings: {
      value: name(),
      help: "the open and dismissed findings of the last review, as agent context writes them",
    },
  },
  async create(flags, context, report) {
    const places = placesGate(context, report);
    if (flags.confirmFindings === undefined && flags.earlierFindings === undefined) return [places];
    if (flags.confirmFindings !== undefined && (flags.requireFix || flags.onlyIfFailing)) {
      refuse("A review changes nothing. Leave out --require-fix and --only-if-failing.");
    }
    return [places, await (await import("./findings.js")).findingsGate(flags, context, report)];
  },
};
