import { DETAIL_CHARS, describeRun } from "../proof/judge/verdict.js";
import { refuseEmpty, runCommand, withHint } from "./command.js";
import { fail, type Gate, type GateContext, isUnchanged, pass } from "./gate.js";
import type { GateFlags } from "./options.js";

const FLAKY =
  ", though it had failed on the same files. It is flaky, or needs something that the patch lacks. --prove would not pass it.";

export function verify({ verify: commands = [], onlyIfChanged }: GateFlags, context: GateContext) {
  refuseEmpty("--verify", commands);
  const isLast = (index: number) => index === commands.length - 1;
  return commands.map((it, index) => verifyGate(it, context, isLast(index), onlyIfChanged));
}

function verifyGate(
  command: string,
  context: GateContext,
  isLast: boolean,
  ifChanged = false,
): Gate {
  const { shell, changes, planMode, warn } = context;
  const failedOn = new Set<string | undefined>();
  let stands = false;
  // A server may write as it shuts down, and so may another process.
  if (isLast) context.teardown.defer("last", () => stands && changes.git?.warnOfLateChanges());
  return {
    name: "verify",
    demand: `${ifChanged ? "if you change a file, " : ""}\`${command}\` exits 0 (it is run for you when you stop)`,
    restart() {
      stands = false;
    },
    async beforeCall() {
      stands = false;
    },
    async check({ signal }) {
      if (ifChanged && isUnchanged(await changes.current())) return undefined;
      const files = failedOn.size > 0 ? await changes.git?.fingerprint() : undefined;
      const run = await changes.excluding(() => runCommand(context, shell, command, signal));
      stands = run.passed;
      if (run.passed && files && failedOn.has(files)) warn("flaky_check", run.what + FLAKY);
      if (run.passed) return pass(run.what);
      if (!signal.aborted) failedOn.add(await changes.git?.fingerprint());
      const detail = describeRun(run, "", DETAIL_CHARS);
      const repair = `The check ${describeRun(run)}\n\nFix the cause, not the check.`;
      return withHint(fail("verify", detail, planMode() ? undefined : repair), run, context);
    },
  };
}
