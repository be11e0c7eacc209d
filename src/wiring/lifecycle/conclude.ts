import { CommandError } from "../../commands/registry.js";
import { unlessAbandoned } from "../../engine/abort.js";
import {
  ConfigError,
  type Ending,
  exitCodeOf,
  messageOf,
  STATUS_OF_REASON,
} from "../../protocol/ending.js";
import { type RunResult, SCHEMA_VERSION } from "../../protocol/events.js";
import { noUsage } from "../../protocol/model.js";
import type { Changes } from "../../protocol/workspace.js";
import { systemClock } from "../../util/clock.js";
import { oneLine, plural } from "../../util/text.js";
import type { RunScope } from "./context.js";

const NO_CHANGES: Changes = { changed: [], violations: [] };
/** GitHub kills a cancelled job after ten seconds, and a result is worth more than a patch. */
const LONGEST_WIND_DOWN_MS = 6000;

/** Ends all that still runs, counts the changes, and gives the verdict. It never throws. */
export async function conclude(
  scope: RunScope,
  stopped: Ending,
  text: string | null,
): Promise<RunResult> {
  const { events, denials, step } = scope;
  let ending = stopped;
  let changes = NO_CHANGES;
  const attempt = async (work: () => unknown): Promise<void> => {
    try {
      await work();
    } catch (error) {
      if (ending.reason === "completed") ending = endingOfError(error);
      else events.warn("cleanup_failed", messageOf(error));
    }
  };
  const countChanges = async (): Promise<void> => {
    await attempt(() => scope.shell?.close());
    await attempt(async () => {
      if (!scope.changes) return;
      try {
        changes = await scope.changes.finish(scope.patch);
      } catch (error) {
        changes = await scope.changes.current().catch(() => NO_CHANGES);
        throw error;
      }
    });
    await attempt(() => scope.lastly?.());
  };
  const windDown = Promise.all([countChanges(), ...scope.closers.map(attempt)]);
  const patience = { signal: step.signal, clock: systemClock, graceMs: LONGEST_WIND_DOWN_MS };
  if (!(await unlessAbandoned(windDown, patience))) {
    await attempt(() =>
      Promise.reject(new Error("The run was ended before its changes were counted.")),
    );
  }

  if (changes.violations.length > 0 && cameToItsEnd(ending)) ending = outOfPolicy(changes);
  if (ending.reason === "completed" && denials.length > 0) {
    const count = `${plural(denials.length, "call")} ${denials.length === 1 ? "was" : "were"} denied`;
    events.warn(
      "denials",
      `The run passed, but ${count}. If one matters, demand it with --require-call.`,
    );
  }
  return resultOf(scope, ending, text, changes);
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

function outOfPolicy({ violations, withheld = [] }: Changes): Ending {
  const paths = withheld.length > 0 ? withheld : violations;
  const list = oneLine(paths.slice(0, 20).join(", "), 500);
  if (withheld.length > 0) {
    const message = `A secret was written to ${list}, which the patch leaves out. If the value is no secret, name its variable under \`unmask\`.`;
    return { reason: "out_of_policy_changes", message };
  }
  return {
    reason: "out_of_policy_changes",
    message: `${plural(paths.length, "file")} changed that no write rule allows: ${list}. Allow the paths, list them under \`scratch\`, or have git ignore them.`,
  };
}

function resultOf(
  scope: RunScope,
  ending: Ending,
  text: string | null,
  changes: Changes,
): RunResult {
  const { cost, budget, events } = scope;
  const report = scope.gates?.report();
  const status = STATUS_OF_REASON[ending.reason];
  return {
    type: "result",
    schema_version: SCHEMA_VERSION,
    status,
    reason: ending.reason,
    exit_code: exitCodeOf(ending),
    text: status === "api_error" ? null : (report?.summary ?? text),
    output: report?.output ?? null,
    findings: report?.findings ?? [],
    gates: scope.verdicts,
    denials: scope.denials,
    changed_files: changes.changed,
    violations: changes.violations,
    turns: events.turns,
    duration_ms: Math.round(systemClock.now() - scope.startedAt),
    usage: budget?.usage ?? noUsage(),
    cost_usd: cost ? cost.totalUsd : 0,
    cost_by_model: Object.fromEntries(
      [...(cost?.byModel ?? [])].map(([id, spend]) => [id, spend.costUsd]),
    ),
    sandbox: scope.shell?.kind ?? "none",
    error:
      status === "success"
        ? null
        : {
            message: ending.message ?? ending.reason,
            retryable: ending.retryable ?? false,
            http_status: ending.httpStatus ?? null,
            request_id: ending.requestId ?? null,
          },
  };
}
