import type { Name } from "../git/names.js";
import type { Baseline, Differences } from "./baseline.js";
import type { FileState } from "./file-state.js";

/** Tells what the gates' commands write from what the model does. */
export class GateWrites {
  /** The files that only a gate has changed, as it left them. */
  readonly #left: Differences = new Map();
  /** The changes as the last gate's command left them. */
  #judged: Differences | undefined;

  constructor(private readonly baseline: Baseline) {}

  /** `wrote` are the run's changes that the gate rewrote, and `tracked` the other tracked files. */
  async around<T>(work: () => Promise<T>, differences: () => Promise<Differences>) {
    const { baseline } = this;
    const before = baseline.hashed(await differences());
    const judged: Differences = new Map();
    let after = before;
    const result = await work().finally(async () => {
      for (const name of before.keys()) this.#left.delete(name);
      after = baseline.hashed(await differences());
      for (const [name, state] of after) (before.has(name) ? judged : this.#left).set(name, state);
      this.#judged = judged;
    });
    const tracked = [...after.keys()].filter((name) => !before.has(name) && baseline.entryOf(name));
    return { result, wrote: this.#changedBetween(before, judged), tracked };
  }

  /** Once the model writes a gate's file itself, as with a generator, the same bytes are its change. */
  owns(name: Name, now: FileState | undefined, canWrite: (name: Name) => boolean): boolean {
    if (!this.#left.has(name)) return false;
    const left = this.#left.get(name);
    const wasWritten = left?.changedAt !== now?.changedAt && canWrite(name);
    return !wasWritten && this.baseline.same(name, left, now);
  }

  /** The files that have changed since the last gate's command, if there was one. */
  unjudged(now: Differences): Name[] {
    return this.#judged ? this.#changedBetween(this.#judged, now) : [];
  }

  #changedBetween(before: Differences, after: Differences): Name[] {
    const isSame = (name: Name): boolean =>
      before.has(name) &&
      after.has(name) &&
      this.baseline.same(name, before.get(name), after.get(name));
    return [...new Set([...before.keys(), ...after.keys()])].filter((name) => !isSame(name));
  }
}
