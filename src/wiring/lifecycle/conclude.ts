import { CommandError } from "../../commands/registry.js";
import { endingOfAbort, unlessAbandoned } from "../../engine/abort.js";
import { ConfigError, type Ending, messageOf, STATUS_OF_REASON } from "../../protocol/ending.js";
import type { RunResult } from "../../protocol/events.js";
import type { Changes } from "../../protocol/workspace.js";
import { systemClock } from "../../util/clock.js";
import { listOf, plural } from "../../util/text.js";
import type { RunContext } from "./context.js";

/** GitHub kills a cancelled job after ten seconds, and a result is worth more than a patch. */
const LONGEST_WIND_DOWN_MS = 6000;

/** Ends all that still runs, counts the changes, and gives the verdict. It never throws. */
export async function conclude(
  { events, step, teardown, tally, startedAt }: RunContext,
  stopped: Ending,
  text: string | null,
): Promise<RunResult> {
  let ending = stopped;
  tally.isCutShort = !cameToItsEnd(stopped);
  const onError = (error: unknown): void => {
    if (ending.reason === "completed" && step.signal.aborted) ending = endingOfAbort(step.signal);
    if (ending.reason === "completed") ending = endingOfError(error);
    else if (events.hasStarted) events.warn("cleanup_failed", messageOf(error));
  };
  const patience = { signal: step.signal, clock: systemClock, graceMs: LONGEST_WIND_DOWN_MS };
  if (!(await unlessAbandoned(teardown.run(onError), patience))) {
    onError(new Error("The run was ended before it had wound down."));
  }

  if (ending.reason === "completed") ending = tally.overruling ?? ending;
  const { changes, denials } = tally;
  if (changes.violations.length > 0 && cameToItsEnd(ending)) {
    ending = { reason: "out_of_policy_changes", message: outOfPolicy(changes) };
  }
  if (ending.reason === "completed" && denials.length > 0) {
    const count = `${plural(denials.length, "call")} ${denials.length === 1 ? "was" : "were"} denied`;
    events.warn(
      "denials",
      `The run passed, but ${count}. If one matters, demand it with --require-call.`,
    );
  }
  const duration_ms = Math.round(systemClock.now() - startedAt);
  return tally.result(ending, { text, turns: events.turns, duration_ms });
}

export function endingOfError(error: unknown): Ending {
  if (error instanceof CommandError) return error.ending;
  if (error instanceof ConfigError) return { reason: error.reason, message: error.message };
  return { reason: "crash", message: `This is a bug in checkrein: ${messageOf(error)}` };
}

/** What stopped the loop early keeps the status. After that, violations outrank the gates. */
function cameToItsEnd({ reason }: Ending): boolean {
  return reason === "completed" || (STATUS_OF_REASON[reason] === "failed" && reason !== "refusal");
}

function outOfPolicy(changes: Changes): string {
  const { violations, withheld = [], secretSources = [], masked = [] } = changes;
  const unmask = "If the value is no secret, name its variable under `unmask`.";
  if (masked.length > 0) {
    return `In ${listOf(masked)}, the mask *** took the place of a secret, so the patch leaves that change out. ${unmask}`;
  }
  if (withheld.length > 0) {
    return `A secret from ${listOf(secretSources)} was written to ${listOf(withheld, 20)}, which the patch leaves out. ${unmask}`;
  }
  const fix = violations.some((path) => /(?:^|\/)\.git\//.test(path))
    ? "Git's config and hooks are protected: change them before the run, or both `unprotect` and allow them."
    : "Allow the paths, list them under `scratch`, or have git ignore them. A protected one also needs `unprotect`.";
  return `${plural(violations.length, "file")} changed that no write rule allows: ${listOf(violations, 20)}. ${fix}`;
}
