/** How the set-up of a shell changes when copies stand in for the folders that the model wrote. */
import { join } from "node:path";
import type { FolderCopy } from "../protocol/shell.js";
import { relocate } from "../toolchains/relocate.js";
import { isInside, pathBelow } from "../util/paths.js";
import { type ShellSetup, writtenOutside } from "./setup.js";

/** Where the file lies that stands in for this path. Under an overlay, as it was at the start. */
export function inCopy(copies: readonly FolderCopy[], path: string): string {
  for (const { at, from } of copies) {
    const below = pathBelow(at, path);
    if (below !== undefined) return join(from, below);
  }
  return path;
}

/** Where a write to this path lands. */
export function inTopLayer(copies: readonly FolderCopy[], path: string): string {
  const layers = copies.map(({ at, from, overlay }) => ({ at, from: overlay?.upper ?? from }));
  return inCopy(layers, path);
}

export function setupOnCopy(setup: ShellSetup, copies: FolderCopy[]): ShellSetup {
  const { paths, repository, isolation } = setup;
  // What a rule let the model's commands write is shown as a copy, or not at all.
  const written = writtenOutside(setup);
  const outside = paths.outside.filter(
    ({ path, access }) => access === "deny" || !written.some((folder) => isInside(folder, path)),
  );
  // A copy is thrown away, so plan mode has nothing to keep there.
  const fresh = {
    ...setup,
    copies,
    paths: { ...paths, outside },
    warn() {},
    planMode: () => false,
  };
  if (isolation && "bwrap" in isolation) return fresh;

  // With no mounts, the copies are used where they lie.
  const moved = (path: string) => inCopy(copies, path);
  const checkout = copies.find(({ at }) => isInside(at, setup.workspace));
  return {
    ...fresh,
    workspace: moved(setup.workspace),
    baseEnv: checkout ? relocate(setup.baseEnv, setup.workspace, checkout) : setup.baseEnv,
    repository: repository && {
      ...repository,
      root: moved(repository.root),
      gitDir: moved(repository.gitDir),
      commonDir: moved(repository.commonDir),
    },
  };
}
