import type { Grants } from "../protocol/permission.js";

/** How bash is asked to run a command, which comes next, and then the name `bash`. */
export const BASH_FLAGS = ["--norc", "-c", "--"];

export interface ProcessSpec {
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** Given where the process keeps stderr and descriptor 3 to report on itself. */
  reports?: {
    innerGroup(status: string): number | undefined;
    /** Why the command could not be run to its end, if it was not. */
    fault(status: string, stderr: string): string | undefined;
    leftovers(stderr: string): boolean;
  };
}

/** One command, ready to start. */
export interface Launch {
  program: ProcessSpec;
  /** The same sandbox, taking its commands from its input. Equal keys mean equal sandboxes. */
  shared?: { key: string; program: ProcessSpec } | undefined;
  /** Frees what the command was lent. Gives notes for the model. */
  finish(output: string, failed: boolean): string[];
}

export interface LaunchRequest {
  bash: string;
  command: string;
  env: Record<string, string>;
  /** Those of the call's rule, with the policy's own `network`. */
  grants: Grants;
  readOnly: boolean;
}

export type Launcher = (call: LaunchRequest) => Promise<Launch>;
