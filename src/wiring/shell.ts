import { createCanUseTool } from "../policy/can-use-tool.js";
import { mayChangeFiles, offersTool } from "../policy/offer.js";
import type { Policy } from "../policy/policy.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import { openShell } from "../sandbox/shell.js";
import type { ConfiguredRun } from "./config.js";

export async function connectShell(run: ConfiguredRun): Promise<Shell> {
  const { workspace, repository, paths, ownFiles, env } = run;
  const shell = await openShell({
    workspace,
    repository,
    paths,
    ownFiles,
    env,
    ...sandboxNeeds(run.policy, run.options),
    planMode: () => run.state.planMode,
    mask: run.secrets.mask,
    warn: run.events.warn,
  });
  run.teardown.defer("stop", () => shell.close());
  run.tally.add(() => ({ sandbox: shell.kind }));
  return shell;
}

/** The policy's decisions on calls that run in this shell. */
export function judgeIn(shell: Shell, { policy, ownFiles, state }: ConfiguredRun): CanUseTool {
  return createCanUseTool(policy, {
    ownFiles,
    sandboxed: () => shell.kind === "bubblewrap",
    confined: () => shell.kind === "landlock",
    planMode: () => state.planMode,
    locate: (path) => shell.locate(path),
  });
}

/** What decides which sandbox will do. */
export function sandboxNeeds(policy: Policy, options: ConfiguredRun["options"] = {}) {
  const { plan, control, followUp, verify, prove, confirmFindings } = options;
  const staysInPlan = plan && !control && !followUp?.length;
  const acts = offersTool(policy, "Bash") && mayChangeFiles(policy, "Bash") && !staysInPlan;
  return {
    settings: policy.settings,
    onlyReads: !acts && !verify?.length && !prove?.length && !confirmFindings,
    ruleGrants: policy.allow.run.flatMap(({ entry }) => entry.network ?? []),
  };
}
