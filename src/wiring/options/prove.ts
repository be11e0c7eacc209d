/** The options of `agent prove`: the proof's own, and those of a run that concern no model. */
import { PROOF_OPTIONS, type ProofFlags } from "../../gates/proof/flags.js";
import { name } from "../../util/option.js";
import { OPTIONS, type RunOption, type RunOptions } from "./table.js";

const SHARED = [
  "policy",
  "ceiling",
  "vars",
  "cwd",
  "trustedRef",
  "timeout",
  "toolTimeout",
] as const;

export interface ProveOptions
  extends ProofFlags,
    Pick<RunOptions, (typeof SHARED)[number] | "onEvent" | "signal" | "env"> {
  /** The patch is what the checkout has changed since its merge base with this ref. */
  base?: string;
  /** The patch is this file, which applies to the checkout. */
  apply?: string;
}

export const PROVE_ROWS: [string, RunOption][] = Object.entries({
  base: { value: name("ref"), help: "prove the checkout against its merge base with this ref" },
  apply: { value: name(), help: "prove this patch for the checkout" },
  ...PROOF_OPTIONS,
  ...Object.fromEntries(SHARED.map((key) => [key, OPTIONS[key]])),
  policy: { value: name(), help: "a policy, if the commands need hosts or variables" },
  toolTimeout: { ...OPTIONS.toolTimeout, help: "for one command" },
});
