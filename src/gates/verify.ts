import { DETAIL_CHARS, describeRun } from "../proof/judge/verdict.js";
import { listOf } from "../util/text.js";
import { refuseEmpty, runCommand, withHint } from "./command.js";
import { fail, type Gate, type GateContext, isUnchanged, pass } from "./gate.js";
import { isWritingTool } from "./model-report.js";
import type { GateFlags } from "./options.js";

const FLAKY =
  ", though it had failed on the same files. It is flaky, or needs something that the patch lacks. --prove would not pass it.";

export function verify({ verify: commands = [], onlyIfChanged }: GateFlags, context: GateContext) {
  refuseEmpty("--verify", commands);
  return commands.map((it, at) => verifyGate(it, commands.slice(0, at), context, onlyIfChanged));
}

function verifyGate(
  command: string,
  earlier: string[],
  context: GateContext,
  ifChanged = false,
): Gate {
  const { shell, changes, warn } = context;
  const failedOn = new Set<string | undefined>();
  /** The command was left out, or a tool may have written since it ran where git cannot tell. */
  let isUnseen = false;
  const attempt = (text: string, signal: AbortSignal) =>
    changes.excluding(() => runCommand(context, shell, text, signal));

  /** If a command rewrites the run's files, as a formatter does, it and those before it judge them again. */
  async function runAndRecheck(signal: AbortSignal) {
    const { result, wrote } = await attempt(command, signal);
    if (!result.passed || wrote.length === 0) return { run: result, wrote, once: "" };
    let run = result;
    for (const each of [...earlier, command])
      if (run.passed) run = (await attempt(each, signal)).result;
    const who = run.command === command ? "it" : "a later check";
    return { run, wrote, once: `, once ${who} had changed ${listOf(wrote)}` };
  }

  return {
    name: "verify",
    demand: `${ifChanged ? "if you change a file, " : ""}\`${command}\` exits 0 (it is run for you when you stop)`,
    async beforeCall(tool) {
      isUnseen ||= !changes.git && isWritingTool(tool);
    },
    async check({ signal }) {
      isUnseen = ifChanged && isUnchanged(await changes.current());
      if (isUnseen) return undefined;
      const files = failedOn.size > 0 ? await changes.git?.fingerprint() : undefined;
      const { run, wrote, once } = await runAndRecheck(signal);
      if (run.passed && files && failedOn.has(files)) warn("flaky_check", run.what + FLAKY);
      if (run.passed) return pass(run.what + once);
      if (!signal.aborted && wrote.length === 0) failedOn.add(await changes.git?.fingerprint());
      const detail = describeRun(run, once, DETAIL_CHARS);
      const repair = `The check ${describeRun(run, once)}\n\nFix the cause, not the check.`;
      return withHint(fail("verify", detail, repair), run, context);
    },
    // A server may write as it shuts down, and so may another process.
    conclude({ changed }) {
      const late = isUnseen ? changed : (changes.git?.unjudged ?? []);
      const message = `Something changed ${listOf(late)} after --verify, so no check has seen that. Have nothing else write to the checkout.`;
      return { fields: {}, ending: late.length > 0 ? { reason: "verify", message } : undefined };
    },
  };
}
