import { createHash } from "node:crypto";
import { relative } from "node:path";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import type {
  Changes,
  ChangeTracker,
  GitChanges,
  Patch,
  Repository,
  Work,
} from "../../protocol/workspace.js";
import { fileKind } from "../../util/disk.js";
import { pathBelow } from "../../util/paths.js";
import { listOf } from "../../util/text.js";
import { watchGitControls } from "../git/controls.js";
import { headCommit } from "../git/git.js";
import { asText, gitName, type Name } from "../git/names.js";
import { stashesOf, unstash } from "../git/stashes.js";
import { outputFiles } from "../output-files.js";
import type { Draft } from "../patch/draft.js";
import type { SecretSearch } from "../patch/patch-secrets.js";
import { Baseline, type Differences } from "./baseline.js";
import { contentOf } from "./file-state.js";
import { GateWrites } from "./gate-writes.js";
import { IndexWatch } from "./index-watch.js";
import { MergeWatch } from "./merge.js";
import { Scope, type ScopeOptions } from "./scope.js";
import { hasConflictMarkers, isStray, newCaches, smallText } from "./suspect-files.js";
import { dirtyAtStart, MERGE_FLATTENED, stashLeft } from "./warnings.js";
import { watchFiles } from "./watch-files.js";
import { trackToolWrites } from "./without-git.js";

export interface TrackerOptions extends ScopeOptions {
  workspace: string;
  repository: Repository | undefined;
  secrets: SecretSearch;
  /** A proof will ask for patches. Only for a patch are the files that start dirty copied. */
  proving?: boolean | undefined;
  /** The ref that the run may merge. */
  base?: string | undefined;
  /** A patch that is applied first, as the run's own change. */
  apply?: string | undefined;
  includeUncommitted?: boolean | undefined;
  requireClean?: boolean | undefined;
  /** What a resumed session has done so far, which counts as the run's own where it is still there. */
  resumed?: Work | "unknown" | undefined;
}

/** Returns at once: the starting state is taken while the first model call runs. */
export function trackChanges(options: TrackerOptions): ChangeTracker {
  const { repository, workspace, paths, warn } = options;
  return repository ? new GitTracker(repository, options) : trackToolWrites(workspace, paths, warn);
}

class GitTracker implements ChangeTracker, GitChanges {
  readonly git = this;
  ready: Promise<void>;
  acceptIgnored = (): void => {};
  private readonly baseline: Baseline;
  private readonly scope: Scope;
  private readonly merges: MergeWatch;
  private readonly index: IndexWatch;
  private readonly gates: GateWrites;
  /** The uncommitted files that count as changes. While the run leaves them alone, they need no rule. */
  private readonly included: Differences = new Map();
  private latest: Changes = { changed: [], violations: [] };
  private isFinal = false;
  private wasDrafted = false;
  private changedUnscanned = (): string[] => [];
  private modesKeptFrom = Infinity;
  private remoded: Name[] = [];
  private masked: Name[] = [];
  private readonly unpatched = new Set<string>();
  private readonly toldOfGates = new Set<string>();
  unjudged: string[] = [];
  private gateEnded: Promise<unknown> | undefined;
  private readonly oldStashes: string[];
  private hasEarlierWork = false;
  /** A resumed session's files that may hold changes of the user's too. */
  private mixed: Name[] = [];
  work = (): Work | undefined => undefined;
  takeBack = async (): Promise<unknown> => undefined;

  constructor(
    readonly repository: Repository,
    private readonly options: TrackerOptions,
  ) {
    this.baseline = new Baseline(repository, options.paths);
    this.scope = new Scope(this.baseline, options);
    this.merges = new MergeWatch(this.baseline, this.scope.canWrite);
    this.index = new IndexWatch(this.baseline);
    this.gates = new GateWrites(this.baseline);
    this.oldStashes = stashesOf(repository);
    this.ready = this.explainFailure(() => this.start());
    // The failure comes out wherever `ready` is awaited, which may be much later.
    this.ready.catch(() => {});
  }

  get startsChanged(): boolean {
    const { apply, includeUncommitted = false } = this.options;
    return apply !== undefined || includeUncommitted || this.hasEarlierWork;
  }

