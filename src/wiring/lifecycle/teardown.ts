/** `stop` ends all that could still write, `count` takes the changes, and `last` follows them. */
const STAGES = ["stop", "count", "last"] as const;
type Stage = (typeof STAGES)[number];

/** What must be done when a run ends, however far its set-up came. */
export class Teardown {
  readonly #steps: Record<Stage, (() => unknown)[]> = { stop: [], count: [], last: [] };
  readonly #begun = new Set<Stage>();

  defer(stage: Stage, step: () => unknown): void {
    // A set-up that was left behind may open something when the run is over.
    if (this.#begun.has(stage))
      Promise.resolve()
        .then(step)
        .catch(() => {});
    else this.#steps[stage].push(step);
  }

  /** The stages follow each other. The steps of one run side by side, and none stops another. */
  async run(onError: (error: unknown) => void): Promise<true> {
    for (const stage of STAGES) {
      this.#begun.add(stage);
      await Promise.all(
        this.#steps[stage].map((step) => Promise.resolve().then(step).catch(onError)),
      );
    }
    return true;
  }
}
