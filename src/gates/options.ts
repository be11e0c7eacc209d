/** The flags of all gates. */
import { SEVERITIES } from "../protocol/events.js";
import { list, name, type OptionsOf, oneOf, toggle } from "../util/option.js";
import { PROOF_OPTIONS } from "./proof/flags.js";

export type GateFlags = OptionsOf<typeof GATE_OPTIONS>;

export const GATE_OPTIONS = {
  verify: { value: list("command"), help: "a command that must exit 0" },
  requireChanges: { value: toggle, help: "the workspace must have changed" },
  requireCall: { value: list("pattern"), help: "a command or tool that must have succeeded" },
  confirmFindings: {
    value: name("ref"),
    help: "review in a copy; a finding counts only if its test fails here and not on this base",
  },
  earlierFindings: {
    value: name(),
    help: "the open and dismissed findings of the last review, as agent context writes them",
  },
  requireReport: { value: toggle, help: "the model must call Report" },
  outputSchema: { value: name(), help: "the report's output must satisfy this JSON Schema" },
  failOn: {
    value: oneOf("severity", SEVERITIES),
    help: `no finding may be at or above this: ${SEVERITIES.join(", ")}`,
  },
  ...PROOF_OPTIONS,
  onlyIfChanged: { value: toggle, help: "leave out --verify and --prove if nothing changed" },
  onlyIfFailing: {
    value: toggle,
    help: "call no model unless --prove fails each time at the start",
  },
  lastGood: { value: name("ref"), help: "find the first commit after this one that fails" },
  failedStep: { value: list("command"), help: "what failed in CI; warn if --prove lacks it" },
};
