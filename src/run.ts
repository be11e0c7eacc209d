import { endingOfAbort, onAbort, unlessAbandoned } from "./engine/abort.js";
import type { Ending } from "./protocol/ending.js";
import type { RunResult, Stamp } from "./protocol/events.js";
import { systemClock } from "./util/clock.js";
import { Control } from "./wiring/input/control.js";
import { readControl } from "./wiring/input/control-lines.js";
import { conclude, endingOfError } from "./wiring/lifecycle/conclude.js";
import { RunScope } from "./wiring/lifecycle/context.js";
import { type RunOptions, refuseContradictions } from "./wiring/options/table.js";
import { prepare } from "./wiring/prepare.js";

/** The engine gives a tool a little over a second to stop. What takes longer is left behind. */
const GRACE_MS = 1500;

/** Runs one task to its end. Whatever goes wrong, the last event is the result that it returns. */
export async function run(options: RunOptions): Promise<RunResult & Stamp> {
  const scope = new RunScope(options);
  const { signal } = scope.step;
  const given = options.signal;
  const unlisten = onAbort(given, () => given && scope.abort(endingOfAbort(given)));

  const working = work(scope).catch((error: unknown) => ({
    ending: endingOfError(error),
    text: null,
  }));
  const outcome = await unlessAbandoned(working, { signal, clock: systemClock, graceMs: GRACE_MS });
  const ending = signal.aborted || !outcome ? endingOfAbort(signal) : outcome.ending;
  const result = await conclude(scope, ending, outcome?.text ?? null);
  unlisten();
  return scope.events.close(result);
}

async function work(scope: RunScope): Promise<{ ending: Ending; text: string | null }> {
  const { options, events, step } = scope;
  step.signal.throwIfAborted();
  refuseContradictions(options);
  const incoming = options.control ? readControl(scope.stdin()) : undefined;
  const { start, engine, messages, task } = await prepare(scope);
  events.emit(start);

  const finished = engine.run(task, events.emit);
  if (!incoming) return finished;
  const control = new Control(scope, engine, messages);
  control.serve(incoming).catch((error: unknown) => scope.abort(endingOfError(error)));
  const outcome = await finished;
  await control.settled();
  return outcome;
}
