import { join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { gitIn } from "../../workspace/git/git.js";
import { mergeBaseWith, withGivenPatch } from "../../workspace/patch/given.js";
import type { Snapshot } from "../snapshot.js";
import type { Tree } from "../trials.js";

export type Base = Awaited<ReturnType<typeof baseOf>>;

/** The checkout's merge base with `ref`. `changed` are the files in which the head differs from it. */
export async function baseOf(
  snapshot: Snapshot,
  ref: string,
  paths: PathRules,
  signal: AbortSignal,
) {
  const { repository, folder } = snapshot;
  const base = await mergeBaseWith(repository, ref, "--confirm-findings");
  const file = join(folder, "since-base.patch");
  const changed = await withGivenPatch(repository, { base }, { paths, signal }, async (patch) => {
    await patch.save(file);
    return patch.paths;
  });
  const undo = { paths: changed, file };
  const tree: Tree = changed.length > 0 ? { undo, commit: base, mayLack: true } : {};

  /** Whether the base lacks each of these lines that the suggestion alters. Indenting makes none new. */
  async function altersOnlyNewLines(path: string, lines: string[], suggestion: string) {
    if (!changed.includes(path)) return false;
    const blob = await gitIn(repository, ["cat-file", "blob", `${base}:${path}`], { accept: 128 });
    const trimmed = (text: string) => text.split("\n").map((line) => line.trim());
    const [old, kept] = [new Set(trimmed(String(blob.stdout))), trimmed(suggestion)];
    const replaced = lines.map((line) => line.trim()).filter((line) => /\w/.test(line));
    const altered = replaced.filter((line) => !kept.includes(line));
    const isNew = (line: string) => !old.has(line);
    return replaced.some(isNew) && altered.every(isNew);
  }
  return { tree, changed, altersOnlyNewLines };
}
