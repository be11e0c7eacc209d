/** What each kind of sandbox provides: it turns a command into a program to start. */
import type { Grants } from "../protocol/permission.js";

/** How bash is asked to run a command, which comes next, and then the name `bash`. */
export const BASH_FLAGS = ["--norc", "-c", "--"];

export interface ProcessSpec {
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  /** More arguments, which bubblewrap reads from descriptor 4 before it does anything. */
  options?: string[] | Promise<string[]>;
  /** What a sandbox reads once it is ready. */
  input?: string;
  /** Given for a sandbox, which keeps stderr and descriptor 3 (`status`) to report on itself. */
  reports?: {
    /** How to signal all processes in the sandbox, once it has reported that. */
    signaller(status: string, pid: number): Signaller | undefined;
    /** Why the command could not be run to its end, if it was not. */
    fault(status: string, stderr: string): string | undefined;
  };
}

export type Signaller = (signal: "SIGTERM" | "SIGKILL") => void;

/** A sandbox that takes its commands from its input. Equal keys mean equal sandboxes. */
export interface SharedSpec {
  key: string;
  program: ProcessSpec;
  /** The sandbox stays valid after a command that writes. */
  lasting?: boolean;
  /** It ends with its first command, which may therefore write. */
  once?: boolean;
}

/** Words for the model, perhaps about network grants that the command lacked. */
export type Note = string | { text: string; lacked: string[] };

/** One command, ready to start: by a program of its own, in a shared sandbox, or either way. */
export type Launch = (
  | { program: ProcessSpec; shared?: SharedSpec | undefined }
  | { program?: undefined; shared: SharedSpec }
) & {
  /** Like `program`, but fit to be made before its command is known. */
  spare?: SharedSpec | undefined;
  /** For the model, when a background job starts. */
  notes?: string[];
  /** Frees what the command was lent. Gives notes for the model. */
  finish(output: string, failed: boolean): Note[] | Promise<Note[]>;
};

export interface LaunchRequest {
  bash: string;
  command: string;
  env: Record<string, string>;
  /** The grants of the call's rule, with the policy's own `network`. */
  grants: Grants;
  readOnly: boolean;
  background: boolean;
  /** A background job is running or starting, so this command must share its localhost. */
  withJobs: boolean;
}

export interface Launcher {
  launch(call: LaunchRequest): Promise<Launch>;
  hidden?: string[];
  close?(): Promise<void>;
}
