/** Connects what judges a run's outcome: the tracker of its changes, and its gates. */
import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { endingOfAbort, onAbort } from "../engine/abort.js";
import { type Gate, type GateContext, refuse } from "../gates/gate.js";
import { createGates, type Gates } from "../gates/gates.js";
import { offersCall, provesCall } from "../policy/commands/required-call.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { Shell } from "../protocol/shell.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { systemClock } from "../util/clock.js";
import { isFolder, textOrEmpty } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import { isInside, outermost } from "../util/paths.js";
import { trackChanges } from "../workspace/changes/tracker.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

/** How long a stopped run still works on its patch. The result must follow within six seconds. */
const PATCH_GRACE_MS = 4000;

export function connectChanges(
  { options, secrets, events, step, teardown, tally }: RunContext,
  { workspace, repository, paths, ownFiles, policy }: RunConfig,
): ChangeTracker {
  const {
    patch,
    testReport,
    taskFile,
    outputSchema,
    attach = [],
    apply,
    includeUncommitted,
  } = options;
  if (!repository && (apply !== undefined || includeUncommitted)) {
    const flag = includeUncommitted ? "--include-uncommitted" : "--apply";
    refuse(`${flag} needs a git repository. Check the project out with git.`);
  }
  const inputs = [
    ...policy.files,
    ...attach,
    taskFile ?? [],
    apply ?? [],
    outputSchema ?? [],
  ].flat();
  const changes = trackChanges({
    workspace,
    repository,
    paths,
    ownFiles,
    inputFiles: inputs.map(resolveLinks),
    isTestReport: testReport ? reportMatcher(testReport, workspace) : undefined,
    patchFile: patch,
    proving: Boolean(options.prove?.length || options.secondOpinion),
    base: options.allowMerge ?? options.trustedRef,
    apply,
    includeUncommitted,
    requireClean: options.requireClean,
    secrets: {
      mask: secrets.mask,
      sourcesIn: (text) => (secrets.mask(text) === text ? [] : secrets.sourcesIn(text)),
    },
    warn: events.warn,
  });

  const patience = new AbortController();
  onAbort(step.signal, () => setTimeout(() => patience.abort(), PATCH_GRACE_MS).unref());
  teardown.defer("count", async () => {
    // A fault in set-up leaves an earlier patch alone.
    await changes.finish(events.hasStarted ? patch : undefined, patience.signal);
    if (step.signal.aborted) tally.overrule(endingOfAbort(step.signal));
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
  teardown.defer("last", () => tally.recordChanges(changes.known()));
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

interface GateParts {
  shell: Shell;
  changes: ChangeTracker;
  judge: CanUseTool;
}

export function gateContext(
  { options, env, events, step, teardown }: RunContext,
  config: RunConfig,
  { shell, changes, judge }: GateParts,
): GateContext {
  const { workspace, policy, limits, state } = config;
  return {
    workspace,
    shell,
    changes,
    paths: config.paths,
    judge,
    toolTimeoutMs: limits.tool_timeout_ms,
    timeLeftMs: () => config.deadline.at - systemClock.now(),
    maxRepairs: limits.repairs,
    planMode: () => state.planMode,
    staysInPlan: options.plan && !options.control && !options.followUp?.length,
    grantsFor: async (command) => (await judge("Bash", { command })).grants,
    provesCall,
    offersCall: (pattern) => offersCall(policy, pattern),
    testFiles: policy.settings.testFiles,
    writableFolders: () =>
      writableFolders(config, [shell.folder, resolve(env.HOME ?? "/"), "/tmp"]),
    async hintFor(command, output) {
      if (shell.kind === "none") return "";
      const { sandboxHint } = await import("../toolchains/hint.js");
      const { isHidden } = config.paths;
      return sandboxHint({ command, output, workspace, env, envNames: shell.envNames, isHidden });
    },
    signal: step.signal,
    teardown,
    emit: events.emit,
    warn: events.warn,
  };
}

export async function connectGates(
  run: RunContext,
  config: RunConfig,
  parts: GateParts,
  last?: (context: GateContext) => Promise<Gate>,
): Promise<Gates> {
  const { options, teardown, tally } = run;
  const { shell, changes } = parts;
  // A patch that does not apply must show before anything is paid for.
  if (options.apply !== undefined || options.requireClean) await changes.ready;
  const undo = shell.kind === "bubblewrap" ? undefined : changes.git?.guardGitFolder();
  // Git in a later step would run a hook that a command left, and run it unconfined.
  if (undo && shell.kind === "landlock") teardown.defer("last", undo);
  const context = gateContext(run, config, parts);
  const gates = await createGates(options, context, last && (() => last(context)));
  teardown.defer("last", () => {
    for (const { ending } of gates.conclude(changes.known())) if (ending) tally.overrule(ending);
  });
  tally.add(() => {
    const report = gates.report();
    return Object.assign(
      report ? { text: report.summary, output: report.output, findings: report.findings } : {},
      { cause: report?.cause ?? null },
      ...gates.conclude(changes.known()).map(({ fields }) => fields),
    );
  });
  return gates;
}

/** A clean copy has its own of the `fresh` folders, so one that holds them needs no copy. */
function writableFolders({ paths, root }: RunConfig, fresh: string[]): string[] {
  const folders = paths.outside
    .filter(({ access, path }) => access === "write" && isFolder(path))
    .map(({ path }) => resolveLinks(path))
    .filter(
      (folder) =>
        !isInside(root, folder) && ![root, ...fresh].some((each) => isInside(folder, each)),
    );
  return outermost(folders);
}
