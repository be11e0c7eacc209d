/** Set-up, in three phases. What is wrong with it is thrown from here, before any model call. */
import type { EngineOptions } from "../engine/options.js";
import type { QueryEngine } from "../engine/query-engine.js";
import type { Gate, GateContext } from "../gates/gate.js";
import type { ConnectedRun } from "./connected-run.js";
import { assembleEngine } from "./engine.js";
import { connectChanges, connectGates } from "./gates.js";
import { Messages } from "./input/messages.js";
import type { RunContext } from "./lifecycle/context.js";
import { startEvent } from "./lifecycle/start-event.js";
import { type LoadedRun, load } from "./load.js";
import { connectMcpTools, watchServerScripts } from "./mcp.js";
import { connectModel } from "./model.js";
import { connectShell, judgeIn } from "./shell.js";

/** `work` takes the task to its end. */
export async function prepare(context: RunContext) {
  let latest: Messages;
  const run = await connect(await load(context), () => latest);
  function begin(limits = run.limits, timeShare?: EngineOptions["timeShare"]): Messages {
    latest = new Messages(run, assembleEngine({ ...run, limits }, timeShare), !latest);
    return latest;
  }
  const attempts = run.options.escalate?.length
    ? await (await import("./attempts.js")).connectAttempts(run, begin)
    : undefined;
  const messages = attempts?.first ?? begin();
  const { engine, registry } = messages.main;
  const start = await startEvent(run, {
    tools: registry.list().map(({ name }) => name),
    limits: { ...run.limits, context_window: engine.window },
    task: run.task.text,
  });
  commit(run, engine);
  return { start, messages, work: attempts?.runAll ?? (() => messages.runTask()) };
}

/** Starts the parts. Each leaves its own ending with the teardown. */
async function connect(run: LoadedRun, author: () => Messages): Promise<ConnectedRun> {
  const refuseChangedScripts = watchServerScripts(run);
  // The model's SDK loads while git and the sandbox's probe run. The shell comes first, as it
  // decides whether a cloud's SDK is loaded from a copy.
  const changes = connectChanges(run);
  const opening = connectShell(run);
  const connecting = connectModel(run);
  await Promise.allSettled([opening, connecting]);
  const own = await opening;
  const opinion = async (context: GateContext): Promise<Gate> =>
    (await import("./second-opinion.js")).secondOpinionGate(run, context, {
      metered: await connecting,
      author,
      gates: () => gates,
    });
  const forGates = { ...run, shell: own, changes, judge: judgeIn(own, run) };
  const hasOpinion = run.options.secondOpinion !== undefined;
  const gates = await connectGates(forGates, hasOpinion ? opinion : undefined);
  const shell = gates.copy?.shell ?? own;
  const metered = await connecting;
  refuseChangedScripts();
  const mcpTools = await connectMcpTools(run);
  return { ...run, shell, changes, gates, judge: judgeIn(shell, run), metered, mcpTools };
}

/** The first write. Only a run that really starts replaces what an earlier one wrote. */
function commit(run: ConnectedRun, engine: QueryEngine): void {
  const { step, ownFiles, recording, teardown, changes } = run;
  step.signal.throwIfAborted();
  ownFiles.create(teardown);
  recording.open(engine, changes.git);
  ownFiles.emptyOutputs();
}
