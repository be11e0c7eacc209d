import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../protocol/workspace.js";
import { type Name, recordsOf } from "./names.js";
import { withPrivateGit } from "./private-git.js";

export const SUBMODULE = "160000";

export interface IndexEntry {
  mode: string;
  id: string;
  /** The file on disk is this blob, so its content need not be read or kept. */
  clean: boolean;
}

/** What the user's index holds. It is only read. */
export async function readIndex(repository: Repository): Promise<Map<Name, IndexEntry>> {
  const entries = new Map<Name, IndexEntry>();
  const index = join(repository.gitDir, "index");
  if (!existsSync(index)) return entries;
  const { stdout } = await withPrivateGit(repository, [repository], (git) => {
    // Git seeks the other half of a split index in the git directory.
    for (const name of readdirSync(repository.gitDir)) {
      if (!name.startsWith("sharedindex.")) continue;
      symlinkSync(join(repository.gitDir, name), join(git.dir, name));
    }
    return git.run(["ls-files", "-z", "-v", "--stage", "--modified"], { index });
  });
  // A record is "H 100644 ID 0\tNAME". Any other letter is modified, unmerged or taken on trust.
  for (const record of recordsOf(stdout)) {
    const tab = record.indexOf("\t");
    const name = record.slice(tab + 1);
    const clean = record[0] === "H" && !entries.has(name);
    entries.set(name, { mode: record.slice(2, 8), id: record.slice(9, tab - 2), clean });
  }
  return entries;
}
