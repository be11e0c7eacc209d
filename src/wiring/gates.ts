/** Connects what judges a run's outcome: the tracker of its changes, and its gates. */

import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { endingOfAbort, onAbort } from "../engine/abort.js";
import type { Gate, GateContext } from "../gates/gate.js";
import { createGates, type Gates } from "../gates/gates.js";
import { offersCall, provesCall } from "../policy/commands/required-call.js";
import { refuseWithoutGit } from "../protocol/ending.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { systemClock } from "../util/clock.js";
import { isFolder, textOrEmpty } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { isInside, outermost } from "../util/paths.js";
import { trackChanges } from "../workspace/changes/tracker.js";
import type { ConfiguredRun } from "./config.js";
import type { LoadedRun } from "./load.js";
import { INPUTS, namedBy } from "./options/files.js";

/** How long a stopped run still works on its patch. The result must follow within six seconds. */
const PATCH_GRACE_MS = 4000;

export function connectChanges(run: LoadedRun): ChangeTracker {
  const { workspace, repository, policy, options, secrets, events, step, teardown, tally } = run;
  const { patch, testReport, apply, includeUncommitted } = options;
  if (!repository && (apply !== undefined || includeUncommitted)) {
    refuseWithoutGit(includeUncommitted ? "--include-uncommitted" : "--apply");
  }
  const inputs = [...policy.files, ...namedBy(options, ...INPUTS).map(({ file }) => file)];
  const changes = trackChanges({
    workspace,
    repository,
    paths: run.paths,
    ownFiles: run.ownFiles,
    inputFiles: inputs.map(resolveLinks),
    isTestReport: testReport ? reportMatcher(testReport, workspace) : undefined,
    patchFile: patch,
    proving: Boolean(options.prove?.length || options.secondOpinion),
    base: options.allowMerge ?? options.trustedRef,
    apply,
    includeUncommitted,
    requireClean: options.requireClean,
    resumed: run.recording.work,
    secrets: {
      mask: secrets.mask,
      sourcesIn: (text) => (secrets.mask(text) === text ? [] : secrets.sourcesIn(text)),
    },
    warn: events.warn,
  });

  const patience = new AbortController();
  onAbort(step.signal, () => setTimeout(() => patience.abort(), PATCH_GRACE_MS).unref());
  teardown.defer("count", async () => {
    // A fault in set-up leaves the checkout and an earlier patch as they were.
    const settle = () =>
      events.hasStarted ? changes.git?.settleStashes(tally.isCutShort) : changes.git?.takeBack();
    await Promise.allSettled([changes.ready.then(settle)]);
    await changes.finish(events.hasStarted ? patch : undefined, patience.signal);
    if (step.signal.aborted) tally.overruling ??= endingOfAbort(step.signal);
  });
  tally.add(() => {
    const { changed, violations, merged = null, patchDigest = null } = changes.known();
    return {
      changed_files: changed,
      violations,
      merged,
      patch_sha256: patch === undefined ? null : patchDigest,
    };
  });
  teardown.defer("last", () => {
    tally.changes = changes.known();
  });
  return changes;
}

/** The glob may name a folder of reports. A wide one also finds XML that belongs in the patch. */
function reportMatcher(glob: string, workspace: string): (path: string) => boolean {
  const isBelow = picomatch(join(glob, "**/*"), { dot: true });
  const isNamed = picomatch(glob, { dot: true });
  const isOtherXml = (path: string) =>
    path.endsWith(".xml") &&
    /<(\w+)/.exec(textOrEmpty(path))?.[1]?.startsWith("testsuite") === false;
  return (path) => {
    const name = relative(workspace, path);
    return isNamed(name) ? !isOtherXml(path) : isBelow(name);
  };
}

export interface GateParts {
  shell: Shell;
  changes: ChangeTracker;
  judge: CanUseTool;
}

export function gateContext(run: ConfiguredRun & GateParts): GateContext {
  const { workspace, policy, limits, state, options, env, events, shell, judge } = run;
  return {
    workspace,
    shell,
    judge,
    changes: run.changes,
    paths: run.paths,
    teardown: run.teardown,
    toolTimeoutMs: limits.tool_timeout_ms,
    timeLeftMs: () => run.deadline.at - systemClock.now(),
    maxRepairs: limits.repairs,
    planMode: () => state.planMode,
    staysInPlan: options.plan && !options.control && !options.followUp?.length,
    grantsFor: async (command) => (await judge("Bash", { command })).grants,
    provesCall,
    offersCall: (pattern) => offersCall(policy, pattern),
    testFiles: policy.settings.testFiles,
    writableFolders: () => writableFolders(run, [shell.folder, resolve(env.HOME ?? "/"), "/tmp"]),
    async hintFor(command, output) {
      if (shell.kind === "none") return "";
      const { sandboxHint } = await import("../toolchains/hint.js");
      const { isHidden } = run.paths;
      return sandboxHint({ command, output, workspace, env, envNames: shell.envNames, isHidden });
    },
    signal: run.step.signal,
    emit: events.emit,
    warn: events.warn,
  };
}

export async function connectGates(
  run: ConfiguredRun & GateParts,
  last?: (context: GateContext) => Promise<Gate>,
): Promise<Gates> {
  const { options, teardown, tally, shell, changes } = run;
  // A patch that does not apply must show before anything is paid for, and so must resumed work.
  if ((options.apply ?? options.resume) !== undefined || options.requireClean) await changes.ready;
  const context = gateContext(run);
  // Landlock has no rule against chmod.
  const keepsModes = shell.kind === "landlock" && context.staysInPlan === true;
  if (keepsModes) tally.advice.set("out_of_policy_changes", "In plan mode no rule allows a chmod.");
  const undo = shell.kind === "bubblewrap" ? undefined : changes.git?.guardUnmounted(keepsModes);
  // Git in a later step would run a hook that a command left, and run it unconfined.
  if (undo && shell.kind === "landlock") teardown.defer("last", undo);
  const gates = await createGates(options, context, last && (() => last(context)));
  teardown.defer("last", () => {
    for (const { ending } of gates.conclude(changes.known())) tally.overruling ??= ending;
  });
  tally.add(() => {
    const report = gates.report();
    const concluded = gates.conclude(changes.known());
    // The files have changed since the gates ran, so their passes say nothing of the final patch.
    const isStale = concluded.some(({ ending }) => ending);
    return Object.assign(
      report ? { text: report.summary, output: report.output, findings: report.findings } : {},
      { cause: report?.cause ?? null },
      isStale ? { gates: tally.verdicts.filter(({ passed }) => !passed) } : {},
      ...concluded.map(({ fields }) => fields),
    );
  });
  return gates;
}

/** A clean copy has its own of the `fresh` folders, so one that holds them needs no copy. */
function writableFolders({ paths, root }: ConfiguredRun, fresh: string[]): string[] {
  const folders = paths.outside
    .filter(({ access, path }) => access === "write" && isFolder(path))
    .map(({ path }) => resolveLinks(path))
    .filter(
      (folder) =>
        !isInside(root, folder) && ![root, ...fresh].some((each) => isInside(folder, each)),
    );
  return outermost(folders);
}
