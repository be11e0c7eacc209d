import type { Grants } from "../protocol/permission.js";

/** One command, ready to start. */
export interface Launch {
  file: string;
  args: string[];
  env: Record<string, string>;
  /** Given where the process keeps stderr and descriptor 3 to report on itself. */
  reports?: {
    innerGroup(status: string): number | undefined;
    /** Why the command could not be run to its end, if it was not. */
    fault(status: string, stderr: string): string | undefined;
    leftovers(stderr: string): boolean;
  };
  /** Frees what the command was lent. Gives notes for the model. */
  finish(output: string, failed: boolean): string[];
}

export interface Call {
  /** The shell and its arguments. */
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** Those of the call's rule, with the policy's own `network`. */
  grants: Grants;
}

export type Launcher = (call: Call) => Promise<Launch>;
