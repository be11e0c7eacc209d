import { randomUUID } from "node:crypto";
import manifest from "../../package.json" with { type: "json" };
import { BUILT_IN_NAMES, createCommands } from "../commands/built-in.js";
import type { Input } from "../engine/inbox.js";
import type { QueryEngine } from "../engine/query-engine.js";
import { describePolicy } from "../policy/describe.js";
import { type RunStart, SCHEMA_VERSION } from "../protocol/events.js";
import { textBlock } from "../protocol/messages.js";
import { plural } from "../protocol/text.js";
import { emptyFile, openDebugLog } from "./debug-log.js";
import { assembleEngine } from "./engine.js";
import { loadExtensions } from "./extensions.js";
import { loadGround, realPathOf } from "./ground.js";
import { setUpGuards } from "./guards.js";
import { Messages } from "./messages.js";
import { connectModel } from "./model.js";
import { readOpening, surelyCallsModel } from "./opening.js";
import { Recording } from "./recording.js";
import type { RunScope } from "./scope.js";

export interface Prepared {
  start: RunStart;
  engine: QueryEngine;
  messages: Messages;
  task: Input;
}

/** Loads and connects all parts of a run. What is wrong with its set-up is thrown from here. */
export async function prepare(scope: RunScope): Promise<Prepared> {
  const { options, events, step } = scope;
  const runId = randomUUID();
  const ground = await loadGround(scope);
  const { policy, state } = ground;
  const opening = await readOpening(scope);
  const recording = new Recording(scope);
  await recording.read();
  if (options.patch !== undefined) emptyFile(options.patch, "--patch");
  const debugLog = openDebugLog(options.debugLog, scope.secrets.mask);

  const transcript = recording.file && realPathOf(recording.file);
  const extensions = await loadExtensions(scope, ground, { id: runId, file: transcript });
  const { project, memory, hooks } = extensions;
  const commands = createCommands([...project.commands, ...project.skills], events.warn);
  for (const text of [opening.task, ...opening.followUps]) commands.lookUp(text);

  // The model's SDK loads while git and the sandbox's probe run.
  const isSurelyCalled = surelyCallsModel(opening, BUILT_IN_NAMES);
  const guarding = setUpGuards(scope, ground);
  const connecting = connectModel(scope, ground, { recording, debugLog, isSurelyCalled });
  await Promise.allSettled([guarding, connecting]);
  const [guards, metered] = [await guarding, await connecting];
  const { engine, registry } = await assembleEngine(scope, ground, { guards, metered, extensions });

  const limits = { ...ground.limits, context_window: engine.window };
  const messages = new Messages({
    commands,
    hooks,
    step,
    gates: guards.gates,
    context: {
      state,
      engine,
      limits,
      tools: registry,
      cost: metered.cost,
      budget: metered.budget,
      modelInfo: metered.model.info,
      commands: () => commands.list(),
      policy: {
        source: policy.source,
        describe: () => describePolicy(policy),
        denials: scope.denials,
      },
      notes: () => memory?.notes(),
      debugLogPath: debugLog.path,
      loadSession: (file) => recording.loadHistory(file),
      async saveSession(file, history) {
        recording.saveHistory(file, history);
        ground.ownFiles.push(realPathOf(file));
      },
    },
  });
  for (const text of [opening.task, ...opening.followUps]) messages.inspect(text);
  for (const text of opening.followUps) engine.followUp(messages.input(text));
  messages.pendingData.push(...opening.attachments);

  const resumed = recording.open();
  const interrupted = resumed && engine.restore(resumed.history, { record: resumed.isNewToFile });
  if (interrupted?.length) {
    const calls = `${plural(interrupted.length, "call")} of the earlier run had no result`;
    events.warn(
      "interrupted_call",
      `${calls}, and will not be run again: ${interrupted.join(", ")}.`,
    );
  }

  const task: Input = async (turnStep) => {
    if (hooks) {
      scope.lastly = () => hooks.sessionEnd("other", step);
      const source = resumed ? "resume" : "startup";
      const started = await guards.changes.excluding(() =>
        hooks.sessionStart(source, state.model, turnStep),
      );
      if (started.ending) return { ending: started.ending };
      if (started.context) messages.pendingData.push(textBlock(started.context));
    }
    return messages.take(opening.task, turnStep);
  };
  const start: RunStart = {
    type: "run_start",
    schema_version: SCHEMA_VERSION,
    run_id: runId,
    version: manifest.version,
    model: state.model,
    cwd: ground.workspace,
    repo_prefix: ground.repository?.prefix ?? "",
    tools: registry.list().map((tool) => tool.name),
    env: guards.shell.envNames,
    policy: policy.source,
    limits,
    sandbox: guards.shell.kind,
  };
  return { start, engine, messages, task };
}
