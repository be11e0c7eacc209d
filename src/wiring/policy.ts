/** Loads a run's policy, and gives it the forms that the other parts take. */
import { type CanUseToolOptions, createCanUseTool } from "../policy/can-use-tool.js";
import { limitsUnder } from "../policy/ceiling/both.js";
import { ceilingsOf, loadPolicy, type Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import type { Limits } from "../protocol/events.js";
import type { CanUseTool, Locate, PathRules } from "../protocol/permission.js";
import type { ProjectFiles } from "../protocol/workspace.js";
import { OwnFiles } from "./files/own-files.js";
import type { RunContext } from "./lifecycle/context.js";
import { chosenLimits, DEFAULT_LIMITS } from "./options/limits.js";

export interface Permissions {
  readonly policy: Policy;
  readonly paths: PathRules;
  readonly ownFiles: OwnFiles;
  /** The limits that a flag or the policy sets. */
  readonly chosen: Partial<Limits>;
  readonly limits: Omit<Limits, "context_window">;
  /** `paths` for the file tools, which may also open the shell's `/tmp` and its logs. */
  toolPaths(locate: Locate): PathRules;
  judge(mode: Omit<CanUseToolOptions, "ownFiles">): CanUseTool;
}

export async function loadPermissions(
  { options, env, events, tally }: Pick<RunContext, "options" | "env" | "events" | "tally">,
  { workspace, root, files }: { workspace: string; root: string; files: ProjectFiles },
): Promise<Permissions> {
  const policy = await loadPolicy(options.policy, {
    cwd: workspace,
    vars: options.vars,
    files: options.trustedRef === undefined ? undefined : files,
    ref: options.trustedRef,
    ceilings: ceilingsOf(options.ceiling, env),
  });
  const asked = chosenLimits(options, policy.settings.limits);
  const chosen = { ...asked, ...limitsUnder(policy, { ...DEFAULT_LIMITS, ...asked }) };
  if (policy.ceiling) {
    const { settingsCut, endingsAtCeiling } = await import("../policy/ceiling/cuts.js");
    for (const reason of endingsAtCeiling(policy, chosen)) {
      tally.advice.set(reason, "The ceiling allows no more, so it must be raised there too.");
    }
    const cuts = settingsCut(policy, asked);
    if (cuts.length > 0) events.warn("ceiling", `The ceiling cuts ${cuts.join("; ")}.`);
  }
  const ownFiles = new OwnFiles(options, { root, policyFiles: policy.files });
  return {
    policy,
    paths: pathRules(policy, { ownFiles }),
    ownFiles,
    chosen,
    limits: { ...DEFAULT_LIMITS, ...chosen },
    toolPaths: (locate) => pathRules(policy, { ownFiles, locate }),
    judge: (mode) => createCanUseTool(policy, { ...mode, ownFiles }),
  };
}
