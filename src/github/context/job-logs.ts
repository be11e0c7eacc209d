/** The failing steps of failed jobs, from their logs. */
import { fenced } from "../../output/markdown.js";
import { type ByteSource, readLines } from "../../util/streams.js";
import { oneLine, plural } from "../../util/text.js";
import { failedRunsAt, hasFailed, jobLog, jobsOf } from "../api/runs.js";
import { type GitHub, nothingOn } from "../client.js";
import { withoutInvisible } from "./visible.js";

const MAX_JOBS = 5;
const MAX_STEPS = 2;
/** How much of each step's log is kept. Most tools say what failed at the end. */
const START_CHARS = 2000;
const END_CHARS = 10_000;
const MAX_LINE_CHARS = 100_000;

const STAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const NEW_STEP = /^(?:##\[group\]Run |Post job cleanup\.|Cleaning up orphan processes)/;

/** The logs are an extra here, so a token that may not read them is no failure. */
export async function logsAtCommit(github: GitHub, head_sha: string): Promise<string[]> {
  const runIds = await failedRunsAt(github, head_sha, MAX_JOBS).catch(nothingOn(403, 404));
  if (!runIds) return ["The logs of failed jobs are left out: the job lacks `actions: read`."];
  return logsOfRuns(github, runIds);
}

/** Blocks of Markdown. */
export async function logsOfRuns(github: GitHub, runIds: readonly number[]): Promise<string[]> {
  const failed = [];
  for (const runId of runIds) failed.push(...(await jobsOf(github, runId)).filter(hasFailed));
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

/** The script of each step in these blocks, on one line. The runner prints it above the shell's name. */
export function stepsIn(blocks: readonly string[]): string[] {
  const steps = blocks.flatMap((block) => {
    const [, title, script] = /^##\[group\]Run (.+)\n(?:([\s\S]+?)\nshell: )?/m.exec(block) ?? [];
    return title ? oneLine((script ?? title).trim().replace(/\n+/g, "; "), 1000) : [];
  });
  return [...new Set(steps)];
}

async function logOf(github: GitHub, jobId: number): Promise<string[]> {
  const log = await jobLog(github, jobId);
  if (!log) return ["Its log has expired or was deleted."];
  return failingSteps(log).then(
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
