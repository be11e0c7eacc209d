import { refuse, refuseWithoutGit } from "../protocol/ending.js";
import { plural } from "../util/text.js";
import { fail, type Gate, type GateContext, pass } from "./gate.js";

export function changesGate({ changes, planMode, staysInPlan }: GateContext): Gate {
  if (!changes.git) refuseWithoutGit("--require-changes");
  if (staysInPlan) {
    refuse("--require-changes cannot pass under --plan. Add --follow-up '/plan off' and a task.");
  }
  return {
    name: "require-changes",
    demand: "a file has changed",
    async check() {
      const { changed, merged } = await changes.current();
      if (merged) return pass("The base was merged");
      if (changed.length > 0) return pass(`${plural(changed.length, "file")} changed`);
      if (planMode()) return fail("no_changes", "No file changed: the run ended in plan mode");
      const repair = "No file has changed, and this task needs a change. Make it.";
      return fail("no_changes", "No file changed", repair);
    },
  };
}
