/** What git in the sandbox has in place of each version of a hidden file. */
export const HIDDEN_TEXT = "(hidden by the policy)\n";

/** Files that instruct a run: from the checkout, or from a trusted ref. Paths are absolute. */
export interface ProjectFiles {
  /** Nothing if there is no such file. Rejects one that is unreadable or longer than `maxBytes`. */
  read(path: string, maxBytes: number): Promise<Uint8Array | undefined>;
  /** The names in a folder, sorted; none if there is no such folder. */
  list(folder: string): Promise<string[]>;
}

/** A skill or a command: a named prompt from a Markdown file. */
export interface PromptFile {
  name: string;
  /** The `name` in a skill's front matter, which it also answers to. */
  alias?: string | undefined;
  description: string;
  /** The prompt with these arguments filled in. Nothing in either is ever run. */
  expand(args: string): string;
}

/** Real, absolute paths of the git repository around the workspace. */
export interface Repository {
  /** The program, found once at the start: a `git` that a command later puts on `PATH` is not ours. */
  git: string;
  root: string;
  gitDir: string;
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string;
  /** The workspace's path from the root, ending in a slash; empty at the root. */
  prefix: string;
}

/** Sorted paths, relative to the workspace. */
export interface Changes {
  changed: string[];
  /** The changed paths that no write rule allows. */
  violations: string[];
  /** Violations that a rule allows, but that would have put a secret into the patch. */
  withheld?: string[];
  /** The variables and files that those secrets come from. */
  secretSources?: string[];
  /** Violations in which `***` took the place of a secret. */
  masked?: string[];
  /** New programs and large files, which are seldom meant to be kept. */
  strays?: string[];
  /** What the model wrote where git does not look. */
  unpatched?: string[];
  /** The commit of the base that the run merged. What came from it is not among `changed`. */
  merged?: string;
  /** The SHA-256 of the final patch, if one was made. A proof has one made without `--patch` too. */
  patchDigest?: string;
}

/** The allowed changes, as `git apply` takes them. Paths are from the repository's root. */
export interface Patch {
  paths: string[];
  /** After a merge: the file of a patch, perhaps empty, with what the base brought. `paths` are on top. */
  base?: string | undefined;
  /** The files of `base` that the checkout has as they were before it, such as protected ones. */
  keptOut?: string[] | undefined;
  /** The checkout's files that a clone would lack. Only the patch of a branch has them. */
  untracked?: string[];
  /** Writes all of it, with `base`, or only the run's part on `paths`. Gives the SHA-256 of what it wrote. */
  save(file: string, paths?: readonly string[]): Promise<string>;
}

/** What a session has done to its checkout, for the run that resumes it. */
export interface Work {
  /** HEAD when the work began, and when the run ended. */
  commit: string | null;
  head: string | null;
  merged: string | null;
  files: ChangedFile[];
}

export interface ChangedFile {
  /** From the repository's root. */
  path: string;
  /** The mode and blob id that the session left, if it left a file. */
  content: string | null;
  /** It may hold uncommitted changes of the user's too. */
  mixed: boolean;
}

export interface ChangeTracker {
  /** Settles once the starting state is known. Nothing may write before then. */
  ready: Promise<void>;
  /** A file tool wrote this absolute path. Outside git, nothing else is known. */
  noteWrite(path: string): void;
  /** After `finish`, the final changes: also if their patch could not be written. */
  current(): Promise<Changes>;
  /** The changes as they were last counted. */
  known(): Changes;
  /** Runs a gate's command, whose own files are no changes. `wrote` are the changes that it rewrote. */
  excluding<T>(work: () => Promise<T>): Promise<{ result: T; wrote: string[] }>;
  /** The final changes, with the patch of the allowed ones written to `patchFile` if it is given. */
  finish(patchFile?: string, signal?: AbortSignal): Promise<Changes>;
  /** Absent outside git. */
  git?: GitChanges;
}

/** What only a tracker in a git repository can do. */
export interface GitChanges {
  repository: Repository;
  /** That repository, and those nested in it at the start. */
  repositories(): Promise<Repository[]>;
  /** The files that git did not ignore at the start, from the repository's root. */
  startingFiles(): string[];
  /** The model wrote this absolute path. Tells whether the patch will lack it. */
  noteIfUnpatched(path: string): Promise<boolean>;
  /** Warns that a gate's command changed these tracked files, given from the workspace. */
  noteGateWrites(paths: string[]): void;
  /** After `finish`: the files that changed once the last `excluding` had ended. */
  readonly unjudged: string[];
  /** After `finish`, if the changes could be counted. */
  work(): Work | undefined;
  /** Undoes `--apply`. */
  takeBack(): Promise<unknown>;
  /** The stashes that the run has made and not popped, newest first. */
  stashes(): string[];
  /** Warns of each of them, and perhaps puts its files back. */
  settleStashes(putBack: boolean): Promise<void>;
  /** The current changes, with `masked` and `withheld`, which take longer to find. */
  review(signal: AbortSignal): Promise<Changes>;
  /** The files in which a merge has left a conflict. */
  unresolved(): Promise<string[]>;
  /** The checkout may have changes of the run's at its start: a patch, uncommitted or resumed work. */
  readonly startsChanged: boolean;
  /** The same text for the same changes. */
  fingerprint(): Promise<string>;
  /** The patch is good until `use` has settled. */
  withPatch<T>(signal: AbortSignal, use: (patch: Patch) => Promise<T>): Promise<T>;
  /** Puts changed files back as they were, where it can. Gives those that it has put back. */
  revert(paths: string[]): Promise<string[]>;
  /**
   * Makes a violation of what mounts would prevent: a change to git's config or hooks, to a protected
   * file that git ignores, and perhaps to any file's mode. Gives the step that puts git's back.
   */
  guardUnmounted(keepsModes: boolean): () => void;
  /** Takes those ignored files as they are now for the start. */
  acceptIgnored(): void;
}
