import type { Shell } from "../protocol/shell.js";
import { openShell } from "../sandbox/shell.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

export async function connectShell(
  { env, secrets, events, teardown, tally }: RunContext,
  { workspace, repository, policy, paths, ownFiles, state }: RunConfig,
): Promise<Shell> {
  const shell = await openShell({
    workspace,
    repository,
    paths,
    ownFiles,
    settings: policy.settings,
    planMode: () => state.planMode,
    env,
    mask: secrets.mask,
    warn: events.warn,
  });
  teardown.defer("stop", () => shell.close());
  tally.add(() => ({ sandbox: shell.kind }));
  return shell;
}