  noteWrite(): void {}

  repositories = () => this.ready.then(() => this.baseline.tree.repositories);

  known = (): Changes => this.latest;

  current = async (): Promise<Changes> =>
    this.isFinal ? this.latest : this.describe(await this.differences());

  excluding = async <T>(work: () => Promise<T>) => {
    const running = this.gates.around(work, () => this.differences());
    this.gateEnded = running.catch(() => {});
    const { result, wrote, tracked } = await running;
    this.noteGateWrites(this.scope.shownAll(tracked));
    return { result, wrote: this.scope.shownAll(wrote) };
  };

  finish = async (patchFile?: string, signal?: AbortSignal): Promise<Changes> => {
    // A run that is stopped does not wait for its gate, whose writes would be taken for the model's.
    await this.gateEnded;
    try {
      const differences = await this.differences();
      const { strays, unpatched, merged = null } = this.describe(differences);
      this.isFinal = true;
      const head = await headCommit(this.repository).catch(() => null);
      this.work = () => ({
        commit: this.merges.begin,
        head,
        merged,
        files: this.filesIn(differences),
      });
      this.unjudged = this.scope.shownAll(this.gates.unjudged(differences));
      await this.findMasks(differences, signal);
      if (this.merges.isFlattened) this.options.warn("merge_flattened", MERGE_FLATTENED);
      this.scope.warn("stray_file", strays);
      this.scope.warn("outside_patch", unpatched);
      if (patchFile !== undefined || this.wasDrafted)
        await this.deliver(differences, patchFile, signal);
      return this.latest;
    } finally {
      this.baseline.discard();
    }
  };

  stashes = () => stashesOf(this.repository).filter((id) => !this.oldStashes.includes(id));

  async settleStashes(putBack: boolean): Promise<void> {
    // The model wrote the stash, so a file that it may not write can only become what it was.
    const isWanted = (name: Name, blob: string): boolean =>
      this.scope.canWrite(name) || this.baseline.beganAs(name, blob);
    for (const id of this.stashes()) {
      const lacking = putBack
        ? await unstash(this.repository, id, isWanted).catch(() => undefined)
        : undefined;
      this.options.warn("stash_left", stashLeft(id, lacking && this.scope.shownAll(lacking)));
    }
  }

  startingFiles(): string[] {
    const { files, tree } = this.baseline;
    const names = new Set([...tree.index.entries.keys(), ...files.keys()]);
    return [...names].filter((name) => !this.scope.isOwn(this.baseline.pathOf(name))).map(asText);
  }

