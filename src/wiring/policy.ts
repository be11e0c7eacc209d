import { limitsUnder } from "../policy/ceiling/both.js";
import type { Reach } from "../policy/ceiling/reach.js";
import { ceilingsOf, loadPolicy, type Policy } from "../policy/load.js";
import { pathRules } from "../policy/paths/path-rules.js";
import type { Limits } from "../protocol/events.js";
import type { PathRules } from "../protocol/permission.js";
import type { ProjectFiles } from "../protocol/workspace.js";
import { OwnFiles } from "./files/own-files.js";
import type { RunContext } from "./lifecycle/context.js";
import { INPUTS, namedBy, type OptionKey } from "./options/files.js";
import { chosenLimits, DEFAULT_LIMITS } from "./options/limits.js";
import type { RunOptions } from "./options/table.js";

export interface Permissions {
  readonly policy: Policy;
  readonly paths: PathRules;
  readonly ownFiles: OwnFiles;
  /** Only under a ceiling. */
  readonly reach: Reach | undefined;
  /** The limits that a flag or the policy sets. */
  readonly chosen: Partial<Limits>;
  readonly limits: Omit<Limits, "context_window">;
}

/** What a run does with the value of each option that names a folder, a file or a command. */
const USES: Record<keyof Reach, OptionKey[]> = {
  enter: ["cwd"],
  read: [...INPUTS, "resume", "replay", "memory"],
  write: ["patch", "session", "resume", "memory", "debugLog"],
  // A session takes the place of no other kind of file.
  replace: ["patch", "memory", "debugLog"],
  run: ["verify", "prove", "setup"],
};

export async function loadPermissions(
  { options, env, events, tally }: RunContext,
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
  let reach: Reach | undefined;
  if (policy.ceiling) {
    const { reachOf } = await import("../policy/ceiling/reach.js");
    reach = reachOf(policy, policy.ceiling, env.RUNNER_TEMP);
    checkReach(options, reach);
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
    reach,
    chosen,
    limits: { ...DEFAULT_LIMITS, ...chosen },
  };
}

function checkReach(options: RunOptions, reach: Reach): void {
  for (const use of Object.keys(USES) as (keyof Reach)[]) {
    for (const { flag, file } of namedBy(options, ...USES[use])) {
      if (file !== "-" || use === "enter") reach[use](flag, file);
    }
  }
}
