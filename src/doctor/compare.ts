/** `agent doctor --compare`: runs a command in the sandbox and outside it, and explains a difference. */
import { basename } from "node:path";
import { refuse } from "../protocol/ending.js";
import { namesSecret } from "../secrets/names.js";
import { droppedVariables } from "../toolchains/hint.js";
import { pathBelow } from "../util/paths.js";
import { clip, listOf, plural } from "../util/text.js";
import { type Gap, gapsOf, policyLines } from "./gaps.js";
import { findGaps } from "./search.js";
import { type Comparison, Trials } from "./trials.js";

const OUTPUT_CHARS = 2000;

/** Gives the exit code. `say` takes a line or a paragraph. */
export async function compare(comparison: Comparison, say: (text: string) => void) {
  const { workspace, env, policy } = comparison;
  const isOff = policy.settings.sandbox === "off";
  // A sandbox under this preset would hide nothing, after a search of the whole disk.
  if (isOff && policy.presets.some(({ name }) => name === "unconfined")) {
    refuse("The preset unconfined has no sandbox to compare. Give a policy without it.");
  }
  const trials = new Trials(comparison);
  const { envNames, hidden } = await trials.survey();
  say(`# The command runs in the sandbox, and also UNCONFINED, with all your variables and files.`);
  if (isOff) say("# Under this policy a run has no sandbox.");
  // Inside comes first, since the other run may fetch or build what this one lacks.
  const inside = await trials.first();
  say(`# In the sandbox: ${ending(inside)}`);
  const outside = await trials.outside();
  say(`# Outside: ${ending(outside)}`);
  const quote = (output: string) => {
    if (output.trim()) say(clip(output.trimEnd(), OUTPUT_CHARS).replace(/^/gm, "#   "));
  };
  const same = inside.exitCode === outside.exitCode;
  if (same) say("# It ends the same way in both.");
  if (outside.exitCode !== 0) {
    say("# It does not pass outside, so the policy is not the cause. There it printed:");
    quote(outside.output);
    return same ? 0 : 1;
  }
  if (same) return 0;

  quote(inside.output);
  say("# Looking for what it lacks. That runs it several times more, in the sandbox.");
  const variables = droppedVariables({ env, envNames });
  const files = hidden.flatMap((path) => pathBelow(workspace, path) ?? []);
  const isProtected = (path: string) => /^\.env(\.|$)/.test(basename(path));
  const known = [...gapsOf("env", variables), ...gapsOf("unprotect", files.filter(isProtected))];
  const gaps = await findGaps(trials, known);

  if (!gaps) {
    const denied = files.filter((path) => !isProtected(path));
    say("# No variable, path or host that was tried makes it pass.");
    if (denied.length > 0) say(`# Your deny rules hide ${listOf(denied)}.`);
    if (policy.ceiling) say("# The ceiling may cut what it needs.");
    say("# It may need what no policy gives, such as Docker, sudo, or under Landlock a terminal.");
  } else if (gaps.length === 0) {
    say("# It now passes in the sandbox too. Either it is flaky, or the run outside fetched or");
    say("# built what it needs: then run it once in an earlier step of the job.");
  } else {
    say(`# It passes with these lines in the policy (found in ${plural(trials.count, "run")}):`);
    say(policyLines(gaps, env.HOME).trimEnd());
    const isRisky = ({ kind, value }: Gap) =>
      kind === "env" ? namesSecret(value, env[value] ?? "") : kind !== "scratch";
    if (gaps.some(isRisky)) say("# The model's commands get all that these lines give.");
  }
  return 1;
}

function ending({ exitCode, timedOut }: { exitCode: number | null; timedOut: boolean }): string {
  if (exitCode !== null) return `exit ${exitCode}`;
  return timedOut ? "timed out" : "was stopped";
}
