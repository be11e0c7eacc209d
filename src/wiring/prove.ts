/** `agent prove`: the proof of a run, for a patch that someone else made. No model takes part. */
import { checkProofFlags } from "../gates/proof/flags.js";
import { asStopVerdict } from "../gates/proof/gates.js";
import { type Judgement, openProver } from "../gates/proof/prover.js";
import { isInstalled } from "../proof/build-output.js";
import { proofOf, proofOfStart } from "../proof/judge/result.js";
import { type Ending, refuse, refuseWithoutGit } from "../protocol/ending.js";
import { listOf } from "../util/text.js";
import { trackChanges } from "../workspace/changes/tracker.js";
import { type PatchSource, withGivenPatch } from "../workspace/patch/given.js";
import { loadConfig } from "./config.js";
import { gateContext } from "./gates.js";
import type { RunContext } from "./lifecycle/context.js";
import { startEvent } from "./lifecycle/start-event.js";
import { checkValues } from "./options/check.js";
import { PROVE_ROWS, type ProveOptions } from "./options/prove.js";
import { connectShell, judgeIn } from "./shell.js";

export async function proveGivenPatch(given: RunContext): Promise<Ending> {
  const options: ProveOptions = given.options;
  checkValues("prove", PROVE_ROWS, options, given.events.warn);
  const source = sourceOf(options);
  checkProofFlags(options);
  const run = await loadConfig(given);
  const { workspace, repository, paths, events, tally, teardown, secrets, step } = run;
  const changes = trackChanges({ workspace, repository, paths, ownFiles: [], secrets, warn() {} });
  const { git } = changes;
  if (!git) refuseWithoutGit("agent prove");
  teardown.defer("count", () => changes.finish());
  const shell = await connectShell(run);
  const context = gateContext({ ...run, shell, changes, judge: judgeIn(shell, run) });

  return withGivenPatch(git.repository, source, { paths, signal: step.signal }, async (patch) => {
    const untracked =
      patch.untracked?.filter((path) => !isInstalled(git.repository.root, path)) ?? [];
    const undo = "base" in source ? { ...patch, untracked } : undefined;
    const prover = await openProver(options, context, git, undo);
    const task = `Prove ${"base" in source ? `the changes since ${source.base}` : source.apply}`;
    const limits = { ...run.limits, context_window: 0 };
    const start = await startEvent({ ...run, shell }, { tools: [], limits, task });
    events.emit({ ...start, model: "", provider: "" });
    if (untracked.length > 0) {
      const fix = "If the commands need one, `git add` it, or make it with --setup.";
      events.warn("dirty_start", `The copies lack the untracked ${listOf(untracked)}. ${fix}`);
    }

    let judgement: Judgement | undefined;
    tally.add(() => ({
      changed_files: judgement ? patch.paths.map(judgement.facts.name.path).sort() : [],
      proof: judgement
        ? proofOf(judgement.facts)
        : proofOfStart(options.prove ?? [], prover.knownBaseline()),
    }));
    judgement = await prover.examine(patch);
    let ending: Ending | undefined;
    for (const verdict of judgement.verdicts) {
      const told = await asStopVerdict(verdict, context);
      const gate = { name: verdict.gate, passed: told.passed, detail: told.detail };
      tally.verdicts.push(gate);
      events.emit({ type: "gate", ...gate });
      if (!told.passed) ending ??= told.ending;
    }
    return ending ?? { reason: "completed" };
  });
}

function sourceOf({ base, apply, prove = [] }: ProveOptions): PatchSource {
  if (prove.length === 0) refuse("There is no command. Give one, as in --prove 'npm test'.");
  if (base !== undefined && apply === undefined) return { base };
  if (apply !== undefined && base === undefined) return { apply };
  return refuse("Give either --base REF, as in --base origin/main, or --apply FILE.");
}
