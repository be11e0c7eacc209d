/** The mounts for the toolchains' homes. `overlays.ts` makes the caches among them writable. */
import { join } from "node:path";
import type { FoundHome } from "../../toolchains/homes.js";
import { isFolder, realPath } from "../../util/disk.js";
import { pathBelow } from "../../util/paths.js";
import type { Environment } from "../../util/variables.js";
import { type Mount, mountOver, outermostFirst } from "./mounts.js";

/** A toolchain's cache. Without overlays, commands get it only if it is marked `copied`. */
export type Cache = Mount & { copied: boolean };

/** Where a part of a home stands in the sandbox. */
export type PlaceOf = (found: FoundHome, part: string) => string;

/** A part stays at its own path, which builds and links have recorded, unless `HOME` had to move. */
export function placer(env: Environment, realHome: string, home: string): PlaceOf {
  return ({ row }, part) => {
    const stays = row.ofAccount || (row.variable && env[row.variable]);
    const below = stays ? undefined : pathBelow(realHome, part);
    return below === undefined ? part : join(home, below);
  };
}

/** Whether a toolchain's home needs a private folder, as commands could not write where it is. */
export function needsFolder(found: FoundHome, system: Mount[], others: Mount[]): boolean {
  const { path, row, wanted, shown } = found;
  if (!wanted || shown.includes(path)) return false;
  const over = mountOver([...system, ...others], path);
  // An image may keep a home in /usr.
  return !over || (row.copied === true && system.includes(over) && isFolder(path));
}

/** If commands may download, a cache that would be shown read-only must be copied too. */
export function cachesOf(
  homes: FoundHome[],
  placeOf: PlaceOf,
  ruled: Mount[],
  downloads: boolean,
): Cache[] {
  const all = homes.flatMap((found) =>
    found.caches.map((part) => ({
      at: placeOf(found, part),
      from: realPath(part) ?? part,
      copied: found.row.copied === true || (downloads && found.shown.includes(part)),
    })),
  );
  const caches: Cache[] = [];
  for (const cache of outermostFirst(all)) {
    // A rule that lets commands write there means the runner's own.
    if (!mountOver(caches, cache.at) && !mountOver(ruled, cache.at)?.writable) caches.push(cache);
  }
  return caches;
}
