/** Brings back the files and the session of an earlier run whose work was not published. */
import { createHash } from "node:crypto";
import { posix } from "node:path";
import { Readable } from "node:stream";
import { unzipSync } from "fflate";
import { type LoggedRun, readLog } from "../../output/report/read-log.js";
import { orUndefined } from "../../util/or-undefined.js";
import { readUpTo } from "../../util/streams.js";
import { isFork } from "../api/pulls.js";
import { changesSince } from "../api/repository.js";
import { artifactsOf, artifactZip, fetchRun } from "../api/runs.js";
import { type GitHub, nothingOn } from "../client.js";
import type { RunNote } from "../comment.js";

const MAX_BYTES = 100 * 2 ** 20;
const [EVENTS, PATCH, SESSION] = ["events.ndjson", "changes.patch", "session.jsonl"];

export interface Unfinished {
  /** Says whether the run goes on from the earlier one. It is posted, and the model gets it too. */
  notice: string;
  patch?: Uint8Array | undefined;
  session?: Uint8Array | undefined;
}

/** Nothing if the last run left nothing to go on from. `head` is where the new run begins. */
export async function unfinishedWork(
  github: GitHub,
  last: RunNote | undefined,
  head: string,
): Promise<Unfinished | undefined> {
  if (!last?.unfinished) return undefined;
  const anew = (why: string) => ({ notice: `This run starts anew: the earlier run's ${why}.` });
  const kept = await keptFiles(github, last).catch(nothingOn(403, 404, 410));
  if (!kept) return anew("files have expired, or the workflow does not keep or may not read them");
  const { run, patch, session } = kept;
  if (await hasMoved(github, run, head)) return anew("files have changed on the branch since");
  return { notice: "This run goes on from the earlier run's unpublished work.", patch, session };
}

/** Reads only an artifact of this workflow on this repository's code: a fork's could hold anything. */
async function keptFiles(github: GitHub, { workflowRun, unfinished }: RunNote) {
  if (!workflowRun || !github.runId) return undefined;
  const [then, now] = [await fetchRun(github, workflowRun), await fetchRun(github, github.runId)];
  if (then.workflow_id !== now.workflow_id || isFork(github, then.head_repository))
    return undefined;
  for (const { id, expired, size_in_bytes } of await artifactsOf(github, workflowRun)) {
    if (expired || size_in_bytes > MAX_BYTES) continue;
    const zip = await readUpTo(await artifactZip(github, Number(id)), MAX_BYTES);
    const files = orUndefined(() =>
      unzipSync(zip, {
        filter: ({ name, originalSize }) =>
          [EVENTS, PATCH, SESSION].includes(name) && originalSize <= MAX_BYTES,
      }),
    );
    const { [EVENTS]: events, [PATCH]: patch, [SESSION]: session } = files ?? {};
    if (!events || !patch) continue;
    const [run] = await readLog(EVENTS, Readable.from([events]));
    const sha256 = createHash("sha256").update(patch).digest("hex");
    if (run && run.run_id === unfinished && run.patch_sha256 === sha256)
      return { run, patch, session };
  }
  return undefined;
}

/** New commits are no obstacle while they leave the run's files alone. A merge's files are not known. */
async function hasMoved(github: GitHub, run: LoggedRun, head: string): Promise<boolean> {
  if (run.commit === head) return false;
  const since = await changesSince(github, run.commit ?? "", head);
  if (!since || run.merged) return true;
  const ours = new Set(run.changed_files.map((path) => posix.join(run.repo_prefix, path)));
  return since.some((file) => ours.has(file.filename) || ours.has(file.previous_filename ?? ""));
}
