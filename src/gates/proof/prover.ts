/** Sets a proof up in a run's sandbox, and has each patch proved and judged once. */

import { findUnignored } from "../../proof/build-output.js";
import type { Rules, Trial } from "../../proof/evidence.js";
import { caseOf, judge } from "../../proof/judge/judge.js";
import type { Case, Verdict } from "../../proof/judge/verdict.js";
import { prove } from "../../proof/prove.js";
import { testChangesFinder } from "../../proof/source/test-files.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { GitChanges, Patch } from "../../protocol/workspace.js";
import type { GateContext } from "../gate.js";
import type { ProofFlags } from "./flags.js";
import { openSnapshot, openStart, trialsIn } from "./snapshot.js";

const WITHHELD =
  "This shows only with the committed files that the policy hides, so the output is withheld. Run the commands on a checkout with the patch to see it.";

export interface Judgement {
  sha256: string;
  facts: Case;
  verdicts: Verdict[];
  /** The same patch was judged before, and this is what came of it then. */
  isRepeated?: true;
}

export type Prover = Awaited<ReturnType<typeof openProver>>;

/** `undo` is a patch that the checkout already has, and the start must lack. */
export async function openProver(
  flags: ProofFlags,
  context: GateContext,
  git: GitChanges,
  undo?: Patch,
) {
  const { shell } = context;
  const { prove: commands = [], setup = [], testReport } = flags;
  const { repository } = git;
  const { snapshot, signal, sharesServices, undone } = await (undo
    ? openSnapshot(flags, context, git, undo)
    : openStart(flags, context, git));

  const rules: Rules = { ...flags };
  const unignored = await findUnignored(repository, git.startingFiles());

  /** All that depends on the start, which a merge changes. */
  function fromStart() {
    const sources = git.startingFiles().filter((path) => !unignored.has(path));
    const tracked = [...new Set([...sources, ...undone])];
    const place = { prefix: repository.prefix, start: snapshot.start, tracked };
    const trialsOf = (whole: boolean) =>
      trialsIn(context, snapshot, { commands, setup, testReport, tracked, whole });
    const options = {
      rules,
      findTests: testChangesFinder({ ...place, commands, testFiles: context.testFiles }),
      timeLeftMs: context.timeLeftMs,
      signal,
    };
    return { trials: trialsOf(true), blanked: trialsOf(false), options };
  }
  let { trials, blanked, options } = fromStart();
  let merged: string | undefined;

  /** What the base brought belongs to the start, so only the run's own part is judged. */
  async function ownPart(patch: Patch): Promise<Patch> {
    await snapshot.merge(patch.base, signal).catch((error: unknown) => {
      throw new ConfigError("input", `The proof cannot merge the base: ${messageOf(error)}`);
    });
    if (patch.base !== merged) {
      merged = patch.base;
      ({ trials, blanked, options } = fromStart());
    }
    return { paths: patch.paths, save: (file, paths = patch.paths) => patch.save(file, paths) };
  }

  /** A test could print a hidden file, so the words come from copies in which it is blank. */
  async function withoutHiddenText(verdicts: Verdict[], patch: Patch): Promise<Verdict[]> {
    if (verdicts.every(({ passed }) => passed) || !(await shell.hidesCommitted())) return verdicts;
    const safe = judge(await prove(blanked, patch, options), rules);
    return verdicts.map((verdict) => {
      if (verdict.passed) return verdict;
      const detail = `The gate ${verdict.gate} failed on a clean copy. ${WITHHELD}`;
      const { gate, reason } = verdict;
      const same = safe.find((each) => each.gate === gate && !each.passed);
      return same ?? { gate, reason, passed: false, detail, repair: [detail] };
    });
  }

  const judged = new Map<string, Judgement>();
  let known: Trial | undefined;
  const baseline = async (): Promise<Trial> => {
    known = await trials.baseline(signal);
    return known;
  };
  return {
    trials,
    rules,
    /** Trials on copies that hide what the model's own commands cannot see. */
    blanked,
    /** The commands can reach a service that the model's can too. */
    sharesServices,
    /** Aborts when the run is stopped or over. */
    signal,
    /** The trial without the patch. The first call starts it. */
    baseline,
    /** Nothing, until the baseline has ended. */
    knownBaseline: () => known,
    async examine(whole: Patch): Promise<Judgement> {
      const sha256 = await whole.save("/dev/null");
      const earlier = judged.get(sha256);
      if (earlier) return { ...earlier, isRepeated: true };
      const patch = await ownPart(whole);
      const [evidence] = await Promise.all([prove(trials, patch, options), baseline()]);
      const verdicts = await withoutHiddenText(judge(evidence, rules), patch);
      const judgement = { sha256, facts: caseOf(evidence, rules), verdicts };
      judged.set(sha256, judgement);
      return judgement;
    },
  };
}
