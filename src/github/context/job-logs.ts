/** The failing steps of failed jobs, from their logs. */
import { fenced } from "../../output/markdown.js";
import { type ByteSource, readLines } from "../../util/streams.js";
import { oneLine, plural } from "../../util/text.js";
import { type GitHub, nothingOn } from "../client.js";
import { withoutInvisible } from "./visible.js";

const MAX_JOBS = 5;
const MAX_STEPS = 2;
/** Of each step. Most tools say what failed at the end. */
const START_CHARS = 2000;
const END_CHARS = 10_000;
const MAX_LINE_CHARS = 100_000;

const STAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const NEW_STEP = /^(?:##\[group\]Run |Post job cleanup\.|Cleaning up orphan processes)/;

/** The logs are an extra here, so a token that may not read them is no failure. */
export async function logsAtCommit(github: GitHub, head_sha: string): Promise<string[]> {
  const query = { ...github.repo, head_sha, status: "failure", per_page: MAX_JOBS } as const;
  const answer = await github.api
    .request("GET /repos/{owner}/{repo}/actions/runs", query)
    .catch(nothingOn(403, 404));
  if (!answer) return ["The logs of failed jobs are left out: the job lacks `actions: read`."];
  return logsOfRuns(
    github,
    answer.data.workflow_runs.map(({ id }) => Number(id)),
  );
}

/** Blocks of Markdown. */
export async function logsOfRuns(github: GitHub, runIds: readonly number[]): Promise<string[]> {
  const failed: { id: number | bigint; name: string }[] = [];
  for (const run_id of runIds) {
    const jobs = await github.api.paginate("GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs", {
      ...github.repo,
      run_id,
      per_page: 100,
    });
    failed.push(...jobs.filter((job) => ["failure", "timed_out"].includes(job.conclusion ?? "")));
  }
  const blocks: string[] = [];
  for (const { id, name } of failed.slice(0, MAX_JOBS)) {
    blocks.push(
      `# Failed job: ${oneLine(withoutInvisible(name), 200)}`,
      ...(await logOf(github, Number(id))),
    );
  }
  const more = failed.length - MAX_JOBS;
  return more > 0 ? [...blocks, `Left out: ${plural(more, "more failed job")}.`] : blocks;
}

async function logOf({ api, repo }: GitHub, job_id: number): Promise<string[]> {
  // The answer redirects to another host, to which `fetch` sends no token.
  const answer = await api
    .request("GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs", {
      ...repo,
      job_id,
      request: { parseSuccessResponseBody: false },
    })
    .catch(nothingOn(404, 410));
  if (!answer) return ["Its log has expired or was deleted."];
  return failingSteps(answer.data as ByteSource).then(
    (steps) => steps.map((step) => fenced(step)),
    () => ["Its log is left out: the download broke off."],
  );
}

/** The last steps that hold an error, or else the last step. Memory holds only what is shown. */
async function failingSteps(log: ByteSource): Promise<string[]> {
  let failing: string[] = [];
  let step = { start: "", end: "", failed: false };
  const shown = (): string => {
    const gap = step.end.length > END_CHARS ? "[… left out …]\n" : "";
    return step.start + gap + step.end.slice(-END_CHARS);
  };
  const close = (): void => {
    if (step.failed) failing = [...failing, shown()].slice(-MAX_STEPS);
  };
  for await (const raw of readLines(log, MAX_LINE_CHARS)) {
    const line = withoutInvisible(raw?.trimEnd() ?? "[a very long line]").replace(STAMP, "");
    if (NEW_STEP.test(line)) {
      close();
      step = { start: "", end: "", failed: false };
    }
    step.failed ||= line.startsWith("##[error]");
    if (step.end === "" && step.start.length + line.length < START_CHARS) step.start += `${line}\n`;
    else step.end += `${line}\n`;
    if (step.end.length > 4 * END_CHARS) step.end = step.end.slice(-2 * END_CHARS);
  }
  close();
  return failing.length > 0 ? failing : [shown()];
}
