/** The run's temporary folder, and the files in it that the model may open. */
import { chmodSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConfigError } from "../protocol/ending.js";
import type { ShellFile } from "../protocol/shell.js";
import { entriesOf, fileKind } from "../util/disk.js";
import { targetOf } from "../util/links.js";
import { isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";
import type { ShellSetup } from "./setup.js";

/** More than the files take that a sandbox is set up with. */
const LEAST_ROOM = 64 * 1024;

export const logsIn = (folder: string): string => join(folder, "logs");

export function makeTempFolder(env: Environment, checkout: string) {
  const named = env.TMPDIR || tmpdir();
  let path: string | undefined;
  const remove = (): void => {
    process.off("exit", remove);
    if (path) removeFolder(path);
  };
  try {
    const real = isInside(checkout, targetOf(named).real ?? named) ? "/tmp" : named;
    path = mkdtempSync(join(realpathSync(real), "checkrein-"));
    writeFileSync(join(path, "room"), Buffer.alloc(LEAST_ROOM));
    rmSync(join(path, "room"));
  } catch (error) {
    remove();
    const { code } = error as NodeJS.ErrnoException;
    const cause = { ENOENT: "does not exist", ENOSPC: "is full", EDQUOT: "is full" }[code ?? ""];
    throw new ConfigError(
      "sandbox",
      `The temporary folder ${named} ${cause ?? `cannot be written (${code})`}. Set TMPDIR to a writable folder with room.`,
    );
  }
  process.on("exit", remove);
  return { path, remove };
}

export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Go, for one, leaves its cache read-only. What still resists must not change the run's result.
    try {
      unlock(folder);
      rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {}
  }
}

function unlock(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) unlock(join(folder, entry.name));
}

export function locate(setup: ShellSetup, path: string): ShellFile | undefined {
  const tmp = join(setup.ownFolder, "tmp");
  // A command may have left a link that leads elsewhere on the runner than it does in the sandbox.
  const within = (area: ShellFile["area"], top: string, file: string) => {
    const real = targetOf(file).real;
    return real && isInside(top, real) ? { area, path: real } : undefined;
  };
  if (isInside(logsIn(setup.folder), path)) return within("logs", logsIn(setup.folder), path);
  if (!setup.isolation) return undefined;
  if (!("bwrap" in setup.isolation))
    return isInside(tmp, path) ? within("tmp", tmp, path) : undefined;
  if (!isInside("/tmp", path) || isTheRunners(setup, path)) return undefined;
  return within("tmp", tmp, join(setup.ownFolder, path));
}

/** Whether commands see the runner's own file at this path of `/tmp`. */
function isTheRunners({ workspace, repository, paths }: ShellSetup, path: string): boolean {
  const checkout = repository ? [repository.root, repository.commonDir] : [workspace];
  const shows = (rule: (typeof paths.outside)[number]) =>
    isInside(rule.path, path) &&
    (rule.access === "write" ? paths.canWrite(path) : fileKind(path) !== undefined);
  return (
    checkout.some((folder) => isInside(folder, path)) ||
    paths.outside.some((rule) => rule.access !== "deny" && shows(rule))
  );
}
