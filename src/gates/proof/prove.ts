import { list, name, toggle } from "../../util/option.js";
import { type GateDefinition, refuse, requireGit } from "../gate.js";
import { checkProofFlags, PROOF_OPTIONS, type ProofGateFlags } from "./flags.js";

type OtherFlags = { verify?: string[]; confirmFindings?: string };

export const prove: GateDefinition<ProofGateFlags, OtherFlags> = {
  options: {
    ...PROOF_OPTIONS,
    onlyIfChanged: { value: toggle, help: "leave out --verify and --prove if nothing changed" },
    onlyIfFailing: {
      value: toggle,
      help: "call no model unless --prove fails each time at the start",
    },
    lastGood: { value: name("ref"), help: "find the first commit after this one that fails" },
    failedStep: { value: list("command"), help: "what failed in CI; warn if --prove lacks it" },
  },
  async create(flags, context, report) {
    const { prove: commands = [], requireFix, onlyIfChanged } = flags;
    if (onlyIfChanged && commands.length + (flags.verify?.length ?? 0) === 0) {
      refuse("--only-if-changed has no gate to leave out. Add --prove or --verify.");
    }
    if (onlyIfChanged) requireGit("--only-if-changed", context);
    // A review changes nothing. There the commands serve to try its suggestions.
    if (flags.confirmFindings !== undefined) return [];
    checkProofFlags(flags);
    if (flags.onlyIfFailing && (commands.length === 0 || context.changes.git?.startsChanged)) {
      refuse(
        "--only-if-failing needs --prove, and cannot go with --apply or --include-uncommitted.",
      );
    }
    if (!flags.onlyIfFailing && (flags.lastGood || flags.failedStep?.length)) {
      refuse("--last-good and --failed-step need --only-if-failing. Add it.");
    }
    if (commands.length === 0) return [];
    const git = requireGit("--prove", context);
    if (requireFix && !onlyIfChanged && context.staysInPlan) {
      refuse("--require-fix cannot pass under --plan. Add --follow-up '/plan off' and a task.");
    }
    return (await import("./gates.js")).proofGates(flags, context, git, report);
  },
};
