import { type Ending, STATUS_OF_REASON } from "../protocol/ending.js";
import type { Clock } from "../util/clock.js";

/** A host says how the run ends by aborting with an `Ending` as the reason. */
export function endingOfAbort(signal: AbortSignal): Ending {
  const given = signal.reason as Partial<Ending> | undefined;
  if (given?.reason !== undefined && given.reason in STATUS_OF_REASON) return given as Ending;
  return { reason: "control", message: "The run was aborted." };
}

/** A signal gets one listener for all of these: past ten, Node writes a warning to stderr. */
const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

function tellListeners(this: AbortSignal): void {
  for (const listener of listenersOf.get(this) ?? []) listener();
}

/** Calls `listener` once `signal` has aborted. The function that it returns stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const listeners = listenersOf.get(signal) ?? new Set();
  listenersOf.set(signal, listeners);
  if (signal.aborted) listener();
  else listeners.add(listener);
  signal.addEventListener("abort", tellListeners, { once: true });
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener("abort", tellListeners);
  };
}

/** The work's value, or nothing once `signal` has aborted and the grace is over. */
export async function unlessAbandoned<T>(
  work: T | Promise<T>,
  { signal, clock, graceMs = 1000 }: { signal: AbortSignal; clock: Clock; graceMs?: number },
): Promise<T | undefined> {
  let cancel: (() => void) | undefined;
  let unlisten: (() => void) | undefined;
  const abandoned = new Promise<undefined>((resolve) => {
    unlisten = onAbort(signal, () => {
      cancel = clock.after(graceMs, () => resolve(undefined));
    });
  });
  try {
    return await Promise.race([work, abandoned]);
  } finally {
    unlisten?.();
    cancel?.();
  }
}

export function sleep(ms: number, clock: Clock, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      unlisten();
      resolve();
    };
    const cancel = clock.after(ms, wake);
    const unlisten = onAbort(signal, wake);
  });
}
