import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The absolute path that a file tool's input names. Policy, hooks and tools must agree on it. */
export function resolvePath(workspace: string, path: string): string {
  return resolve(workspace, path.startsWith("~/") ? join(homedir(), path.slice(2)) : path);
}
