/** `--daily-runs`: counts the runs of this workflow that went to work in the last 24 hours. */
import { ConfigError } from "../../protocol/ending.js";
import { fetchRun, jobsOf, runsSince } from "../api/runs.js";
import type { GitHub } from "../client.js";

const DAY_MS = 86_400_000;

export async function hasRunsLeft(github: GitHub, most: number): Promise<boolean> {
  const { runId } = github;
  if (!runId) throw new ConfigError("usage", "--daily-runs needs GITHUB_RUN_ID, as in a workflow.");
  const { workflow_id } = await fetchRun(github, runId);
  let left = most;
  for (const run of await runsSince(github, workflow_id, new Date(Date.now() - DAY_MS))) {
    if (Number(run.id) === runId || run.conclusion === "skipped") continue;
    const jobs = await jobsOf(github, Number(run.id));
    const begun = jobs.filter(({ conclusion }) => conclusion !== "skipped").length;
    // A declined request ends with its first job, and skips the others.
    if ((begun > 1 || jobs.length === 1) && --left === 0) return false;
  }
  return true;
}
