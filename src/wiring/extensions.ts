import type { Memory } from "../context/memory.js";
import { loadProjectContext, type ProjectContext } from "../context/project.js";
import type { Hooks } from "../hooks/hooks.js";
import { resolveLinks } from "../util/links.js";
import { isInside } from "../util/paths.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

/** What a team brings along. The code for each is loaded only if the run has it. */
export interface Extensions {
  project: ProjectContext;
  memory: Memory | undefined;
  hooks: Hooks | undefined;
}

export async function loadExtensions(
  run: RunContext,
  config: RunConfig,
  sessionFile: string | undefined,
): Promise<Extensions> {
  const { options, env, events, secrets } = run;
  const { workspace, root, files, policy, state } = config;
  const { mask } = secrets;
  // What the checkout has made a link of must not decide which of a trusted ref's files count.
  const canRead = (path: string): boolean =>
    options.trustedRef === undefined
      ? mayInstruct(path, config)
      : !config.paths.isHidden(path, false);
  const project = await loadProjectContext({ workspace, root, files, canRead, warn: events.warn });

  const memory =
    options.memory === undefined
      ? undefined
      : await (await import("../context/memory.js")).openMemory(options.memory, mask);

  if (policy.settings.hooks.length === 0) return { project, memory, hooks: undefined };
  const hooks = (await import("../hooks/hooks.js")).createHooks(policy.settings.hooks, {
    workspace,
    sessionId: run.runId,
    transcriptPath: sessionFile && resolveLinks(sessionFile),
    env,
    policyEnv: policy.settings.env,
    planMode: () => state.planMode,
    mask,
  });
  return { project, memory, hooks };
}

/** Above the workspace no `**` reaches, so there a file counts unless a rule hides it. */
function mayInstruct(path: string, { workspace, root, paths }: RunConfig): boolean {
  if (paths.canRead(path)) return true;
  const isAbove = (file: string): boolean => isInside(root, file) && !isInside(workspace, file);
  const real = resolveLinks(path);
  return [path, real].every((file) => isAbove(file) && !paths.isHidden(file, false));
}
