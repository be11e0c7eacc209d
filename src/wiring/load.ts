/** The first phase of set-up. It only reads, and loads the code of a part only if the run has it. */
import { createCommands } from "../commands/built-in.js";
import type { CommandContext } from "../commands/context.js";
import type { CommandRegistry } from "../commands/registry.js";
import type { Memory } from "../context/memory.js";
import type { ProjectContext } from "../context/project.js";
import type { Hooks } from "../hooks/hooks.js";
import { deadHooks } from "../policy/config/hook-conditions.js";
import { protectedScripts } from "../policy/scripts.js";
import { where } from "../protocol/permission.js";
import { secretsInVariables } from "../secrets/find.js";
import { realPath } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { shownPath } from "../util/paths.js";
import { watchFiles } from "../workspace/changes/watch-files.js";
import { type ConfiguredRun, loadConfig } from "./config.js";
import { type DebugLog, openDebugLog } from "./files/debug-log.js";
import { Recording } from "./files/recording.js";
import { loadProject } from "./input/project.js";
import { loadTask, type Task } from "./input/task.js";
import type { RunContext } from "./lifecycle/context.js";

export interface LoadedRun extends ConfiguredRun {
  task: Task;
  recording: Recording;
  debugLog: DebugLog;
  project: ProjectContext;
  memory: Memory | undefined;
  hooks: Hooks | undefined;
  commands: CommandRegistry<CommandContext>;
}

export async function load(context: RunContext): Promise<LoadedRun> {
  const run = await loadConfig(context);
  const { options, secrets, events } = run;
  const task = await loadTask(run);
  const recording = await Recording.read(run);
  const fromRef = options.trustedRef !== undefined;
  const project = await loadProject(run, { fromRef, sessionId: run.runId, warn: events.warn });
  const memory =
    options.memory === undefined
      ? undefined
      : await (await import("../context/memory.js")).openMemory(options.memory, secrets.mask);
  const hooks = await loadHooks(run, recording.file);
  const commands = createCommands([...project.commands, ...project.skills], events.warn);
  for (const text of [task.text, ...task.followUps]) commands.lookUp(text);
  return { ...run, task, recording, debugLog: openDebugLog(run), project, memory, hooks, commands };
}

async function loadHooks(run: ConfiguredRun, sessionFile?: string): Promise<Hooks | undefined> {
  const { hooks, env: policyEnv, unmask } = run.policy.settings;
  if (hooks.length === 0) return undefined;
  for (const { at, message } of deadHooks(run.policy.settings))
    run.events.warn("hook", `${where(at)}: ${message}`);
  return (await import("../hooks/hooks.js")).createHooks(hooks, {
    workspace: run.workspace,
    sessionId: run.runId,
    transcriptPath: sessionFile && resolveLinks(sessionFile),
    env: run.env,
    policyEnv,
    planMode: () => run.state.planMode,
    watchScripts: () => watchScripts(run),
    mask: run.secrets.mask,
    maskSecretsIn: (variables) => run.secrets.addAll(secretsInVariables(variables, unmask)),
  });
}

/** Landlock seals no file, and bubblewrap neither a link nor an installed package. */
function watchScripts({ policy, workspace, tally, abort }: ConfiguredRun): () => boolean {
  const changed = watchFiles(protectedScripts(policy));
  return () => {
    const script = changed().find(realPath);
    if (!script) return true;
    const message = `${shownPath(workspace, script)} changed in the run, and a hook would run it unconfined. If a command or a gate must rewrite it, name that very file in a write rule.`;
    const ending = { reason: "out_of_policy_changes", message } as const;
    // The SessionEnd hooks come too late for an abort.
    tally.overruling ??= ending;
    abort(ending);
    return false;
  };
}
