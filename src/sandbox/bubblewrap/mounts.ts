import { dirname } from "node:path";
import { foldersBetween, isInside } from "../../util/paths.js";

/** Shows `from`, a real path of the runner, at `at` in the sandbox. */
export interface Mount {
  at: string;
  from: string;
  writable?: boolean;
  /** `from` stays as it is, and writes go to `upper`. With no `work` folder, they vanish. */
  overlay?: { upper: string; work?: string } | undefined;
}

const PINS = "/run/pins";

export const itself = (path: string, writable = false): Mount => ({
  at: path,
  from: path,
  writable,
});

/** The mount through which the sandbox sees this path. Of two at one place, the later counts. */
export function mountOver(mounts: readonly Mount[], path: string): Mount | undefined {
  let deepest: Mount | undefined;
  for (const mount of mounts) {
    if (isInside(mount.at, path) && mount.at.length >= (deepest?.at.length ?? 0)) deepest = mount;
  }
  return deepest;
}

/** Whether the sandbox sees the runner's own file at this path. */
export function shows(mounts: readonly Mount[], path: string): boolean {
  const mount = mountOver(mounts, path);
  return mount !== undefined && mount.from === mount.at;
}

export function outermostFirst<T extends { at: string }>(mounts: readonly T[]): T[] {
  return mounts.toSorted((a, b) => a.at.length - b.at.length);
}

export function bindArguments(mounts: readonly Mount[]): string[] {
  return outermostFirst(mounts).flatMap(({ at, from, writable, overlay }) => {
    if (!overlay) return [writable ? "--bind" : "--ro-bind", from, at];
    const top = overlay.work
      ? ["--overlay", overlay.upper, overlay.work]
      : ["--overlay-src", overlay.upper, "--tmp-overlay"];
    return ["--overlay-src", from, ...top, at];
  });
}

/**
 * Keeps a command from renaming a guarded path's parent, which would carry it out of our sight.
 * Linux renames no folder that is a mount point anywhere in the namespace. So the parents get
 * mounts in a second view, which is then covered: in the real one, files still move freely.
 */
export function pinArguments(areas: readonly Mount[], guards: readonly Mount[]): string[] {
  const parents = new Map<Mount, Set<string>>();
  for (const { at } of guards) {
    const area = mountOver(areas, dirname(at));
    // An overlay renames no folder of its lower layer.
    if (!area?.writable || area.overlay) continue;
    for (const folder of foldersBetween(area.at, at)) {
      parents.set(area, (parents.get(area) ?? new Set()).add(folder.slice(area.at.length)));
    }
  }
  const args = [...parents].flatMap(([area, folders], index) => [
    ...["--ro-bind", area.from, `${PINS}/${index}`],
    ...[...folders]
      .sort((a, b) => b.length - a.length)
      .flatMap((folder) => ["--tmpfs", `${PINS}/${index}${folder}`]),
  ]);
  return args.length > 0 ? [...args, "--tmpfs", PINS] : [];
}
