import { refuse } from "../../protocol/ending.js";

/** NaN would pass every comparison with a cap. */
export function checkNumber(what: string, value: unknown): void {
  if (value == null || (typeof value === "number" && !Number.isNaN(value))) return;
  refuse(`${what} is ${Number.isNaN(value) ? value : `of type ${typeof value}`}. Give a number.`);
}

/** An amount that may be spent, of which calls under way hold their worst case. */
export class Allowance {
  #spent = 0;
  #inDoubt = 0;
  readonly #holds = new Set<{ amount: number; released: Promise<void> }>();

  constructor(public limit: number | null = null) {
    checkNumber("The cap", limit);
  }

  get spent(): number {
    return this.#spent;
  }

  /** What broken calls may have spent besides. It counts against the limit. */
  get inDoubt(): number {
    return this.#inDoubt;
  }

  /** What is neither spent nor in doubt. */
  get left(): number {
    return (this.limit ?? Infinity) - this.#spent - this.#inDoubt;
  }

  /** What is left and not held. */
  get free(): number {
    let held = 0;
    for (const hold of this.#holds) held += hold.amount;
    return this.left - held;
  }

  spend(amount: number): void {
    if (this.limit !== null) checkNumber("A part of the model's price or usage", amount);
    this.#spent += amount;
  }

  doubt(amount: number): void {
    this.#inDoubt += amount;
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
