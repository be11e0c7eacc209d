import { join } from "node:path";
import type { PathRules } from "../../protocol/permission.js";
import { textOrEmpty } from "../../util/disk.js";
import { gitIn } from "../../workspace/git/git.js";
import { mergeBaseWith, withGivenPatch } from "../../workspace/patch/given.js";
import type { Snapshot } from "../snapshot.js";
import type { Tree } from "../trials.js";

export interface Base {
  tree: Tree;
  /** The files in which the head differs from it. */
  changed: string[];
  /** Empty if the base lacks the file. */
  textOf(path: string): Promise<string>;
  headTextOf(path: string): string;
}

/** The checkout's merge base with `ref`. */
export async function baseOf(
  { repository, folder, start }: Snapshot,
  ref: string,
  options: { paths: PathRules; signal: AbortSignal },
): Promise<Base> {
  const base = await mergeBaseWith(repository, ref, "--confirm-findings");
  const undo = join(folder, "since-base.patch");
  const textOf = async (path: string) =>
    String(
      (await gitIn(repository, ["cat-file", "blob", `${base}:${path}`], { accept: 128 })).stdout,
    );
  const headTextOf = (path: string) => textOrEmpty(join(start, path));
  return withGivenPatch(repository, { base }, options, async (patch) => {
    await patch.save(undo);
    const changed = patch.paths;
    return { tree: changed.length > 0 ? { undo } : {}, changed, textOf, headTextOf };
  });
}

/** Whether the base lacks each of these lines that the suggestion alters. Indenting makes none new. */
export async function altersOnlyNewLines(
  base: Base,
  path: string,
  lines: string[],
  suggestion: string,
) {
  if (!base.changed.includes(path)) return false;
  const trimmed = (text: string) => text.split("\n").map((line) => line.trim());
  const [old, kept] = [new Set(trimmed(await base.textOf(path))), trimmed(suggestion)];
  const replaced = lines.map((line) => line.trim()).filter((line) => /\w/.test(line));
  const altered = replaced.filter((line) => !kept.includes(line));
  const isNew = (line: string) => !old.has(line);
  return replaced.some(isNew) && altered.every(isNew);
}
