/** The gates of `--prove`. The first has the patch proved and judged, and each gives its verdict. */

import { createHash } from "node:crypto";
import { relative } from "node:path";
import { adviceOn, proofOf, proofOfStart } from "../../proof/judge/result.js";
import { lines, type Verdict } from "../../proof/judge/verdict.js";
import type { Ending } from "../../protocol/ending.js";
import type { StopVerdict } from "../../protocol/stop-check.js";
import type { GitChanges } from "../../protocol/workspace.js";
import { listOf } from "../../util/text.js";
import { withHint } from "../command.js";
import { fail, type Gate, type GateContext, isUnchanged, pass } from "../gate.js";
import { isWritingTool, type ModelReport } from "../model-report.js";
import type { GateFlags } from "../options.js";
import { onlyIfFailing } from "./only-if-failing.js";
import { type Judgement, openProver } from "./prover.js";

const NO_PATCH = createHash("sha256").digest("hex");
const CHANGED_SINCE: Ending = {
  reason: "unproven",
  message:
    "The files changed after the proof, so the patch is not the one that passed. Have nothing else write to the checkout during the run.",
};
const NOT_TRIED_AGAIN = "Your patch is the same as one that failed, so it was not tried again.";
const AFTER_ADVICE =
  "These last points alone do not fail the run, but a reviewer will see them. Mend what you did not mean, and give your final answer again.";

export async function proofGates(
  flags: GateFlags,
  context: GateContext,
  git: GitChanges,
  report: ModelReport,
): Promise<Gate[]> {
  const { changes } = context;
  const { prove: commands = [], requireFix, onlyIfChanged } = flags;
  const prover = await openProver(flags, context, git);
  /** The judgement at the model's last stop. `lacking` are the written files that the patch lacks. */
  let latest: (Judgement & { lacking: string[] }) | undefined;
  let hasAdvised = false;
  const told = new Set<string>();

  const gateOf = (name: Verdict["gate"]): Gate => ({
    name,
    demand: demandsOf(flags)[name],
    check() {
      const verdict = latest?.verdicts.find(({ gate }) => gate === name);
      if (!latest || !verdict || verdict.passed) return verdict && asStopVerdict(verdict, context);
      const [headline, ...rest] = verdict.repair;
      const { lacking, isRepeated } = latest;
      const news = lines(...rest, lacking.length > 0 && `The patch lacks: ${listOf(lacking)}.`);
      const untold = news.filter((paragraph) => !told.has(paragraph) && told.add(paragraph));
      const repair = headline ? lines(isRepeated && NOT_TRIED_AGAIN, headline, ...untold) : [];
      return asStopVerdict({ ...verdict, repair }, context);
    },
  });
  const first: Gate = {
    ...gateOf("prove"),
    // A failure comes out where the baseline is needed.
    start: () => void prover.baseline().catch(() => {}),
    restart() {
      latest = undefined;
      hasAdvised = false;
      told.clear();
    },
    async beforeCall(tool) {
      if (prover.sharesServices && isWritingTool(tool)) await prover.baseline();
    },
    async check(stop) {
      latest = undefined;
      const current = await changes.current();
      if (onlyIfChanged && isUnchanged(current)) return undefined;
      const { changed, unpatched = [] } = current;
      latest = await git.withPatch(stop.signal, async (patch) => {
        const inPatch = new Set(patch.paths.map((path) => relative(git.repository.prefix, path)));
        const lacking = [...changed, ...unpatched].filter((path) => !inPatch.has(path));
        return { ...(await prover.examine(patch)), lacking };
      });
      const { evidence, name } = latest.facts;
      git.noteGateWrites(evidence.wrote.map(name.path).sort());
      return gateOf("prove").check(stop);
    },
    async advise() {
      if (context.planMode()) return undefined;
      if (hasAdvised || !latest?.verdicts[0]?.passed || report.failsTheRun()) return undefined;
      const advice = adviceOn(latest.facts);
      hasAdvised = advice.length > 0;
      return hasAdvised ? [...advice, AFTER_ADVICE].join("\n") : undefined;
    },
    conclude({ changed, patchDigest }) {
      const final = patchDigest ?? (changed.length === 0 ? NO_PATCH : "");
      const isFinal = (latest?.sha256 ?? NO_PATCH) === final;
      const proof =
        latest && isFinal
          ? proofOf(latest.facts, report.testUpdates)
          : proofOfStart(commands, prover.knownBaseline());
      return { fields: { proof }, ending: isFinal ? undefined : CHANGED_SINCE };
    },
  };
  return [
    first,
    gateOf("tests-intact"),
    ...(requireFix ? [gateOf("require-fix")] : []),
    ...(flags.onlyIfFailing ? [onlyIfFailing(flags, context, prover)] : []),
  ];
}

export async function asStopVerdict(verdict: Verdict, context: GateContext): Promise<StopVerdict> {
  if (verdict.passed) {
    if (verdict.warning) context.warn("tests_changed", verdict.warning);
    return pass(verdict.detail);
  }
  const { reason, detail, repair, failure } = verdict;
  return withHint(fail(reason, detail, repair.join("\n\n") || undefined), failure, context);
}

function demandsOf(flags: GateFlags): Record<Verdict["gate"], string | undefined> {
  const commands = [...(flags.setup ?? []), ...(flags.prove ?? [])].map((each) => `\`${each}\``);
  const known = flags.allowKnownFailures ? ", but for tests that fail at the start too," : "";
  const intact = flags.allowTestUpdates
    ? "no test is removed, skipped or made to check less, and one that fails at the start passes as it was (you may add tests, and rewrite others to follow your change: give your reasons in Report's test_updates)"
    : "the same holds with the existing tests, their fixtures and settings, and the scripts that run them, as they were (you may add tests)";
  return {
    prove: `${commands.join(", then ")} exits 0${known} on a clean copy of the start with your patch applied (it is run for you when you stop; ignored files and /tmp are no part of the patch)`,
    "tests-intact": flags.allowTestChanges ? undefined : intact,
    "require-fix":
      "it fails without your fix: if it passes at the start, add a test that shows the fault",
  };
}
