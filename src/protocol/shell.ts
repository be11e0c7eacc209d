import type { SandboxKind } from "./events.js";
import type { Grants } from "./permission.js";

export interface CommandOptions {
  signal: AbortSignal;
  timeoutMs?: number | undefined;
  grants?: Grants | undefined;
  /** The policy found that it only reads, so it needs no sandbox to itself. */
  readOnly?: boolean | undefined;
}

export interface CommandResult {
  /** Stdout and stderr in the order written: masked, then cut to head and tail. */
  output: string;
  /** Null where the command was stopped. */
  exitCode: number | null;
  timedOut: boolean;
  /** What else the model should know: a background job was ended, a host was refused. */
  notes: string[];
  /** Why the sandbox could not start the command. This ends the run. */
  sandboxFault?: string;
}

/** Runs the model's commands and the gates', each from the workspace. */
export interface Shell {
  kind: SandboxKind;
  /** The names of the variables that every command gets. */
  envNames: string[];
  run(command: string, options: CommandOptions): Promise<CommandResult>;
  /** Ends whatever still runs, and removes the private folders. */
  close(): Promise<void>;
}
