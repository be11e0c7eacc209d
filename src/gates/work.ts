/** Gates on what the model did. They believe nothing that it says. */

import type { Grants } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { formatDuration } from "../util/duration.js";
import { clip, oneLine, plural } from "../util/text.js";
import { fail, type Gate, pass } from "./gate.js";

const DETAIL_CHARS = 3000;
const REPAIR_CHARS = 20_000;

export interface WorkOptions {
  shell: Shell;
  changes: ChangeTracker;
  toolTimeoutMs: number;
  planMode: () => boolean;
  /** The variables and hosts that the policy grants to this command, if it has a rule for it. */
  grantsFor?: (command: string) => Grants | undefined | Promise<Grants | undefined>;
}

export function verifyGate(command: string, options: WorkOptions): Gate {
  const { shell, changes, toolTimeoutMs: timeoutMs, planMode, grantsFor } = options;
  // Without these options `npm test | tail` and a failing first line would both pass.
  const script = `set -eo pipefail; ${command}`;
  // Not cut: events are masked later, and half a secret would not be found.
  const shown = `\`${oneLine(command, Infinity)}\``;
  return {
    name: "verify",
    async check({ signal }) {
      const grants = await grantsFor?.(command);
      await changes.ready;
      const run = await changes.excluding(() => shell.run(script, { signal, timeoutMs, grants }));
      if (run.sandboxFault !== undefined) {
        const detail = `${shown} could not start: ${run.sandboxFault}`;
        return { passed: false, detail, ending: { reason: "sandbox", message: detail } };
      }
      if (run.exitCode === 0 && !run.timedOut) return pass(`${shown} exited 0`);

      const stopped = run.timedOut ? `timed out after ${formatDuration(timeoutMs)}` : "was stopped";
      const what = `${shown} ${run.timedOut || run.exitCode === null ? stopped : `exited ${run.exitCode}`}`;
      const evidence = (limit: number) =>
        [what, clip(run.output.trimEnd(), limit), ...run.notes].filter(Boolean).join("\n");
      const repair = `The check ${evidence(REPAIR_CHARS)}\n\nMend the cause, not the check.`;
      return fail("verify", evidence(DETAIL_CHARS), planMode() ? undefined : repair);
    },
  };
}

export function changesGate({ changes, planMode }: WorkOptions): Gate {
  return {
    name: "require-changes",
    async check() {
      const { changed } = await changes.current();
      if (changed.length > 0) return pass(`${plural(changed.length, "file")} changed`);
      if (planMode()) return fail("no_changes", "No file changed: the run ended in plan mode");
      const repair = "No file has changed, and this task needs a change. Make it.";
      return fail("no_changes", "No file changed", repair);
    },
  };
}

export function callGate(pattern: string, succeeded: () => boolean): Gate {
  const repair =
    `This task needs a successful call of \`${pattern}\`, and there was none. ` +
    "Make it as a call of its own: a pipe, `;` or `||` hides whether it succeeded.";
  return {
    name: "require-call",
    check: () =>
      succeeded()
        ? pass(`\`${pattern}\` succeeded`)
        : fail("no_call", `No call of \`${pattern}\` succeeded`, repair),
  };
}
