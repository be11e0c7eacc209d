import manifest from "../../package.json" with { type: "json" };
import { BUILT_IN_NAMES, createCommands } from "../commands/built-in.js";
import type { Input } from "../engine/inbox.js";
import type { QueryEngine } from "../engine/query-engine.js";
import { type RunStart, SCHEMA_VERSION } from "../protocol/events.js";
import type { Shell } from "../protocol/shell.js";
import { type Ground, loadGround } from "./config.js";
import { assembleEngine } from "./engine.js";
import { loadExtensions } from "./extensions.js";
import { openDebugLog } from "./files/debug-log.js";
import { claimOwnFiles, emptyOutputs } from "./files/own-files.js";
import { Recording } from "./files/recording.js";
import { setUpGuards } from "./gates.js";
import { commandContext } from "./input/command-context.js";
import { Messages, type SharedContext } from "./input/messages.js";
import { firstInput, readOpening, surelyCallsModel } from "./input/task.js";
import type { RunScope } from "./lifecycle/context.js";
import { connectModel } from "./model.js";

export interface Prepared {
  start: RunStart;
  engine: QueryEngine;
  messages: Messages;
  task: Input;
}

/** Loads and connects all parts of a run. What is wrong with its set-up is thrown from here. */
export async function prepare(scope: RunScope): Promise<Prepared> {
  const { options, events, step } = scope;
  const ground = await loadGround(scope);
  const opening = await readOpening(scope);
  const texts = [opening.task, ...opening.followUps];
  const recording = new Recording(scope);
  await recording.read();
  const extensions = await loadExtensions(scope, ground, recording.file);
  const { project, memory, hooks } = extensions;
  const commands = createCommands([...project.commands, ...project.skills], events.warn);
  for (const text of texts) commands.lookUp(text);
  claimOwnFiles(scope);

  // The model's SDK loads while git and the sandbox's probe run.
  const debugLog = openDebugLog(scope);
  const isSurelyCalled = surelyCallsModel(texts, BUILT_IN_NAMES);
  const guarding = setUpGuards(scope, ground);
  const connecting = connectModel(scope, ground, { recording, debugLog, isSurelyCalled });
  await Promise.allSettled([guarding, connecting]);
  const [guards, metered] = [await guarding, await connecting];
  const { engine, registry } = await assembleEngine(scope, ground, { guards, metered, extensions });
  const parts = { engine, registry, metered, commands, memory, recording, debugLog };
  const context = commandContext(scope, ground, parts);
  const messages = new Messages({ commands, context, hooks, step, gates: guards.gates });
  for (const text of texts) messages.inspect(text);

  // Only a run that really starts replaces what an earlier one wrote.
  step.signal.throwIfAborted();
  recording.open(engine);
  emptyOutputs(options);
  scope.patch = options.patch;

  for (const text of opening.followUps) engine.followUp(messages.input(text));
  const task = firstInput(scope, ground, { opening, messages, hooks, changes: guards.changes });
  return { start: startEvent(scope, ground, context, guards.shell), engine, messages, task };
}

function startEvent(
  { runId }: RunScope,
  { workspace, repository, policy, state }: Ground,
  { tools, limits }: SharedContext,
  shell: Shell,
): RunStart {
  return {
    type: "run_start",
    schema_version: SCHEMA_VERSION,
    run_id: runId,
    version: manifest.version,
    model: state.model,
    cwd: workspace,
    repo_prefix: repository?.prefix ?? "",
    tools: tools.list().map((tool) => tool.name),
    env: shell.envNames,
    policy: policy.source,
    limits,
    sandbox: shell.kind,
  };
}
