import { toggle } from "../util/option.js";
import { plural } from "../util/text.js";
import {
  fail,
  type Gate,
  type GateContext,
  type GateDefinition,
  pass,
  refuse,
  requireGit,
} from "./gate.js";

export const requireChanges: GateDefinition<{ requireChanges?: boolean }> = {
  options: { requireChanges: { value: toggle, help: "the workspace must have changed" } },
  create(flags, context) {
    if (!flags.requireChanges) return [];
    requireGit("--require-changes", context);
    if (context.staysInPlan) {
      refuse("--require-changes cannot pass under --plan. Add --follow-up '/plan off' and a task.");
    }
    return [changesGate(context)];
  },
};

function changesGate({ changes, planMode }: GateContext): Gate {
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
