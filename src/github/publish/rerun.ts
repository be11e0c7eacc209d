/** Runs the failed jobs of the build that started this workflow again, once. */
import { passed } from "../../output/run-record.js";
import { ConfigError } from "../../protocol/ending.js";
import { fetchRun, rerunFailedJobs } from "../api/runs.js";
import { onceMoreIfLost } from "../client.js";
import { readEvent } from "../context/event.js";
import type { Job, Outcome } from "./job.js";

const MAY_PASS_NEXT_TIME = ["flaky", "not_reproduced", "environment"];

export async function rerun({ github, env, run, dryRun, notices, build }: Job): Promise<Outcome> {
  const kind = "rerun";
  const id = (await readEvent(env)).workflow_run?.id;
  if (!id) throw new ConfigError("usage", "--as rerun needs the event workflow_run.");
  const hasFix = passed(run) && run.changed_files.length > 0;
  if (hasFix || !MAY_PASS_NEXT_TIME.includes(run.cause ?? "")) {
    return { kind, action: "skipped", message: "Nothing says that the build would now pass." };
  }
  // An old commit's run could cancel the newer one's, or deploy over it.
  if (build?.isSuperseded) {
    const message = "The failed jobs were not started again, as the branch has a newer commit.";
    notices.push(message);
    return { kind, action: "skipped", message };
  }
  return onceMoreIfLost(async () => {
    const { run_attempt = 1, html_url: url } = await fetchRun(github, id);
    const isFirst = run_attempt === 1;
    if (isFirst && !dryRun) await rerunFailedJobs(github, id);
    const message = isFirst
      ? "The failed jobs were started again."
      : "The failed jobs were run again before, so they are left as they are.";
    notices.push(message);
    return { kind, action: isFirst ? "created" : "unchanged", message, url };
  });
}
