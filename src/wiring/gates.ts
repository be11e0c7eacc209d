import { createGates, type Gates } from "../gates/gates.js";
import { createCanUseTool } from "../policy/can-use-tool.js";
import { offersCall, provesCall } from "../policy/commands/required-call.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { openShell } from "../sandbox/shell.js";
import { trackChanges } from "../workspace/changes/tracker.js";
import type { Ground } from "./config.js";
import type { RunScope } from "./lifecycle/context.js";

/** All that decides, enforces and judges what the model does. */
export interface Guards {
  shell: Shell;
  changes: ChangeTracker;
  canUseTool: CanUseTool;
  gates: Gates;
}

export async function setUpGuards(scope: RunScope, ground: Ground): Promise<Guards> {
  const { options, env } = scope;
  const { workspace, repository, policy, paths, ownFiles, limits, state } = ground;
  const planMode = (): boolean => state.planMode;
  const common = {
    workspace,
    repository,
    paths,
    ownFiles,
    mask: scope.secrets.mask,
    warn: scope.events.warn,
  };
  const changes = trackChanges({ ...common, patchFile: options.patch });
  scope.changes = changes;
  const shell = await openShell({ ...common, settings: policy.settings, planMode, env });
  scope.shell = shell;

  const sandboxed = (): boolean => shell.kind !== "none";
  const decide = createCanUseTool(policy, { sandboxed, planMode, ownFiles });
  const canUseTool: CanUseTool = async (name, input) => {
    const decision = await decide(name, input);
    if (!decision.readOnly) await changes.ready;
    return decision;
  };
  const gates = await createGates({
    verify: options.verify ?? [],
    requireChanges: options.requireChanges ?? false,
    requireCalls: options.requireCall ?? [],
    requireReport: options.requireReport ?? false,
    outputSchema: options.outputSchema,
    failOn: options.failOn,
    maxRepairs: limits.repairs,
    toolTimeoutMs: limits.tool_timeout_ms,
    inGit: repository !== undefined,
    workspace,
    shell,
    changes,
    planMode,
    staysInPlan: options.plan && !options.control && !options.followUp?.length,
    provesCall,
    warn: scope.events.warn,
    offersCall: (pattern) => offersCall(policy, pattern),
    grantsFor: async (command) => (await decide("Bash", { command })).grants,
  });
  scope.gates = gates;
  return { shell, changes, canUseTool, gates };
}