  async noteIfUnpatched(path: string): Promise<boolean> {
    const below = pathBelow(this.repository.root, path);
    if (!below || /(?:^|\/)\.git\//.test(below)) return false;
    await this.ready;
    const name = gitName(below);
    const isIgnored = () => this.baseline.tree.isIgnored(name);
    const lacks = this.scope.isExcluded(name) || (await this.explainFailure(isIgnored));
    if (lacks) this.unpatched.add(path);
    return lacks;
  }

  noteGateWrites(paths: string[]): void {
    const isScratch = (path: string) =>
      this.options.paths.isScratch(`${this.scope.workspace}/${path}`);
    const fresh = paths.filter((path) => !this.toldOfGates.has(path) && !isScratch(path));
    for (const path of fresh) this.toldOfGates.add(path);
    this.scope.warn("gate_wrote", fresh);
  }

  async review(signal: AbortSignal): Promise<Changes> {
    const differences = await this.differences();
    const changes = await this.findMasks(differences, signal);
    // Only a patch withholds a secret.
    if (!this.scope.patchPath && !this.wasDrafted) return changes;
    const suspects = [...differences].filter(([name, state]) => {
      const text = `${asText(name)}\n${smallText(this.baseline.fileOf(name), state)}`;
      return this.options.secrets.sourcesIn(text).length > 0;
    });
    if (suspects.length === 0) return changes;
    return this.explainFailure(() =>
      this.draft(new Map(suspects), signal, async (it) => this.describe(differences, it.withheld)),
    );
  }

  async unresolved(): Promise<string[]> {
    await this.ready;
    await this.explainFailure(() => this.merges.update());
    if (!(await this.merges.mayHaveConflicts())) return [];
    const differences = await this.differences();
    const unmarked = await this.explainFailure(() => this.merges.unmarked(differences));
    const isOpen = (name: Name) =>
      unmarked.includes(name) || hasConflictMarkers(this.baseline.fileOf(name));
    return this.scope.shownAll(this.namesIn(differences).filter(isOpen));
  }

  async fingerprint(): Promise<string> {
    const states = [...this.baseline.hashed(await this.differences())].map(
      ([name, state]) => `${name}\0${state?.mode} ${state?.hash ?? state?.changedAt}`,
    );
    states.push(this.merges.merge?.commit ?? "");
    return createHash("sha256").update(states.sort().join("\0")).digest("hex");
  }

  async withPatch<T>(signal: AbortSignal, use: (patch: Patch) => Promise<T>): Promise<T> {
    this.wasDrafted = true;
    const differences = await this.differences();
    await this.findMasks(differences, signal);
    const { requireWhole } = await import("../patch/delivery.js");
    const useWhole = (draft: Draft) => use(requireWhole(draft, this.scope));
    return this.explainFailure(() => this.draft(differences, signal, useWhole));
  }

  async revert(paths: string[]): Promise<string[]> {
    const { revert } = await import("./revert.js");
    const wanted = new Set(paths);
    const chosen = [...(await this.differences())].filter(([name]) =>
      wanted.has(this.scope.shown(name)),
    );
    await this.explainFailure(() => revert(this.baseline, new Map(chosen)));
    const left = await this.differences();
    return chosen.flatMap(([name]) => (left.has(name) ? [] : this.scope.shown(name))).sort();
  }

  guardUnmounted(keepsModes: boolean): () => void {
    const { changed, putBack } = watchGitControls(this.repository);
    const controls = () => changed().filter((path) => !this.options.paths.canWrite(path));
    this.changedUnscanned = controls;
    const atStart = async () => {
      const files = await this.scope.protectedButIgnored();
      this.acceptIgnored = () => {
        const ignored = watchFiles(files);
        this.changedUnscanned = () => [...controls(), ...ignored()];
      };
      this.acceptIgnored();
      if (keepsModes) this.modesKeptFrom = Date.now();
    };
    this.ready = this.ready.then(() => this.explainFailure(atStart));
    this.ready.catch(() => {});
    return () => controls().forEach(putBack);
  }

  private async start(): Promise<void> {
    const { proving, base, apply, includeUncommitted, requireClean, resumed } = this.options;
    const needsContent = proving || includeUncommitted || requireClean || resumed;
    await Promise.all([
      this.baseline.take(Boolean(this.scope.patchPath ?? needsContent)),
      this.merges.start(base),
    ]);
    this.index.start();
    this.scope.takesOutput = outputFiles();
    const { prefix } = this.repository;
    if (this.baseline.tree.ignores(gitName(prefix))) this.scope.warn("workspace_ignored", [prefix]);
    if (includeUncommitted) await this.includeUncommitted();
    // A patch that is given says itself what the work was.
    if (resumed && (resumed !== "unknown" || apply === undefined)) await this.resume(resumed);
    if (requireClean) this.refuseDirty();
    if (apply !== undefined) {
      const { applyToCheckout } = await import("./head-start.js");
      const applied = await applyToCheckout(this.repository, apply, this.hasEarlierWork);
      this.merges.applied = applied.merged;
      this.takeBack = applied.takeBack ?? this.takeBack;
    }
  }

  private async resume(work: Work | "unknown"): Promise<void> {
    const { takeOver } = await import("./head-start.js");
    const isWritten = (name: Name) =>
      this.scope.canWrite(name) && !this.scope.isInput(name) && !this.scope.isExcluded(name);
    const { isLeft, mixed, leftOut } = await takeOver(work, this.baseline, this.merges, isWritten);
    this.hasEarlierWork = isLeft;
    this.mixed = mixed;
    this.scope.warn("work_mixed", this.scope.shownAll(mixed));
    if (this.options.apply !== undefined) return;
    this.scope.warn(
      "work_left_out",
      this.scope.shownAll(leftOut.filter((name) => !this.included.has(name))),
    );
  }

  /** An included file that the run has left alone is still the user's. */
  private filesIn(differences: Differences): Work["files"] {
    const mixed = new Set([...this.mixed, ...this.baseline.uncommitted()]);
    const names = this.namesIn(differences).filter((name) => !this.included.has(name));
    return names.map((name) => ({
      path: asText(name),
      content: contentOf(this.baseline.fileOf(name)) ?? null,
      mixed: mixed.has(name),
    }));
  }

  /** A patch on top of a modified file may not apply to the commit. Set-up steps often leave new files. */
  private refuseDirty(): void {
    const isInTheWay = (name: Name) =>
      this.baseline.entryOf(name) && this.scope.canWrite(name) && !this.scope.isExcluded(name);
    const dirty = this.baseline.uncommitted().filter(isInTheWay);
    if (dirty.length > 0) refuse(dirtyAtStart(listOf(this.scope.shownAll(dirty))));
  }

  /** A new file needs a write rule, and none may hold a secret: set-up steps leave credentials about. */
  private async includeUncommitted(): Promise<void> {
    const { pinToCommit } = await import("./head-start.js");
    const pins = await pinToCommit(this.baseline, (name, isCommitted) => {
      const isHidden = this.baseline.isHidden(name);
      return !isHidden && !this.scope.isInput(name) && (isCommitted || this.scope.canWrite(name));
    });
    const found = this.baseline.hashed(await this.baseline.differences());
    for (const [name, state] of found) this.included.set(name, state);
    const withheld = await this.draft(found, undefined, async (draft) => draft.withheld);
    for (const name of withheld.keys()) pins.get(name)?.();
  }

  private async differences(): Promise<Differences> {
    await this.ready;
    const found = await this.explainFailure(() =>
      this.merges.update().then(() => this.index.differences(this.merges.merge?.names)),
    );
    for (const [name, state] of this.included) {
      const isLeftAlone = found.has(name) && this.baseline.same(name, state, found.get(name));
      if (!isLeftAlone) this.included.delete(name);
    }
    const caches = newCaches(this.baseline, found);
    for (const [name, now] of found) {
      // Where no rule allows a write, two marker files must not hide one.
      const isCached = caches.some((folder) => name.startsWith(folder)) && this.isAllowed(name);
      const isByGate = this.gates.owns(name, now, this.scope.canWrite);
      if (isByGate || isCached || this.scope.isExcluded(name)) found.delete(name);
    }
    for (const name of await this.withoutPatch(found)) found.delete(name);
    this.remoded = [...found].flatMap(([name, now]) => {
      const before = this.baseline.files.get(name) ?? this.baseline.entryOf(name);
      const isNewer = now && now.changedAt > this.modesKeptFrom;
      return isNewer && before && before.mode !== now.mode ? name : [];
    });
    return found;
  }

  /** The allowed changes that leave a checkout of the commit as it is. */
  private async withoutPatch(found: Differences): Promise<Name[]> {
    const allowed = [...found].filter(([name]) => this.isAllowed(name));
    const gone = allowed.flatMap(([name, now]) => (now || this.baseline.entryOf(name) ? [] : name));
    const alike = new Map(allowed.filter(([name, now]) => this.baseline.isAlike(name, now)));
    if (alike.size === 0) return gone;
    const stored = await this.explainFailure(() =>
      this.draft(alike, undefined, async ({ paths, withheld, omitted }) => {
        return new Set([...paths.map(gitName), ...withheld.keys(), ...omitted.keys()]);
      }),
    );
    return [...gone, ...[...alike.keys()].filter((name) => !stored.has(name))];
  }

  private isAllowed(name: Name): boolean {
    if (this.masked.includes(name) || this.remoded.includes(name)) return false;
    return this.scope.canWrite(name) || this.included.has(name);
  }

  /** To keep our side of a conflict is a change too: it drops the base's. */
  private namesIn(differences: Differences): Name[] {
    const { merge, hiddenInCommits } = this.merges;
    const unseen = [...this.obstaclesIn(differences).keys(), ...hiddenInCommits];
    return [...new Set([...differences.keys(), ...(merge?.conflicts ?? []), ...unseen])];
  }

  private obstaclesIn(differences: Differences): Map<Name, string> {
    const all = [...this.index.obstaclesIn(differences)];
    return new Map(all.filter(([name]) => !this.scope.isExcluded(name)));
  }

  /** The model is shown a secret as `***`, and a command may have written that back. */
  private async findMasks(differences: Differences, signal?: AbortSignal): Promise<Changes> {
    this.masked = [];
    const suspects = [...differences].filter(
      ([name, state]) =>
        this.baseline.had(name) && smallText(this.baseline.fileOf(name), state).includes("***"),
    );
    if (suspects.length > 0) {
      this.masked = await this.explainFailure(() =>
        this.draft(new Map(suspects), signal, async ({ masked }) => masked),
      );
    }
    return this.describe(differences);
  }

  private describe(differences: Differences, withheld = new Map<Name, string[]>()): Changes {
    const names = this.namesIn(differences);
    const fromWorkspace = (paths: string[]): string[] =>
      paths.map((path) => relative(this.scope.workspace, path));
    const unscanned = fromWorkspace(this.changedUnscanned());
    const isViolation = (name: Name): boolean => withheld.has(name) || !this.isAllowed(name);
    const isNewStray = (name: Name): boolean =>
      !this.baseline.had(name) &&
      isStray(this.baseline.fileOf(name), differences.get(name)) &&
      !isViolation(name);
    const rare = Object.entries({
      withheld: this.scope.shownAll(withheld.keys()),
      secretSources: [...new Set([...withheld.values()].flat())],
      masked: this.scope.shownAll(this.masked.filter((name) => differences.has(name))),
      strays: this.scope.shownAll(names.filter(isNewStray)),
      unpatched: fromWorkspace([...this.unpatched].filter(fileKind)),
    }).flatMap(([key, list]) => (list.length > 0 ? [[key, list.sort()]] : []));
    this.latest = {
      changed: [...this.scope.shownAll(names), ...unscanned].sort(),
      violations: [...this.scope.shownAll(names.filter(isViolation)), ...unscanned].sort(),
      ...Object.fromEntries(rare),
      ...(this.merges.merge && { merged: this.merges.merge.commit }),
    };
    return this.latest;
  }

  private async draft<T>(
    differences: Differences,
    signal: AbortSignal | undefined,
    use: (draft: Draft) => Promise<T>,
  ): Promise<T> {
    const { withDraft } = await import("../patch/draft.js");
    const allowed = <V>(all: Map<Name, V>) =>
      new Map([...all].filter(([name]) => this.isAllowed(name)));
    const obstacles = allowed(this.obstaclesIn(differences));
    const options = { secrets: this.options.secrets, signal, merge: this.merges.merge, obstacles };
    return withDraft(this.baseline, allowed(differences), options, use);
  }

  /** Makes the final patch, also with no file to write it to, and warns of what it shows. */
  private async deliver(differences: Differences, file?: string, signal?: AbortSignal) {
    const { deliverPatch } = await import("../patch/delivery.js");
    const { baseline, scope } = this;
    const make = (save: (draft: Draft) => Promise<string>) =>
      this.draft(differences, signal, async (draft) => {
        this.describe(differences, draft.withheld);
        this.latest.patchDigest = await save(draft);
        // A proof of an empty patch rests on the uncommitted files all the more.
        const dirty = draft.paths.length > 0 || this.wasDrafted ? baseline.uncommitted() : [];
        const counts = (name: Name): boolean =>
          differences.has(name) || !(scope.isExcluded(name) || scope.isInput(name));
        scope.warn("dirty_start", scope.shownAll(dirty.filter(counts)));
      });
    await deliverPatch(make, file, { scope, warn: this.options.warn, signal });
  }

  private async explainFailure<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ConfigError) throw error;
      const { root } = this.repository;
      throw new ConfigError(
        "input",
        `The changes in ${root} cannot be tracked: ${messageOf(error)}. Check that "git status" works there and that TMPDIR is writable.`,
      );
    }
  }
}
