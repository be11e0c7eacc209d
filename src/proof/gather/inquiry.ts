import type { Patch } from "../../protocol/workspace.js";
import type { Evidence, Rules, Trial } from "../evidence.js";
import type { Tree, Trials } from "../trials.js";
import type { Reading } from "./reading.js";
import { abortAfter, Side, untilTimeIsUp } from "./repeats.js";

/** All repeats together may take this long, or ten times the suite, and half of what the run has left. */
const LEAST_REPEAT_MS = 120_000;

export function timeForRepeats({ durationMs }: Trial, timeLeftMs: number): AbortSignal {
  return abortAfter(Math.min(Math.max(LEAST_REPEAT_MS, 10 * durationMs), timeLeftMs / 2));
}

/** Gives what makes a side, where `whole` is the tree's first trial. No repeat outlasts `time`. */
export function sidesOf(trials: Trials, signal: AbortSignal, time = signal) {
  return (tree: Tree, whole?: Trial, purpose = "repeat") =>
    new Side(async (tests, times, take) => {
      await untilTimeIsUp(signal, time, (stop) =>
        trials.repeat(tree, { purpose, signal: stop, only: tests && { tests } }, times, take),
      );
    }, whole);
}

/** What the questions about one patch share: its trees, the evidence so far, and the time. */
export type Inquiry = ReturnType<typeof openInquiry>;

export function openInquiry(
  subject: { trials: Trials; patch: Patch; reading: Reading; evidence: Evidence },
  { rules, signal, timeLeftMs }: { rules: Rules; signal: AbortSignal; timeLeftMs(): number },
) {
  const { trials, patch, reading, evidence } = subject;
  const { baseline, patched } = evidence;
  const sidesWithNewTime = () => {
    const time = timeForRepeats(patched, timeLeftMs());
    const side = sidesOf(trials, signal, time);
    const before = side({}, baseline, "repeat_before");
    return { time, side, before, after: evidence.isEmpty ? before : side({ patch }, patched) };
  };
  const { time, side, before, after } = sidesWithNewTime();
  const onlyTests = { patch, ...reading.tests.onlyTests };
  const withoutFix = evidence.changesCode ? side(onlyTests, undefined, "without_fix") : after;
  return { ...subject, rules, signal, time, side, before, after, withoutFix, sidesWithNewTime };
}
