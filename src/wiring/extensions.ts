import { join } from "node:path";
import type { Memory } from "../context/memory.js";
import { loadProjectContext, type ProjectContext } from "../context/project.js";
import type { Hooks } from "../hooks/hooks.js";
import { resolveLinks } from "../util/links.js";
import type { Ground } from "./config.js";
import type { RunScope } from "./lifecycle/context.js";

/** What a team brings along. The code for each is loaded only if the run has it. */
export interface Extensions {
  project: ProjectContext;
  memory: Memory | undefined;
  hooks: Hooks | undefined;
}

export async function loadExtensions(
  scope: RunScope,
  ground: Ground,
  sessionFile: string | undefined,
): Promise<Extensions> {
  const { options, env, events, secrets } = scope;
  const { workspace, files, policy, state } = ground;
  const { mask } = secrets;
  const root = ground.repository?.root ?? workspace;
  // What the checkout has made a link of must not decide which of a trusted ref's files count.
  const canRead = (path: string): boolean =>
    options.trustedRef === undefined
      ? mayInstruct(path, root, ground)
      : !ground.paths.isHidden(path, false);
  const project = await loadProjectContext({ workspace, root, files, canRead, warn: events.warn });

  const memory =
    options.memory === undefined
      ? undefined
      : await (await import("../context/memory.js")).openMemory(options.memory, mask);

  if (policy.settings.hooks.length === 0) return { project, memory, hooks: undefined };
  const hooks = (await import("../hooks/hooks.js")).createHooks(policy.settings.hooks, {
    workspace,
    sessionId: scope.runId,
    transcriptPath: sessionFile && resolveLinks(sessionFile),
    env,
    policyEnv: policy.settings.env,
    planMode: () => state.planMode,
    mask,
  });
  return { project, memory, hooks };
}

/** Above the workspace no `**` reaches, so there a file counts unless a rule hides it. */
function mayInstruct(path: string, root: string, { workspace, paths }: Ground): boolean {
  if (paths.canRead(path)) return true;
  const isAbove = (file: string): boolean =>
    file.startsWith(join(root, "/")) && !file.startsWith(join(workspace, "/"));
  const real = resolveLinks(path);
  return [path, real].every((file) => isAbove(file) && !paths.isHidden(file, false));
}
