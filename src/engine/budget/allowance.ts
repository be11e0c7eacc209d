/** An amount that may be spent, of which calls under way hold their worst case. */
export class Allowance {
  readonly limit: number | null;
  #spent = 0;
  readonly #holds = new Set<{ amount: number; released: Promise<void> }>();

  constructor(limit: number | null) {
    this.limit = limit;
  }

  get spent(): number {
    return this.#spent;
  }

  /** What is neither spent nor held. */
  get free(): number {
    let held = 0;
    for (const hold of this.#holds) held += hold.amount;
    return (this.limit ?? Infinity) - this.#spent - held;
  }

  spend(amount: number): void {
    this.#spent += amount;
  }

  /** The function that it returns gives the amount back. */
  hold(amount: number): () => void {
    let wake: () => void;
    const released = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const hold = { amount, released };
    this.#holds.add(hold);
    return () => {
      this.#holds.delete(hold);
      wake();
    };
  }

  /** Settles when a hold is given back. Nothing, if there is none. */
  nextRelease(): Promise<void> | undefined {
    if (this.#holds.size === 0) return undefined;
    return Promise.race([...this.#holds].map((hold) => hold.released));
  }
}
