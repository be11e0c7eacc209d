/**
 * Makes a copy's git index list the files that the copy has. Otherwise a check that asks git for
 * its files, as `pre-commit run --all-files` does, would pass over those that a patch adds.
 */

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Repository } from "../protocol/workspace.js";
import { fileKind } from "../util/disk.js";
import { linkSharedIndexes } from "../workspace/changes/git-index.js";
import { type Name, nulSeparated, recordsOf } from "../workspace/git/names.js";
import { type PrivateOptions, withPrivateGit } from "../workspace/git/private-git.js";

/** A `transient` file was created and deleted again. The index has it if the deletion is unstaged. */
type Change = "create" | "delete" | "transient";

/** The files that a series of patches has created or deleted. */
export type FileChanges = ReadonlyMap<Name, Change>;

const SUMMARY_LINE = /(?<=^|\n) (create|delete) mode \d+ ([^\n]+)/g;

const REMOVE = ["update-index", "--force-remove", "-z", "--stdin"];
const ADD = ["add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul"];

/** `output` is what `git apply --numstat -z --summary` printed for one more patch. */
export function withPatch(earlier: FileChanges, output: Buffer): FileChanges {
  const changes = new Map(earlier);
  for (const [, change, folded = ""] of foldedSummary(output).matchAll(SUMMARY_LINE)) {
    const name = folded.replaceAll("\0", "\n");
    const before = changes.get(name);
    if (change === "delete") changes.set(name, before ? "transient" : "delete");
    else if (before === "delete") changes.delete(name);
    else changes.set(name, "create");
  }
  return changes;
}

/** The summary with NUL for each line break in a name, which could otherwise forge an entry. */
function foldedSummary(output: Buffer): string {
  const records = output.toString("latin1").split("\0");
  let summary = records.pop() ?? "";
  const names = records.map((record) => record.replace(/^\S+\t\S+?\t/, ""));
  const broken = names.filter((name) => name.includes("\n"));
  for (const name of broken.sort((a, b) => b.length - a.length)) {
    summary = summary.replace(` ${name}\n`, () => ` ${name.replaceAll("\n", "\0")}\n`);
  }
  return summary;
}

/** New files are only marked as to be added, so `git diff` still shows them. */
export async function writeIndex(
  repository: Repository,
  changes: FileChanges,
  { from, to, ...options }: PrivateOptions & { from: string; to: string[] },
): Promise<void> {
  // An index that is a link may lead out of the sandbox, where nothing can be mounted on it.
  if (fileKind(from) !== "file") return;
  await withPrivateGit(repository, [repository], async (git) => {
    const index = join(git.dir, "index");
    fs.cpSync(from, index, { preserveTimestamps: true });
    linkSharedIndexes(dirname(from), git);
    const run = async (command: string[], names: Name[]) => {
      const args = ["-c", "core.splitIndex=false", "--literal-pathspecs", ...command];
      if (names.length > 0) await git.run(args, { ...options, input: nulSeparated(names) });
    };
    const isNew = (name: Name) => changes.get(name) === "create";
    const names = [...changes.keys()];
    const gone = names.filter((name) => !isNew(name));
    await run(REMOVE, gone);
    await run(ADD, names.filter(isNew)).catch(async () => {
      // Git adds nothing if it refuses one name, as in a submodule. A search tells which it takes.
      const { stdout } = await git.run(["ls-files", "-z", "--others"], options);
      await run(ADD, recordsOf(stdout).filter(isNew));
    });
    for (const file of to) fs.cpSync(index, file, { preserveTimestamps: true });
  });
}
