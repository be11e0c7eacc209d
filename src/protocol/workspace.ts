/** Files that instruct a run: from the checkout, or from a trusted ref. Paths are absolute. */
export interface ProjectFiles {
  /** Nothing if there is no such file. Rejects one that is unreadable or longer than `maxBytes`. */
  read(path: string, maxBytes: number): Promise<Uint8Array | undefined>;
  /** The names in a folder, sorted; none if there is no such folder. */
  list(folder: string): Promise<string[]>;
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
  /** Those violations that a rule allows, but that would have put a secret into the patch. */
  withheld?: string[];
}

export interface ChangeTracker {
  /** Settles once the starting state is known. Nothing may write before then. */
  ready: Promise<void>;
  /** A file tool wrote this absolute path. Outside git, nothing else is known. */
  noteWrite(path: string): void;
  /** After `finish`, the final changes: also if their patch could not be written. */
  current(): Promise<Changes>;
  /** Runs a gate's command. What it writes is no part of the run's changes. */
  excluding<T>(work: () => Promise<T>): Promise<T>;
  /** The final changes, with the patch of the allowed ones written to `patchFile` if it is given. */
  finish(patchFile?: string): Promise<Changes>;
}
