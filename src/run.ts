import { endingOfAbort, onAbort, unlessAbandoned } from "./engine/abort.js";
import type { Ending } from "./protocol/ending.js";
import type { RunEvent, RunResult, Stamp } from "./protocol/events.js";
import { systemClock } from "./util/clock.js";
import { Control } from "./wiring/input/control.js";
import { readControl } from "./wiring/input/control-lines.js";
import { conclude, endingOfError } from "./wiring/lifecycle/conclude.js";
import { createContext, type RunContext } from "./wiring/lifecycle/context.js";
import { checkOptions, readOptions } from "./wiring/options/check.js";
import type { ProveOptions } from "./wiring/options/prove.js";
import type { RunOptions } from "./wiring/options/table.js";
import { prepare } from "./wiring/prepare.js";

/** The engine gives a tool a little over a second to stop. What takes longer is left behind. */
const GRACE_MS = 1500;

/** Runs one task to its end. Whatever goes wrong, the last event is the result that it returns. */
export function run(options: RunOptions): Promise<RunResult & Stamp> {
  return toItsEnd(options, runTask);
}

/** Judges a patch that someone else made, with a run's events and result. It calls no model. */
export function prove(options: ProveOptions): Promise<RunResult & Stamp> {
  return toItsEnd(options, async (context) => {
    context.step.signal.throwIfAborted();
    const { proveGivenPatch } = await import("./wiring/prove.js");
    return { ending: await proveGivenPatch(context), text: null };
  });
}

async function toItsEnd(passed: RunOptions, work: typeof runTask): Promise<RunResult & Stamp> {
  const { options, fault } = readOptions(passed);
  const traces =
    options.otel === true ? (await import("./wiring/traces.js")).collectTraces() : undefined;
  const onEvent = (event: RunEvent) => {
    traces?.add(event);
    return options.onEvent?.(event);
  };
  const context = createContext({ ...options, onEvent });
  const { signal } = context.step;
  if (fault) context.abort({ reason: "usage", message: fault });
  const given = options.signal;
  const unlisten = onAbort(given, () => given && context.abort(endingOfAbort(given)));

  const working = work(context).catch((error: unknown) => ({
    ending: endingOfError(error),
    text: null,
  }));
  const outcome = await unlessAbandoned(working, { signal, clock: systemClock, graceMs: GRACE_MS });
  const ending = signal.aborted || !outcome ? endingOfAbort(signal) : outcome.ending;
  const result = await conclude(context, ending, outcome?.text ?? null);
  await traces?.send(result, context);
  unlisten();
  return context.events.close(result);
}

async function runTask(context: RunContext): Promise<{ ending: Ending; text: string | null }> {
  const { options, events, step } = context;
  step.signal.throwIfAborted();
  checkOptions(options, events.warn);
  const incoming = options.control ? readControl(context) : undefined;
  const { start, messages, work } = await prepare(context);
  events.emit(start);

  const finished = work();
  if (!incoming) return finished;
  const control = new Control(context, messages);
  control.serve(incoming).catch((error: unknown) => context.abort(endingOfError(error)));
  const outcome = await finished;
  await control.settled();
  return outcome;
}
