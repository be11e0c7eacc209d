/** Workflow runs, with their jobs, logs and artifacts. All of these need `actions: read`. */
import type { ByteSource } from "../../util/streams.js";
import { type GitHub, NO_RETRY, nothingOn } from "../client.js";

const ACTIONS = "/repos/{owner}/{repo}/actions";
const WORKFLOW_RUNS = `${ACTIONS}/workflows/{workflow_id}/runs` as const;
/** The answer redirects to another host, to which `fetch` sends no token. */
const DOWNLOAD = { request: { parseSuccessResponseBody: false } };

export async function fetchRun({ api, repo }: GitHub, run_id: number) {
  return (await api.request(`GET ${ACTIONS}/runs/{run_id}`, { ...repo, run_id })).data;
}

export async function failedRunsAt({ api, repo }: GitHub, head_sha: string, per_page: number) {
  const query = { ...repo, head_sha, status: "failure", per_page } as const;
  const { data } = await api.request(`GET ${ACTIONS}/runs`, query);
  return data.workflow_runs.map(({ id }) => Number(id));
}

export function hasFailed({ conclusion }: { conclusion?: string | null | undefined }): boolean {
  return conclusion === "failure" || conclusion === "timed_out";
}

/** A workflow's last 100 runs on branches of this name, a fork's too. The newest first. */
export async function runsOn(
  { api, repo }: GitHub,
  workflow_id: number,
  branch: string,
  status?: "success",
) {
  const query = { ...repo, workflow_id, branch, per_page: 100, ...(status && { status }) };
  return (await api.request(`GET ${WORKFLOW_RUNS}`, query)).data.workflow_runs;
}

export function runsSince({ api, repo }: GitHub, workflow_id: number, time: Date) {
  const created = `>=${time.toISOString().replace(/\.\d+/, "")}`;
  return api.paginate(`GET ${WORKFLOW_RUNS}`, { ...repo, workflow_id, created, per_page: 100 });
}

/** Needs `actions: write`. */
export async function rerunFailedJobs({ api, repo }: GitHub, run_id: number) {
  const run = { ...repo, ...NO_RETRY, run_id };
  await api.request(`POST ${ACTIONS}/runs/{run_id}/rerun-failed-jobs`, run);
}

export function jobsOf({ api, repo }: GitHub, run_id: number) {
  return api.paginate(`GET ${ACTIONS}/runs/{run_id}/jobs`, { ...repo, run_id, per_page: 100 });
}

export function jobsOfAttempt({ api, repo }: GitHub, run_id: number, attempt_number: number) {
  const attempt = { ...repo, run_id, attempt_number, per_page: 100 };
  return api.paginate(`GET ${ACTIONS}/runs/{run_id}/attempts/{attempt_number}/jobs`, attempt);
}

/** Nothing if the log has expired or was deleted. */
export async function jobLog({ api, repo }: GitHub, job_id: number) {
  const answer = await api
    .request(`GET ${ACTIONS}/jobs/{job_id}/logs`, { ...repo, ...DOWNLOAD, job_id })
    .catch(nothingOn(404, 410));
  return answer?.data as ByteSource | undefined;
}

export function artifactsOf({ api, repo }: GitHub, run_id: number) {
  return api.paginate(`GET ${ACTIONS}/runs/{run_id}/artifacts`, { ...repo, run_id, per_page: 100 });
}

export async function artifactZip({ api, repo }: GitHub, artifact_id: number) {
  const artifact = { ...repo, ...DOWNLOAD, artifact_id, archive_format: "zip" };
  const route = `GET ${ACTIONS}/artifacts/{artifact_id}/{archive_format}` as const;
  return (await api.request(route, artifact)).data as ByteSource;
}
