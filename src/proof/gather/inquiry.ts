/** What the questions about one patch share: its trees, the evidence so far, and the time. */
import type { Patch } from "../../protocol/workspace.js";
import type { Comparison, Evidence, Rules, Test, Trial } from "../evidence.js";
import type { Tree, Trials } from "../trials.js";
import type { Reading } from "./reading.js";
import { compare, Side, untilTimeIsUp } from "./repeats.js";

/** All repeats together may take this long, or ten times the suite, and half of what the run has left. */
const LEAST_REPEAT_MS = 120_000;

export function timeForRepeats({ durationMs }: Trial, timeLeftMs: number): AbortSignal {
  const wanted = Math.max(LEAST_REPEAT_MS, 10 * durationMs);
  return AbortSignal.timeout(Math.max(0, Math.floor(Math.min(wanted, timeLeftMs / 2))));
}

/** `whole` is the tree's first trial with the whole suite. No repeat outlasts `time`. */
export function sideOf(
  trials: Trials,
  tree: Tree,
  { signal, time, whole, purpose = "repeat" }: SideOptions,
): Side {
  return new Side(async (tests, times, take) => {
    await untilTimeIsUp(signal, time, (stop) =>
      trials.repeat(tree, { purpose, signal: stop, only: tests && { tests } }, times, take),
    );
  }, whole);
}

interface SideOptions {
  signal: AbortSignal;
  time: AbortSignal;
  whole?: Trial | undefined;
  purpose?: string;
}

export class Inquiry {
  readonly signal: AbortSignal;
  readonly time: AbortSignal;
  readonly rules: Rules;
  readonly before: Side;
  readonly after: Side;
  /** The start with only the patch's test files. */
  readonly withoutFix: Side;

  constructor(
    readonly trials: Trials,
    readonly patch: Patch,
    readonly reading: Reading,
    readonly evidence: Evidence,
    options: { rules: Rules; signal: AbortSignal; timeLeftMs(): number },
  ) {
    this.signal = options.signal;
    this.rules = options.rules;
    this.time = timeForRepeats(evidence.patched, options.timeLeftMs());
    this.before = this.side({}, evidence.baseline, "repeat_before");
    this.after = evidence.isEmpty ? this.before : this.side({ patch }, evidence.patched);
    this.withoutFix = evidence.changesCode
      ? this.side({ patch, ...reading.tests.onlyTests }, undefined, "without_fix")
      : this.after;
  }

  side(tree: Tree, whole?: Trial, purpose = "repeat"): Side {
    return sideOf(this.trials, tree, { signal: this.signal, time: this.time, whole, purpose });
  }

  /** A fix of a test that seldom fails takes many runs to show, which only `--require-fix` needs. */
  compare(before: Side, after: Side, tests: Test[]): Promise<Comparison[]> {
    return compare(before, after, tests, this.rules.requireFix ? 96 : 48);
  }
}
