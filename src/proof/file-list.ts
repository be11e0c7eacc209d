/**
 * Makes a copy's git index list the files that the copy has. Otherwise a check that asks git for
 * its files, as `pre-commit run --all-files` does, would pass over those that a patch adds.
 */

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Repository } from "../protocol/workspace.js";
import { linkSharedIndexes } from "../workspace/changes/git-index.js";
import { type Name, nulSeparated } from "../workspace/git/names.js";
import { type PrivateOptions, withPrivateGit } from "../workspace/git/private-git.js";

type Change = "create" | "delete";

/** The files that a series of patches has created or deleted. */
export type FileChanges = ReadonlyMap<Name, Change>;

/** A name may hold line breaks, so it ends where the next entry starts. */
const SUMMARY_ENTRY = /\n (?:(create|delete) mode \d+|mode change \d+ => \d+|rewrite) /;

/** `summary` is what `git apply --summary` printed for one more patch. */
export function withPatch(earlier: FileChanges, summary: Buffer): FileChanges {
  const changes = new Map(earlier);
  const parts = `\n${summary.toString("latin1")}`.slice(0, -1).split(SUMMARY_ENTRY);
  for (let at = 1; at < parts.length; at += 2) {
    const [change, name] = [parts[at] as Change | undefined, parts[at + 1] as Name];
    // A second change to a file takes back the first.
    if (change && !changes.delete(name)) changes.set(name, change);
  }
  return changes;
}

/** New files are only marked as to be added, so `git diff` still shows them. */
export function writeIndex(
  repository: Repository,
  changes: FileChanges,
  { from, to, ...options }: PrivateOptions & { from: string; to: string[] },
): Promise<void> {
  return withPrivateGit(repository, [repository], async (git) => {
    const index = join(git.dir, "index");
    fs.cpSync(from, index, { preserveTimestamps: true, dereference: true });
    linkSharedIndexes(dirname(from), git);
    const run = async (change: Change, command: string[]) => {
      const names = [...changes.keys()].filter((name) => changes.get(name) === change);
      const args = ["-c", "core.splitIndex=false", "--literal-pathspecs", ...command];
      if (names.length > 0) await git.run(args, { ...options, input: nulSeparated(names) });
    };
    await run("delete", ["update-index", "--force-remove", "-z", "--stdin"]);
    await run("create", ["add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul"]);
    for (const file of to) fs.cpSync(index, file, { preserveTimestamps: true });
  });
}
