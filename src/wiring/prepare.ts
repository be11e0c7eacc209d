/** Set-up, in three phases. What is wrong with it is thrown from here, before any model call. */

import { BUILT_IN_NAMES, createCommands } from "../commands/built-in.js";
import type { CommandContext } from "../commands/context.js";
import type { CommandRegistry } from "../commands/registry.js";
import type { Outcome } from "../engine/loop.js";
import type { QueryEngine } from "../engine/query-engine.js";
import type { Gate, GateContext } from "../gates/gate.js";
import type { RunStart } from "../protocol/events.js";
import type { CallObserver } from "../protocol/tool.js";
import { loadConfig, type RunConfig } from "./config.js";
import { assembleEngine } from "./engine.js";
import { type Extensions, loadExtensions } from "./extensions.js";
import { openDebugLog } from "./files/debug-log.js";
import { Recording } from "./files/recording.js";
import { connectChanges, connectGates } from "./gates.js";
import { commandContext } from "./input/command-context.js";
import { Messages } from "./input/messages.js";
import { type Attempt, firstInput, loadTask, surelyCallsModel, type Task } from "./input/task.js";
import type { RunContext } from "./lifecycle/context.js";
import { startEvent } from "./lifecycle/start-event.js";
import { connectMcpTools } from "./mcp.js";
import { connectModel } from "./model.js";
import { connectShell, judgeIn } from "./shell.js";

interface Loaded {
  config: RunConfig;
  task: Task;
  recording: Recording;
  extensions: Extensions;
  commands: CommandRegistry<CommandContext>;
}

export interface Prepared {
  start: RunStart;
  engine: QueryEngine;
  messages: Messages;
  /** Takes the task to its end. */
  work(): Promise<Outcome>;
}

export async function prepare(run: RunContext): Promise<Prepared> {
  const loaded = await load(run);
  const prepared = await connect(run, loaded);
  commit(run, loaded, prepared.engine);
  return prepared;
}

/** Only reads. */
async function load(run: RunContext): Promise<Loaded> {
  const config = await loadConfig(run);
  const task = await loadTask(run);
  const recording = await Recording.read(run);
  const extensions = await loadExtensions(run, config, recording.file);
  const { project } = extensions;
  const commands = createCommands([...project.commands, ...project.skills], run.events.warn);
  for (const text of [task.text, ...task.followUps]) commands.lookUp(text);
  return { config, task, recording, extensions, commands };
}

/** Starts the parts and joins them. Each leaves its own ending with the teardown. */
async function connect(run: RunContext, loaded: Loaded): Promise<Prepared> {
  const { config, task, recording, extensions, commands } = loaded;
  const { memory, hooks } = extensions;
  const texts = [task.text, ...task.followUps];
  const debugLog = openDebugLog(run);
  const isSurelyCalled = surelyCallsModel(texts, BUILT_IN_NAMES);

  // The model's SDK loads while git and the sandbox's probe run.
  const changes = connectChanges(run, config);
  const opening = connectShell(run, config);
  const connecting = connectModel(run, config, { recording, debugLog, isSurelyCalled });
  await Promise.allSettled([opening, connecting]);
  const own = await opening;
  const { attachments } = task;
  const opinion = async (context: GateContext): Promise<Gate> =>
    (await import("./second-opinion.js")).secondOpinionGate(run, config, context, {
      ...{ metered: await connecting, extensions, attachments },
      author: () => latest.engine,
      gates: () => gates,
    });
  const forGates = { shell: own, changes, judge: judgeIn(own, config) };
  const hasOpinion = run.options.secondOpinion !== undefined;
  const gates = await connectGates(run, config, forGates, hasOpinion ? opinion : undefined);
  const shell = gates.copy?.shell ?? own;
  const judge = judgeIn(shell, config);
  const metered = await connecting;
  const mcpTools = await connectMcpTools(run, config);

  const parts = { shell, changes, gates, extensions, judge, metered, mcpTools };
  let latest: Attempt;
  function begin(own: RunConfig, observers: CallObserver[] = []) {
    const { engine, registry, surroundings } = assembleEngine(run, own, parts, observers);
    const forCommands = { engine, registry, metered, commands, memory, recording, debugLog };
    const context = commandContext(run, config, forCommands);
    const messages = new Messages({
      commands,
      context,
      hooks,
      gates,
      surroundings,
      step: run.step,
    });
    for (const text of texts) messages.inspect(text);
    for (const text of task.followUps) engine.followUp(messages.input(text));
    const input = firstInput(run, config, { ...parts, task, messages, hooks, isFirst: !latest });
    latest = { engine, messages, input, context };
    return latest;
  }
  const attempts = run.options.escalate?.length
    ? await (await import("./attempts.js")).connectAttempts(run, config, parts, begin)
    : undefined;
  const { engine, messages, input, context } = attempts?.first ?? begin(config);
  return {
    start: await startEvent(run, config, {
      tools: context.tools.list().map(({ name }) => name),
      limits: context.limits,
      shell,
      task: task.text,
    }),
    engine,
    messages,
    work: attempts?.runAll ?? (() => engine.run(input, run.events.emit)),
  };
}

/** The first write. Only a run that really starts replaces what an earlier one wrote. */
function commit(run: RunContext, { config, recording }: Loaded, engine: QueryEngine): void {
  run.step.signal.throwIfAborted();
  config.ownFiles.create(run.teardown);
  recording.open(engine);
  config.ownFiles.emptyOutputs();
}
