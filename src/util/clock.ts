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
