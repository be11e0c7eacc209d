import { formatDuration } from "../util/duration.js";
import { list } from "../util/option.js";
import { clip, oneLine } from "../util/text.js";
import { fail, type Gate, type GateContext, type GateDefinition, pass, refuse } from "./gate.js";

const DETAIL_CHARS = 3000;
const REPAIR_CHARS = 20_000;

export const verify: GateDefinition<{ verify?: string[] }> = {
  options: { verify: { value: list("command"), help: "a command that must exit 0" } },
  create({ verify: commands = [] }, context) {
    if (commands.some((command) => /^\s*(#.*(\n\s*|$))*$/.test(command))) {
      refuse("--verify is empty, so it could never fail. Give it a command, such as 'npm test'.");
    }
    return commands.map((command) => verifyGate(command, context));
  },
};

function verifyGate(command: string, context: GateContext): Gate {
  const { shell, changes, toolTimeoutMs: timeoutMs, planMode, grantsFor } = context;
  // Without these options `npm test | tail` and a failing first line would both pass.
  const script = `set -eo pipefail; ${command}`;
  // Not cut: events are masked later, and half a secret would not be found.
  const shown = `\`${oneLine(command, Infinity)}\``;
  return {
    name: "verify",
    demand: `\`${command}\` exits 0 (it is run for you when you stop)`,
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
