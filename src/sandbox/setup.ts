import type { FindProgram } from "../process/programs.js";
import type { Warn } from "../protocol/events.js";
import type { PathRules } from "../protocol/permission.js";
import type { PolicySettings } from "../protocol/settings.js";
import type { Repository } from "../protocol/workspace.js";
import type { Mask } from "../util/text.js";
import type { Environment } from "../util/variables.js";

export interface ShellOptions {
  workspace: string;
  repository: Repository | undefined;
  settings: PolicySettings;
  paths: PathRules;
  /** Real paths of the files that the run keeps, stdout and stderr aside. No commit takes them. */
  ownFiles?: Iterable<string>;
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
}
