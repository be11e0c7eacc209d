/** The first trial of a patch, with the whole suite. It also shows what the patch's files hold. */

import * as fs from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { Patch } from "../../protocol/workspace.js";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { isInside } from "../../util/paths.js";
import { listOf } from "../../util/text.js";
import { contentOf, copyFileOrLink, statsOf } from "../../workspace/changes/file-state.js";
import { asText } from "../../workspace/git/names.js";
import { watchForStale } from "../build-output.js";
import { watchForInstalled } from "../installed-copy.js";
import type { CleanCopy } from "../snapshot.js";
import { refusedPatch, type Trials } from "../trials.js";

/** The `folder` that it gives holds the patch's files as they are after it, and no others. */
export async function tryPatch(trials: Trials, patch: Patch, signal: AbortSignal) {
  const { start, repository } = trials.snapshot;
  const folder = fs.mkdtempSync(join(trials.snapshot.folder, "patched-"));
  const seen = { folder, wrote: [] as string[], stale: [] as string[], shadowed: [] as string[] };
  const watch = async (copy: CleanCopy) => {
    for (const path of patch.paths) keep(copy.root.path, folder, path);
    // New attributes rewrite files that the patch does not name.
    const isWritten = (path: string) => statsOf(join(copy.root.path, path));
    const applied = [...patch.paths, ...Array.from(copy.changes.keys(), asText).filter(isWritten)];
    const written = watchWrites(copy, start, trials.options.tracked, applied);
    const output = trials.options.setup.length > 0 ? [] : trials.buildOutput;
    const stale = await watchForStale(copy, start, output, patch.paths);
    const shadowed = await watchForInstalled(copy, start, patch.paths);
    // Looking for writes reads the files, so it comes second.
    return () => Object.assign(seen, { stale: stale(), shadowed: shadowed(), wrote: written() });
  };
  const trial = await trials.run({ patch }, { purpose: "patched", signal, watch });

  // Such a link works in the copy, which stands at or beside this checkout's path, and nowhere else.
  const bound = patch.paths.filter((path) => {
    const target = orUndefined(() => fs.readlinkSync(join(folder, path))) ?? "";
    return isAbsolute(target) && isInside(repository.root, resolveLinks(target));
  });
  if (bound.length > 0) {
    const cause = "A link by an absolute path leads nowhere in another checkout. Make it relative";
    const output = `${cause}: ${listOf(bound)}`;
    trial.setupFailure = refusedPatch("`git apply` gave a broken link", output);
  }
  return { ...seen, trial };
}

function keep(from: string, to: string, path: string): void {
  const [source, target] = [join(from, path), join(to, path)];
  const stats = statsOf(source);
  // A deleted file may have lain in a folder that is now a link, which can lead anywhere.
  const isInPlace = resolveLinks(dirname(source)) === dirname(source);
  if (!isInPlace || !(stats?.isFile() || stats?.isSymbolicLink())) return;
  fs.mkdirSync(dirname(target), { recursive: true });
  copyFileOrLink(source, target);
}

/** Gives the tracked and patched files that have changed in the copy since this call. */
export function watchWrites(copy: CleanCopy, start: string, tracked: string[], patched: string[]) {
  const applied = new Map(patched.map((path) => [path, contentOf(join(copy.root.path, path))]));
  const hasChanged = (path: string): boolean => {
    const [file, original] = [join(copy.root.path, path), join(start, path)];
    if (applied.has(path)) return applied.get(path) !== contentOf(file);
    const now = statsOf(file);
    if (!now && copy.hasOverlay) return false;
    return now?.mtimeMs !== statsOf(original)?.mtimeMs && contentOf(file) !== contentOf(original);
  };
  return (): string[] => [...new Set([...tracked, ...patched])].filter(hasChanged);
}
