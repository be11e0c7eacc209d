/** The files of a commit that GitHub makes, and so signs, under any token. */
import type { FileChanges } from "../api/repository.js";
import type { Staging } from "./staging.js";

const MAX_BYTES = 25 * 2 ** 20;

/** Nothing for what that API cannot store: a merge, an executable file, a link or a large change. */
export async function fileChanges(staging: Staging): Promise<FileChanges | undefined> {
  if (staging.merged) return undefined;
  const changes: FileChanges = { additions: [], deletions: [] };
  let size = 0;
  for (const { path, mode, read } of await staging.files()) {
    if (mode === "000000") {
      changes.deletions.push({ path });
      continue;
    }
    const bytes = await read();
    size += bytes.length;
    if (mode !== "100644" || size > MAX_BYTES) return undefined;
    changes.additions.push({ path, contents: bytes.toString("base64") });
  }
  return changes;
}
