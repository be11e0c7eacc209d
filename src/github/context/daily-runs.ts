/** `--daily-runs`: counts the attempts of this workflow's runs that went to work in the last 24 hours. */
import { ConfigError } from "../../protocol/ending.js";
import { fetchRun, jobsOfAttempt, runsSince } from "../api/runs.js";
import type { GitHub } from "../client.js";

const DAY_MS = 86_400_000;

export async function hasRunsLeft(github: GitHub, most: number): Promise<boolean> {
  const { runId } = github;
  if (!runId) throw new ConfigError("usage", "--daily-runs needs GITHUB_RUN_ID, as in a workflow.");
  const since = Date.now() - DAY_MS;
  const { workflow_id, run_attempt = 1 } = await fetchRun(github, runId);
  const others = (await runsSince(github, workflow_id, new Date(since))).filter(
    ({ id, conclusion }) => Number(id) !== runId && conclusion !== "skipped",
  );
  let left = most;
  for (const run of [{ id: runId, run_attempt: run_attempt - 1 }, ...others]) {
    for (let attempt = run.run_attempt ?? 1; attempt > 0; attempt--) {
      const jobs = await jobsOfAttempt(github, Number(run.id), attempt);
      if (jobs.every(({ started_at }) => Date.parse(started_at) < since)) continue;
      const begun = jobs.filter(({ conclusion }) => conclusion !== "skipped").length;
      // A declined request ends with its first job, and skips the others.
      if ((begun > 1 || jobs.length === 1) && --left === 0) return false;
    }
  }
  return true;
}
