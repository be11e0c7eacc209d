/** Connects what judges a run's outcome: the tracker of its changes, and its gates. */
import { createGates, type Gates } from "../gates/gates.js";
import { offersCall, provesCall } from "../policy/commands/required-call.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { trackChanges } from "../workspace/changes/tracker.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

export function connectChanges(
  { options, secrets, events, teardown, tally }: RunContext,
  { workspace, repository, paths, ownFiles }: RunConfig,
): ChangeTracker {
  const { patch } = options;
  const place = { workspace, repository, paths, ownFiles, patchFile: patch };
  const changes = trackChanges({ ...place, mask: secrets.mask, warn: events.warn });
  teardown.defer("count", async () => {
    try {
      // A fault in set-up leaves an earlier patch alone.
      tally.recordChanges(await changes.finish(events.hasStarted ? patch : undefined));
    } catch (error) {
      tally.recordChanges(await changes.current().catch(() => tally.changes));
      throw error;
    }
  });
  return changes;
}

export async function connectGates(
  { options, events, tally }: RunContext,
  { workspace, repository, policy, limits, state }: RunConfig,
  { shell, changes, judge }: { shell: Shell; changes: ChangeTracker; judge: CanUseTool },
): Promise<Gates> {
  const gates = await createGates(options, {
    workspace,
    inGit: repository !== undefined,
    shell,
    changes,
    toolTimeoutMs: limits.tool_timeout_ms,
    maxRepairs: limits.repairs,
    planMode: () => state.planMode,
    staysInPlan: options.plan && !options.control && !options.followUp?.length,
    grantsFor: async (command) => (await judge("Bash", { command })).grants,
    provesCall,
    offersCall: (pattern) => offersCall(policy, pattern),
    warn: events.warn,
  });
  tally.add(() => {
    const report = gates.report();
    return report ? { text: report.summary, output: report.output, findings: report.findings } : {};
  });
  return gates;
}
