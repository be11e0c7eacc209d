import { DETAIL_CHARS, describeRun } from "../proof/judge/verdict.js";
import { list } from "../util/option.js";
import { refuseEmpty, runCommand, withHint } from "./command.js";
import {
  fail,
  type Gate,
  type GateContext,
  type GateDefinition,
  isUnchanged,
  pass,
} from "./gate.js";

const FLAKY =
  ", though it had failed on the same files. It is flaky, or needs something that the patch lacks. --prove would not pass it.";

export const verify: GateDefinition<{ verify?: string[] }, { onlyIfChanged?: boolean }> = {
  options: { verify: { value: list("command"), help: "a command that must exit 0" } },
  create({ verify: commands = [], onlyIfChanged = false }, context) {
    refuseEmpty("--verify", commands);
    return commands.map((command, index) =>
      verifyGate(command, context, onlyIfChanged, index === commands.length - 1),
    );
  },
};

function verifyGate(
  command: string,
  context: GateContext,
  onlyIfChanged: boolean,
  isLast: boolean,
) {
  const { shell, changes, planMode, warn } = context;
  const failedOn = new Set<string | undefined>();
  let stands = false;
  // A server may write as it shuts down, and so may another process.
  if (isLast) context.teardown.defer("last", () => stands && changes.git?.warnOfLateChanges());
  return {
    name: "verify",
    demand: `${onlyIfChanged ? "if you change a file, " : ""}\`${command}\` exits 0 (it is run for you when you stop)`,
    restart() {
      stands = false;
    },
    async beforeCall() {
      stands = false;
    },
    async check({ signal }) {
      if (onlyIfChanged && isUnchanged(await changes.current())) return undefined;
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
  } satisfies Gate;
}
