export interface Clock {
  /** Milliseconds from any fixed moment. */
  now(): number;
  /** Calls `due` later. The function that it returns cancels that. */
  after(ms: number, due: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Number(process.hrtime.bigint()) / 1e6,
  after(ms, due) {
    const timer = setTimeout(due, ms);
    return () => clearTimeout(timer);
  },
};

/** Stops waiting for work that heeds no signal. Give it a signal that ends with the work. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    work.then(resolve, reject);
  });
}
