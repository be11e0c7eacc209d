import type { Patch } from "../../protocol/workspace.js";
import type { Evidence, Rules, Trial } from "../evidence.js";
import type { Tree, Trials } from "../trials.js";
import type { Reading } from "./reading.js";
import { abortAfter, Side, untilTimeIsUp } from "./repeats.js";

/** All repeats together may take this long, or ten times the suite, and half of what the run has left. */
const LEAST_REPEAT_MS = 120_000;
/** A hang is taken to recur once a repeat lasts this many times as long as the whole trial with the patch. */
const HANG_FACTOR = 3;
const LEAST_HANG_MS = 5000;

export function timeForRepeats({ durationMs }: Trial, timeLeftMs: number): AbortSignal {
  return abortAfter(Math.min(Math.max(LEAST_REPEAT_MS, 10 * durationMs), timeLeftMs / 2));
}

/**
 * Gives what makes a side, where `whole` is the tree's first trial. No repeat outlasts `time`.
 * A command that has timed out on a side gets only `hangMs` there from then on.
 */
export function sidesOf(trials: Trials, signal: AbortSignal, time = signal, hangMs = Infinity) {
  return (tree: Tree, whole?: Trial, purpose = "repeat") => {
    const steps = [...(whole?.steps ?? [])];
    const limitOf = (command: number) =>
      steps.some(({ index, timedOut }) => timedOut && index === command) ? hangMs : Infinity;
    return new Side(async (tests, times, take) => {
      const request = { purpose, limitOf, only: tests && { tests } };
      await untilTimeIsUp(signal, time, (stop) =>
        trials.repeat(tree, { ...request, signal: stop }, times, (trial, run) => {
          steps.push(...trial.steps.filter(({ timedOut }) => timedOut));
          take(trial, run);
        }),
      );
    }, whole);
  };
}

/** What the questions about one patch share: its trees, the evidence so far, and the time. */
export type Inquiry = ReturnType<typeof openInquiry>;

export function openInquiry(
  subject: { trials: Trials; patch: Patch; reading: Reading; evidence: Evidence },
  { rules, signal, timeLeftMs }: { rules: Rules; signal: AbortSignal; timeLeftMs(): number },
) {
  const { trials, patch, reading, evidence } = subject;
  const { baseline, patched } = evidence;
  const hasHung = baseline.steps.some(({ timedOut }) => timedOut);
  const hangMs = Math.max(LEAST_HANG_MS, HANG_FACTOR * patched.durationMs);
  const sidesWithNewTime = () => {
    const time = timeForRepeats(hasHung ? baseline : patched, timeLeftMs());
    const side = sidesOf(trials, signal, time, hangMs);
    const before = side({}, baseline, "repeat_before");
    return { time, side, before, after: evidence.isEmpty ? before : side({ patch }, patched) };
  };
  const { time, side, before, after } = sidesWithNewTime();
  const onlyTests = { patch, ...reading.tests.onlyTests };
  const withoutFix = evidence.changesCode ? side(onlyTests, undefined, "without_fix") : after;
  return { ...subject, rules, signal, time, side, before, after, withoutFix, sidesWithNewTime };
}
