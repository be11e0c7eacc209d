import { DETAIL_CHARS, describeRun } from "../proof/judge/verdict.js";
import { listOf } from "../util/text.js";
import { refuseEmpty, runCommand, withHint } from "./command.js";
import { fail, type Gate, type GateContext, isUnchanged, pass } from "./gate.js";
import { isWritingTool } from "./model-report.js";
import type { GateFlags } from "./options.js";

const FLAKY =
  ", though it had failed on the same files. It is flaky, or needs something that the patch lacks. --prove would not pass it.";

const UNSETTLED =
  "If the command only leaves such a file behind, delete it. Otherwise make it what the command leaves unchanged.";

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

  /** What a command has rewritten, as a formatter does, must pass it and those before it untouched. */
  async function runUntilSettled(signal: AbortSignal) {
    let last = await attempt(command, signal);
    const rewrote = last.result.passed ? last.wrote : [];
    for (const each of rewrote.length > 0 ? [...earlier, command] : []) {
      last = await attempt(each, signal);
      if (!last.result.passed || last.wrote.length > 0) break;
    }
    const who = last.result.command === command ? "it" : "a later check";
    const once = rewrote.length > 0 ? `, once ${who} had changed ${listOf(rewrote)}` : "";
    return { run: last.result, wrote: last.wrote, once };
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
      const { run, wrote, once } = await runUntilSettled(signal);
      if (run.passed && wrote.length > 0) {
        const what = `${run.what}, but changed ${listOf(wrote)} again, so no check has seen the result.`;
        const detail = `${what} List its output under \`scratch\`.`;
        return fail("verify", detail, `The check ${what} ${UNSETTLED}`);
      }
      if (run.passed && files && failedOn.has(files)) warn("flaky_check", run.what + FLAKY);
      if (run.passed) return pass(run.what + once);
      if (!signal.aborted) failedOn.add(await changes.git?.fingerprint());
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
