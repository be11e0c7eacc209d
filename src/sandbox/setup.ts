import type { ConfigEntry } from "../process/git-config.js";
import type { FindProgram } from "../process/programs.js";
import type { Warn } from "../protocol/events.js";
import type { PathRules } from "../protocol/permission.js";
import type { PolicySettings } from "../protocol/settings.js";
import type { FolderCopy } from "../protocol/shell.js";
import type { Repository } from "../protocol/workspace.js";
import type { Mask } from "../util/text.js";
import type { Environment } from "../util/variables.js";
import type { Isolation } from "./bubblewrap/probe.js";
import type { ProtectedPaths } from "./bubblewrap/protected-paths.js";
import type { History } from "./git/history.js";
import type { Logs } from "./output/logs.js";
import type { Pipes } from "./pipes.js";

export interface Landlock {
  /** The version of the kernel's interface. */
  abi: number;
  /** The helper script, and the library by which it calls the kernel. */
  helper: string;
  koffi: string;
}

export interface ShellOptions {
  workspace: string;
  repository: Repository | undefined;
  settings: PolicySettings;
  paths: PathRules;
  /** Real paths of the files that the run keeps, stdout and stderr aside. No commit takes them. */
  ownFiles?: Iterable<string>;
  /** No gate has a command, and the policy allows only those that read. */
  onlyReads?: boolean;
  /** The network grants of the policy's rules. */
  ruleGrants?: readonly string[];
  planMode: () => boolean;
  env: Environment;
  mask: Mask;
  warn: Warn;
}

export interface ShellSetup extends ShellOptions {
  /** What every command gets. */
  baseEnv: Record<string, string>;
  /** The folders on `PATH` outside the checkout. */
  programFolders: string[];
  findProgram: FindProgram;
  isolation: Isolation | Landlock | undefined;
  overlays(): Promise<boolean>;
  /** The run's temporary folder, and this shell's part of it. */
  folder: string;
  ownFolder: string;
  logs: Logs;
  /** Empty for the model's shell. */
  copies: FolderCopy[];
  /** Hidden files that are committed are shown. */
  whole: boolean;
  /** What the model's shell and those on copies have in common. */
  run: {
    /** The model's shell has been closed. */
    signal: AbortSignal;
    gitConfig?: Promise<ConfigEntry[]>;
    histories?: Promise<History[]>;
    allHistories?: Promise<History[]>;
    /** The system's programs that link into `/opt`. Finding them takes thousands of system calls. */
    linksIntoOpt?: string[];
    /** Shared under bubblewrap, where no command can name a pipe. */
    pipes?: Pipes;
    /** The search for protected paths, by `whole`. All copies are of one start, so they share it. */
    searches: Map<boolean, Promise<ProtectedPaths>>;
  };
}

export function checkoutOf({ repository, workspace }: ShellOptions): string {
  return repository?.root ?? workspace;
}

/** The folders outside the checkout that the sandbox leaves writable. */
export function writtenOutside({ paths }: ShellOptions): string[] {
  return paths.outside.filter(({ access }) => access === "write").map(({ path }) => path);
}
