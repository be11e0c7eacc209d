/** The run's temporary folder, and the files in it that the model may open. */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { isAbandoned, tempPrefix } from "../process/temp-names.js";
import { ConfigError } from "../protocol/ending.js";
import type { ShellFile } from "../protocol/shell.js";
import { belongsToAnother, entriesOf, fileKind, pathsIn, permits } from "../util/disk.js";
import { targetOf } from "../util/links.js";
import { orUndefined } from "../util/or-undefined.js";
import { isInside } from "../util/paths.js";
import type { Environment } from "../util/variables.js";
import type { ShellSetup } from "./setup.js";

/** Enough for the files with which a sandbox is set up. */
const LEAST_ROOM = 64 * 1024;

/** Below this the disk counts as full: a command that ran out often removes what it was writing. */
const LOW_ROOM = 256 * 1024 * 1024;

export function makeTempFolder(env: Environment, checkout: string) {
  const usual = [tmpdir(), env.RUNNER_TEMP ?? [], "/var/tmp"].flat();
  const places = env.TMPDIR ? [env.TMPDIR] : usual.filter((it) => !isInside(checkout, it));
  // `/tmp` may be a small tmpfs, and a proof copies the checkout.
  const most = Math.max(...places.map(roomIn));
  const named = places.find((place) => roomIn(place) >= most / 2) ?? "/tmp";
  let path: string | undefined;
  const remove = (): void => {
    process.off("exit", remove);
    if (path) removeFolder(path);
  };
  try {
    const real = isInside(checkout, targetOf(named).real ?? named) ? "/tmp" : named;
    for (const place of new Set([real, ...places])) removeAbandoned(place);
    path = fs.mkdtempSync(join(fs.realpathSync(real), tempPrefix()));
    fs.writeFileSync(join(path, "room"), Buffer.alloc(LEAST_ROOM));
    fs.rmSync(join(path, "room"));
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

/** A run that got SIGKILL has left its folders, and a copy of the checkout may hold secrets. */
function removeAbandoned(place: string): void {
  for (const path of pathsIn(place, /^checkrein-/)) {
    if (isAbandoned(basename(path)) && !belongsToAnother(path)) removeFolder(path);
  }
}

function roomIn(folder: string): number {
  const stats = permits(folder, fs.constants.W_OK) && orUndefined(() => fs.statfsSync(folder));
  return stats ? stats.bavail * stats.bsize : 0;
}

export function noRoom(folder: string): string | undefined {
  const room = roomIn(folder);
  if (room >= LOW_ROOM) return undefined;
  return `The temporary folder ${dirname(folder)} has only ${Math.floor(room / 2 ** 20)} MB free. Set TMPDIR to a folder with more room.`;
}

export function removeFolder(folder: string): void {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch {
    // Go, for one, leaves its cache read-only. What still resists must not change the run's result.
    try {
      unlock(folder);
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {}
  }
}

function unlock(folder: string): void {
  fs.chmodSync(folder, 0o700);
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) unlock(join(folder, entry.name));
}

export function locate(setup: ShellSetup, path: string): ShellFile | undefined {
  const tmp = join(setup.ownFolder, "tmp");
  // A command may have left a link that leads elsewhere on the runner than it does in the sandbox.
  const within = (area: ShellFile["area"], top: string, file: string) => {
    const real = targetOf(file).real;
    return real && isInside(top, real) ? { area, path: real } : undefined;
  };
  if (isInside(setup.logs.folder, path)) return within("logs", setup.logs.folder, path);
  if (!setup.isolation) return undefined;
  if (!("bwrap" in setup.isolation))
    return isInside(tmp, path) ? within("tmp", tmp, path) : undefined;
  if (!isInside("/tmp", path) || isSharedWithRunner(setup, path)) return undefined;
  return within("tmp", tmp, join(setup.ownFolder, path));
}

/** Whether commands see the runner's own file at this path of `/tmp`. */
function isSharedWithRunner({ workspace, repository, paths }: ShellSetup, path: string): boolean {
  const checkout = repository ? [repository.root, repository.commonDir] : [workspace];
  const shows = (rule: (typeof paths.outside)[number]) =>
    isInside(rule.path, path) &&
    (rule.access === "write" ? paths.canWrite(path) : fileKind(path) !== undefined);
  return (
    checkout.some((folder) => isInside(folder, path)) ||
    paths.outside.some((rule) => rule.access !== "deny" && shows(rule))
  );
}
