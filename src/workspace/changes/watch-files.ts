import { resolveLinks } from "../../util/links.js";
import { blobId, stateOf, statsOf } from "./file-state.js";

/** Notes what a few files hold, without git. The function gives those that have changed since. */
export function watchFiles(paths: readonly string[]): () => string[] {
  const watched = [...new Set(paths)].map((path) => {
    const start = look(path);
    const hash = start.state && blobId(start.real, start.state, "sha256");
    const hasChanged = (): boolean => {
      const { real, exists, state } = look(path);
      if (real !== start.real || exists !== start.exists) return true;
      if (!state || !start.state) return state !== start.state;
      const { changedAt, inode, fresh } = start.state;
      if (state.changedAt === changedAt && state.inode === inode && !(fresh && hash)) return false;
      return !hash || blobId(real, state, "sha256") !== hash;
    };
    return { path, hasChanged };
  });
  return () => watched.flatMap(({ path, hasChanged }) => (hasChanged() ? path : []));
}

function look(path: string) {
  const real = resolveLinks(path);
  const stats = statsOf(real);
  return { real, exists: stats !== undefined, state: stats && stateOf(stats) };
}
