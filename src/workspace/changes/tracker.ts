import { relative } from "node:path";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import type { PathRules } from "../../protocol/permission.js";
import type { Changes, ChangeTracker, Repository } from "../../protocol/workspace.js";
import { resolveLinks } from "../../util/links.js";
import type { Mask } from "../../util/text.js";
import { gitName, type Name } from "../git/names.js";
import { outputFiles } from "../own-files.js";
import { Baseline, type Differences } from "./baseline.js";

export interface TrackerOptions {
  workspace: string;
  repository: Repository | undefined;
  paths: PathRules;
  /** Real paths of our own output files, stdout and stderr aside. The list may grow in the run. */
  ownFiles: Iterable<string>;
  mask: Mask;
  warn: Warn;
  /** The patch that `finish` will be asked for. Only then are the files that start dirty copied. */
  patchFile?: string | undefined;
}

/** Returns at once: the starting state is taken while the first model call runs. */
export function trackChanges(options: TrackerOptions): ChangeTracker {
  const { repository } = options;
  return repository ? new GitTracker(repository, options) : trackToolWrites(options);
}

class GitTracker implements ChangeTracker {
  readonly ready: Promise<void>;
  private readonly baseline: Baseline;
  /** Where the patch's path led before the run could put a link in its way. */
  private readonly patchPath: string | undefined;
  private final: Changes | undefined;
  private takesOutput = (_path: string) => false;
  /** The files that only a gate has changed, as it left them. */
  private readonly byGates: Differences = new Map();
  private gateEnded: Promise<unknown> | undefined;

  constructor(
    private readonly repository: Repository,
    private readonly options: TrackerOptions,
  ) {
    this.baseline = new Baseline(repository, options.paths);
    this.patchPath = options.patchFile && resolveLinks(options.patchFile);
    this.ready = this.loudly(() => this.start());
    // The failure comes out wherever `ready` is awaited, which may be much later.
    this.ready.catch(() => {});
  }

  noteWrite(): void {}

  current = async (): Promise<Changes> => this.final ?? this.describe(await this.differences());

  excluding = <T>(work: () => Promise<T>): Promise<T> => {
    const result = this.runGate(work);
    this.gateEnded = result.catch(() => {});
    return result;
  };

  finish = async (patchFile?: string): Promise<Changes> => {
    // A run that is stopped does not wait for its gate, whose writes would be taken for the model's.
    await this.gateEnded;
    try {
      const differences = await this.differences();
      this.final = this.describe(differences);
      if (patchFile === undefined) return this.final;
      const { writePatch } = await import("../patch/patch.js");
      const allowed = [...differences].filter(([name]) => this.isAllowed(name));
      const target = this.patchPath ?? resolveLinks(patchFile);
      const withheld = await writePatch(
        this.baseline,
        new Map(allowed),
        target,
        this.options,
      ).catch((error: unknown) => {
        const message = `The patch ${patchFile} was not written: ${messageOf(error)}`;
        throw new ConfigError("input", message);
      });
      return this.describe(differences, withheld);
    } finally {
      this.baseline.discard();
    }
  };

  private async start(): Promise<void> {
    await this.baseline.take(this.patchPath !== undefined);
    this.takesOutput = outputFiles();
    if (!this.baseline.tree.ignores(gitName(this.repository.prefix))) return;
    this.options.warn(
      "workspace_ignored",
      `Git ignores the workspace ${this.repository.prefix}, so no change in it is seen. Run "git init" there, or choose another folder.`,
    );
  }

  private async runGate<T>(work: () => Promise<T>): Promise<T> {
    const before = await this.differences();
    try {
      return await work();
    } finally {
      for (const name of before.keys()) this.byGates.delete(name);
      for (const [name, state] of await this.differences()) {
        if (before.has(name)) continue;
        if (state) this.baseline.fingerprint(name, state);
        this.byGates.set(name, state);
      }
    }
  }

  private async differences(): Promise<Differences> {
    await this.ready;
    const found = await this.loudly(() => this.baseline.differences());
    const own = new Set([...this.options.ownFiles, this.patchPath]);
    for (const [name, now] of found) {
      const path = this.baseline.pathOf(name);
      const byGate =
        this.byGates.has(name) && this.baseline.same(name, this.byGates.get(name), now);
      if (byGate || own.has(path) || this.takesOutput(path) || this.options.paths.isScratch(path)) {
        found.delete(name);
      }
    }
    return found;
  }

  private isAllowed(name: Name): boolean {
    return this.options.paths.canWrite(this.baseline.pathOf(name));
  }

  private describe(differences: Differences, withheld = new Set<Name>()): Changes {
    const names = [...differences.keys()];
    const workspace = `${this.repository.root}/${this.repository.prefix}`;
    const shown = (some: Name[]) =>
      some.map((name) => relative(workspace, this.baseline.pathOf(name))).sort();
    const violations = names.filter((name) => withheld.has(name) || !this.isAllowed(name));
    const secret = withheld.size > 0 && { withheld: shown([...withheld]) };
    return { changed: shown(names), violations: shown(violations), ...secret };
  }

  private async loudly<T>(work: () => Promise<T>): Promise<T> {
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

function trackToolWrites({ workspace, paths, warn }: TrackerOptions): ChangeTracker {
  warn(
    "no_git",
    "The workspace is not in a git repository, or git is not installed. Only the writes of Write and Edit are known: what commands change is neither listed nor checked against the policy.",
  );
  const written = new Set<string>();
  const root = resolveLinks(workspace);
  const current = async () => {
    const changed = [...written].filter((path) => !paths.isScratch(path));
    // The policy judged each of these writes before it was made.
    return { changed: changed.map((path) => relative(root, path)).sort(), violations: [] };
  };
  return {
    ready: Promise.resolve(),
    noteWrite: (path) => void written.add(resolveLinks(path)),
    current,
    excluding: (work) => work(),
    async finish(patchFile) {
      if (patchFile === undefined) return current();
      throw new ConfigError("usage", '--patch needs a git repository. Run "git init" first.');
    },
  };
}
