import { refuse, refuseWithoutGit } from "../../protocol/ending.js";
import type { GateContext } from "../gate.js";
import type { ModelReport } from "../model-report.js";
import type { GateFlags } from "../options.js";
import { checkProofFlags } from "./flags.js";

/** Checks the flags, and loads the proof only for a run that asks for it. */
export async function prove(flags: GateFlags, context: GateContext, report: ModelReport) {
  const { prove: commands = [], requireFix, onlyIfChanged } = flags;
  if (onlyIfChanged && commands.length + (flags.verify?.length ?? 0) === 0) {
    refuse("--only-if-changed has no gate to leave out. Add --prove or --verify.");
  }
  const { git } = context.changes;
  if (onlyIfChanged && !git) refuseWithoutGit("--only-if-changed");
  // A review changes nothing. There the commands serve to try its suggestions.
  if (flags.confirmFindings !== undefined) return [];
  checkProofFlags(flags);
  if (flags.onlyIfFailing && (commands.length === 0 || git?.startsChanged)) {
    refuse(
      "--only-if-failing needs --prove, and cannot go with --apply, --include-uncommitted or resumed changes.",
    );
  }
  if (!flags.onlyIfFailing && (flags.lastGood || flags.failedStep?.length)) {
    refuse("--last-good and --failed-step need --only-if-failing. Add it.");
  }
  if (commands.length === 0) return [];
  if (!git) refuseWithoutGit("--prove");
  if (requireFix && !onlyIfChanged && context.staysInPlan) {
    refuse("--require-fix cannot pass under --plan. Add --follow-up '/plan off' and a task.");
  }
  return (await import("./gates.js")).proofGates(flags, context, git, report);
}
