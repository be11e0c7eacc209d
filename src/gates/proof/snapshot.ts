import { tmpdir } from "node:os";
import { OWN_GIT } from "../../proof/copy-git.js";
import { Snapshot } from "../../proof/snapshot.js";
import type { TrialOptions } from "../../proof/trials.js";
import { Trials } from "../../proof/trials.js";
import { ConfigError } from "../../protocol/ending.js";
import type { GitChanges, Patch } from "../../protocol/workspace.js";
import { resolveLinks } from "../../util/links.js";
import { isInside } from "../../util/paths.js";
import { runCommand } from "../command.js";
import type { GateContext } from "../gate.js";
import type { GateFlags } from "../options.js";
import type { ProofFlags } from "./flags.js";

const starts = new WeakMap<GitChanges, ReturnType<typeof openSnapshot>>();

const ELSEWHERE =
  "Without bubblewrap the clean copy lies at another path, so a path that a build has recorded still names the workspace itself. Without any sandbox it also shares HOME, /tmp and the caches with the model's commands. Use bubblewrap for a full proof.";

/** The start against which the run's patch is made. It is taken once, for all who ask. */
export function openStart(flags: ProofFlags, context: GateContext, git: GitChanges) {
  const open = (undo?: Patch) => openSnapshot(flags, context, git, undo);
  const start =
    starts.get(git) ?? (git.startsChanged ? git.withPatch(context.signal, open) : open());
  starts.set(git, start);
  return start;
}

/** Takes the checkout as it is now, less `undo`. The run's teardown removes it. */
export async function openSnapshot(
  { prove: commands = [], setup = [], confirmFindings, requireFix }: GateFlags,
  context: GateContext,
  git: GitChanges,
  undo?: Patch,
) {
  const { shell, changes, teardown } = context;
  const atOwnPath = shell.kind === "bubblewrap";
  if (!atOwnPath && (commands.length > 0 || confirmFindings))
    context.warn("proof_unsandboxed", ELSEWHERE);
  const grants = await Promise.all([...setup, ...commands].map((it) => context.grantsFor?.(it)));
  const sharesServices = [undefined, ...grants].some((each) => shell.sharesService(each));
  const outside = atOwnPath ? context.writableFolders() : [];
  const snapshot = new Snapshot(git, shell, outside, context.paths, sharesServices);
  const signal = AbortSignal.any([context.signal, snapshot.closed]);
  teardown.defer("stop", () => snapshot.close());
  teardown.defer("last", () => snapshot.removed());
  // Until then the tracker's temporary files come and go, and `cp` fails on one that has gone.
  if (isInside(git.repository.root, resolveLinks(tmpdir()))) await changes.ready;
  await Promise.all([snapshot.take(signal, undo), changes.ready]);
  const { lacks } = snapshot;
  if (lacks && requireFix) {
    throw new ConfigError("input", `--require-fix needs the whole base, but its copy ${lacks}`);
  }
  return { snapshot, signal, sharesServices, undone: undo?.paths ?? [] };
}

/** Trials whose commands run as a gate's do, but may write to the copy's git folder. */
export function trialsIn(
  context: GateContext,
  snapshot: Snapshot,
  options: Omit<TrialOptions, "runCommand" | "emit">,
) {
  const grantsFor = async (command: string) => ({
    ...((await context.grantsFor?.(command)) ?? OWN_GIT),
    gitWrite: true,
  });
  const run = runCommand.bind(null, { ...context, grantsFor });
  return new Trials(snapshot, { ...options, emit: context.emit, runCommand: run });
}
