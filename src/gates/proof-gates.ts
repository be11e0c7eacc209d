/** The gates of `--prove`. They share one body of evidence, which the first of them gathers. */
import { tmpdir } from "node:os";
import { relative } from "node:path";
import { CleanCopies } from "../proof/clean-copy.js";
import { type Evidence, Prover, proofOf } from "../proof/prover.js";
import { NO_PATCH, type Trial } from "../proof/trials.js";
import type { GitChanges } from "../protocol/workspace.js";
import { resolveLinks } from "../util/links.js";
import { isInside } from "../util/paths.js";
import { runCommand, withHint } from "./command.js";
import type { Gate, GateContext } from "./gate.js";
import { isWritingTool } from "./model-report.js";
import { fixVerdict, proveVerdict, testsVerdict } from "./proof-verdicts.js";

export interface ProofFlags {
  prove?: string[];
  testReport?: string;
  allowTestChanges?: boolean;
  requireFix?: boolean;
  onlyIfChanged?: boolean;
}

const ELSEWHERE =
  "Without bubblewrap the clean copy lies at another path, so an absolute link or a path that a build has recorded still names the workspace itself. Without any sandbox it also shares HOME, /tmp and the caches with the model's commands. Use bubblewrap for a full proof.";
const CHANGED_SINCE =
  "The files changed after the proof, so the patch is not the one that passed. Have nothing else write to the checkout during the run.";

export async function proofGates(
  flags: ProofFlags & { prove: string[] },
  context: GateContext,
  git: GitChanges,
): Promise<Gate[]> {
  const { shell, changes, planMode, warn } = context;
  const {
    prove: commands,
    testReport,
    requireFix = false,
    onlyIfChanged,
    allowTestChanges,
  } = flags;
  const { repository } = git;
  const atOwnPath = shell.kind === "bubblewrap";
  if (!atOwnPath) warn("proof_unsandboxed", ELSEWHERE);
  const copies = new CleanCopies(repository, shell, atOwnPath ? context.writableFolders() : []);
  context.teardown.defer("stop", () => copies.close());
  context.teardown.defer("last", () => copies.removed());
  // Until then the tracker's temporary files come and go, and `cp` fails on one that has gone.
  if (isInside(repository.root, resolveLinks(tmpdir()))) await changes.ready;
  await Promise.all([copies.take(context.signal), changes.ready]);

  const newProver = (): Prover =>
    new Prover(copies, {
      repository,
      commands,
      testReport,
      requireFix,
      testFiles: context.testFiles,
      tracked: git.startingFiles(),
      runCommand: (...args) => runCommand(context, ...args),
    });
  const prover = newProver();
  let baseline: Trial | undefined;
  let evidence: Evidence | undefined;
  let judged: string | undefined;
  const passed = (): Evidence | undefined => (evidence?.patched.failure ? undefined : evidence);

  const gates: Gate[] = [
    {
      name: "prove",
      demand: `${commands.map((command) => `\`${command}\``).join(", then ")} exits 0 on a clean copy of the start with your patch applied (it is run for you when you stop; ignored files and /tmp are no part of the patch)`,
      // Before the model's first command, nothing has touched a service that the two share.
      async beforeCall(tool, { signal }) {
        if (!isWritingTool(tool) || planMode() || (onlyIfChanged && atOwnPath)) return;
        baseline = await prover.baseline(signal);
      },
      async check({ signal }) {
        [evidence, judged] = [undefined, NO_PATCH];
        const { changed, unpatched = [] } = await changes.current();
        if (onlyIfChanged && changed.length === 0) return undefined;
        // In plan mode commands can write nothing, and what comes of that must not be remembered.
        const asked = planMode() ? newProver() : prover;
        const lacking = new Set([...changed, ...unpatched]);
        const found = await git.withPatch(signal, (patch) => {
          for (const path of patch.paths) lacking.delete(relative(repository.prefix, path));
          return asked.prove(patch, signal);
        });
        [evidence, baseline, judged] = [found, found.baseline, found.patched.sha256];
        git.noteGateWrites(found.wrote);
        const verdict = proveVerdict(found, [...lacking]);
        return withHint(verdict, found.patched.failure, context);
      },
      conclude({ changed, patchDigest }) {
        const isFinal = judged === (patchDigest ?? (changed.length === 0 ? NO_PATCH : ""));
        return {
          fields: { proof: proofOf(baseline, isFinal ? evidence : undefined) },
          ending: isFinal ? undefined : { reason: "unproven", message: CHANGED_SINCE },
        };
      },
    },
    {
      name: "tests-intact",
      demand: allowTestChanges
        ? undefined
        : "the same holds with the existing tests, their fixtures and settings, and the scripts that run them, as they were (you may add tests)",
      check() {
        const found = passed();
        return found && testsVerdict(found, allowTestChanges ? warn : undefined);
      },
    },
  ];
  const requireFixGate: Gate = {
    name: "require-fix",
    demand: "it fails without your fix: if it passes at the start, add a test that shows the fault",
    check() {
      const found = passed();
      return found && fixVerdict(found);
    },
  };
  return requireFix ? [...gates, requireFixGate] : gates;
}
