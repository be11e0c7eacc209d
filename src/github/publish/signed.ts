/** The files of a commit that GitHub makes, and so signs. */
import type { FileChanges } from "../api/repository.js";
import { Refusal } from "../client.js";
import type { Staging } from "./staging.js";

const MAX_BYTES = 25 * 2 ** 20;

/** Refuses what the API would store differently from the patch. */
export async function fileChanges(staging: Staging): Promise<FileChanges> {
  if (staging.merged) throw new Refusal("GitHub cannot sign a merge. Leave --sign out.");
  const changes: FileChanges = { additions: [], deletions: [] };
  let size = 0;
  for (const { path, mode, read } of await staging.files()) {
    if (mode === "000000") {
      changes.deletions.push({ path });
      continue;
    }
    if (mode !== "100644") {
      throw new Refusal(
        `GitHub cannot sign ${path}: it is executable or a link. Leave --sign out.`,
      );
    }
    const bytes = await read();
    size += bytes.length;
    if (size > MAX_BYTES) throw new Refusal("GitHub cannot sign over 25 MiB. Leave --sign out.");
    changes.additions.push({ path, contents: bytes.toString("base64") });
  }
  return changes;
}
