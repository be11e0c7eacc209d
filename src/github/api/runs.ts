/** Workflow runs, with their jobs, logs and artifacts. All of these need `actions: read`. */
import type { ByteSource } from "../../util/streams.js";
import { type GitHub, nothingOn } from "../client.js";

const ACTIONS = "/repos/{owner}/{repo}/actions";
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

export function jobsOf({ api, repo }: GitHub, run_id: number) {
  return api.paginate(`GET ${ACTIONS}/runs/{run_id}/jobs`, { ...repo, run_id, per_page: 100 });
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
