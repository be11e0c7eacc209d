import { mayChangeFiles, offersTool } from "../policy/offer.js";
import type { Policy } from "../policy/policy.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import { openShell } from "../sandbox/shell.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

export async function connectShell(
  { options, env, secrets, events, teardown, tally }: RunContext,
  { workspace, repository, policy, paths, ownFiles, state }: RunConfig,
): Promise<Shell> {
  const shell = await openShell({
    workspace,
    repository,
    paths,
    ownFiles,
    ...sandboxNeeds(policy, options),
    planMode: () => state.planMode,
    env,
    mask: secrets.mask,
    warn: events.warn,
  });
  teardown.defer("stop", () => shell.close());
  tally.add(() => ({ sandbox: shell.kind }));
  return shell;
}

/** The policy's decisions on calls that run in this shell. */
export function judgeIn(shell: Shell, { judge, state }: RunConfig): CanUseTool {
  return judge({
    sandboxed: () => shell.kind === "bubblewrap",
    confined: () => shell.kind === "landlock",
    planMode: () => state.planMode,
    locate: (path) => shell.locate(path),
  });
}

/** What decides which sandbox will do. */
export function sandboxNeeds(policy: Policy, options: Partial<RunContext["options"]> = {}) {
  const { plan, control, followUp, verify, prove, confirmFindings } = options;
  const staysInPlan = plan && !control && !followUp?.length;
  const acts = offersTool(policy, "Bash") && mayChangeFiles(policy, "Bash") && !staysInPlan;
  return {
    settings: policy.settings,
    onlyReads: !acts && !verify?.length && !prove?.length && !confirmFindings,
    ruleGrants: policy.allow.run.flatMap(({ entry }) => entry.network ?? []),
  };
}
