import { type Ending, STATUS_OF_REASON } from "../protocol/ending.js";
import type { StopCheck, StopContext } from "../protocol/stop-check.js";
import { endingOfAbort, unlessAbandoned } from "./abort.js";
import type { Settings } from "./options.js";

const PRECEDENCE = Object.keys(STATUS_OF_REASON);

/** How the run ends if the model stops now, and what to tell it if it gets another try. */
export async function runStopChecks(
  { stopChecks, verdicts, clock }: Settings,
  context: StopContext,
  hasRoomForAdvice: boolean,
): Promise<{ ending: Ending; repair?: string; fatal?: true }> {
  const { signal, emit } = context;
  const failures: Ending[] = [];
  const repairs: string[] = [];
  const charged = new Set<StopCheck["repairs"]>();
  verdicts.length = 0;
  for (const check of stopChecks) {
    const verdict = await unlessAbandoned(check.check(context), { signal, clock });
    if (signal.aborted) return { ending: endingOfAbort(signal), fatal: true };
    if (!verdict) continue;
    const told = { name: check.name, passed: verdict.passed, detail: verdict.detail };
    verdicts.push(told);
    emit({ type: "gate", ...told });
    if (verdict.passed) continue;
    if (verdict.fatal || STATUS_OF_REASON[verdict.ending.reason] !== "failed")
      return { ending: verdict.ending, fatal: true };
    failures.push(verdict.ending);
    if (verdict.repair !== undefined && check.repairs.left > 0) {
      repairs.push(verdict.repair);
      charged.add(check.repairs);
    }
  }
  for (const check of hasRoomForAdvice ? stopChecks : []) {
    if (!check.advise || check.repairs.left <= 0) continue;
    const advice = await unlessAbandoned(check.advise(context), { signal, clock });
    if (signal.aborted) return { ending: endingOfAbort(signal), fatal: true };
    if (!advice) continue;
    repairs.push(advice);
    charged.add(check.repairs);
  }
  for (const count of charged) count.left--;
  failures.sort((a, b) => PRECEDENCE.indexOf(a.reason) - PRECEDENCE.indexOf(b.reason));
  const ending = failures[0] ?? { reason: "completed" };
  return repairs.length > 0 ? { ending, repair: repairs.join("\n\n") } : { ending };
}
