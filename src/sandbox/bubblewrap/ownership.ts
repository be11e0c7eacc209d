import { belongsToAnother } from "../../util/disk.js";
import type { NoIsolation } from "./probe.js";

/** The file tools act with root's powers, but a sandboxed command has none of them. */
export function ownershipProblem(workspace: string): NoIsolation | undefined {
  if (process.getuid?.() !== 0 || !belongsToAnother(workspace)) return undefined;
  return {
    problem: `${workspace} belongs to another user, and in the sandbox root cannot override file permissions`,
    fix: 'Run as that user, or first run "chown -R root ." there.',
  };
}
