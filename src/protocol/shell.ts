import type { SandboxKind } from "./events.js";
import type { Grants } from "./permission.js";

export interface CommandOptions {
  signal: AbortSignal;
  timeoutMs?: number | undefined;
  grants?: Grants | undefined;
  /** The policy found that it only reads, so it needs no sandbox to itself. */
  readOnly?: boolean | undefined;
  /** For a build or a test run: a long output is cut to its failures and both ends. */
  brief?: boolean | undefined;
  /** The command becomes a job, and `output` says how to follow it. `signal` then covers only its start. */
  background?: boolean | undefined;
  /** Only these parts of the command get the granted variables. By default all of it does. */
  envSpans?: Grants["envSpans"];
}

export interface CommandResult {
  /** Stdout and stderr in the order written, clean and masked. If it is cut, it names a log. */
  output: string;
  /** Null where the command was stopped. */
  exitCode: number | null;
  timedOut: boolean;
  /** What else the model should know: a background process was ended, a host was refused. */
  notes: string[];
  /** The network grants that it was seen to lack. */
  lacked?: string[];
  /** Why the sandbox could not start the command. This ends the run. */
  sandboxFault?: string;
}

/** A folder of the runner, and what stands in for it. */
export interface FolderCopy {
  at: string;
  from: string;
  /** If given, `from` is the read-only lower layer, and all writes land here. */
  overlay?: { upper: string; work: string } | undefined;
}

/** A copy of the repository that a model works in, and that is thrown away. */
export interface WorkingCopy {
  shell: Shell;
  folder: FolderCopy;
}

/** A file that belongs to the shell: in the commands' private `/tmp`, or a log of their output. */
export interface ShellFile {
  /** Where it lies on the runner, with its links resolved. */
  path: string;
  area: "tmp" | "logs";
}

/** Runs the model's commands and the gates', each from the workspace. */
export interface Shell {
  kind: SandboxKind;
  /** The names of the variables that every command gets. */
  envNames: string[];
  /** The run's temporary folder. No sandboxed command sees it, and `close` removes it. */
  folder: string;
  /** A temporary folder that both we and the commands can write, and its path for them. */
  tmp: { path: string; seenAs: string };
  /** The program's path, if `kind` is bubblewrap. */
  bwrap?: string | undefined;
  run(command: string, options: CommandOptions): Promise<CommandResult>;
  /** Says how the job ended. Throws if there is no such job. */
  stopJob(id: string): Promise<string>;
  stopJobs(): Promise<void>;
  /** A line for each job that has ended since the last call. */
  news(): string[];
  /** Takes an absolute path as a command would write it. Nothing for an ordinary file. */
  locate(path: string): ShellFile | undefined;
  /** Sets variables for all later commands, gates' too. Returns the names that it refused. */
  setVariables(variables: Record<string, string>): string[];
  /** The paths that commands have been seeing blank. */
  hiddenPaths(): Promise<string[]>;
  /** Whether a copy in `folder` may have an overlay. */
  overlays(): Promise<boolean>;
  /**
   * A shell with a new `HOME` and `/tmp`, on these copies. The first is of the repository's root.
   * Many may run at once. With `whole`, hidden files are as they were committed, if they were.
   */
  onCopy(copies: FolderCopy[], options?: { whole?: boolean }): Shell;
  /** Whether a whole copy shows what this shell hides. If so, its output is not for the model. */
  hidesCommitted(): Promise<boolean>;
  /** Whether a command with these grants can reach a service that other shells can reach too. */
  sharesService(grants?: Grants): boolean;
  /** Ends its own commands and jobs. The next command gets a new `HOME` and `/tmp`. */
  renew(): Promise<void>;
  /** Ends whatever still runs, and removes the private folders. */
  close(): Promise<void>;
}

/** Without these options `npm test | tail` and a failing first line would both pass. */
export function asGateScript(command: string): string {
  return `set -eo pipefail; ${command}`;
}
