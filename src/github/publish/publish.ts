/** `agent publish`: carries a run's result to GitHub. The workflow names each target, never the log. */
import { type LoggedRun, readLog } from "../../output/report/read-log.js";
import { statusLine } from "../../output/run-record.js";
import { hasVerdict } from "../../output/summary.js";
import { ConfigError, messageOf, refuse } from "../../protocol/ending.js";
import { openInput } from "../../util/streams.js";
import { type Environment, variable } from "../../util/variables.js";
import { hasFailed } from "../api/runs.js";
import { type Build, buildOf } from "../build.js";
import { connect, GitHubError, nothingOn, Refusal } from "../client.js";
import { readEvent } from "../context/event.js";
import { DECLINED } from "../context/request.js";
import { endProgress, postAnswer } from "./answer.js";
import { checkPatch, openPullRequest, pushToPullRequest } from "./code.js";
import { postIssue } from "./issue.js";
import type { Job, Kind, Outcome, PublishOptions } from "./job.js";
import { addLabels } from "./labels.js";
import { rerun } from "./rerun.js";
import { postReview } from "./review.js";

interface Publisher {
  needs: ("number" | "head" | "patch" | "label")[];
  publish(job: Job): Promise<Outcome>;
}

/** In their order. Code goes first, so that the comment can say truly what became of it. */
const KINDS: Record<Kind, Publisher> = {
  "pull-request": { needs: ["patch"], publish: openPullRequest },
  push: { needs: ["patch", "number", "head"], publish: pushToPullRequest },
  labels: { needs: ["number", "label"], publish: addLabels },
  review: { needs: ["number", "head"], publish: postReview },
  rerun: { needs: [], publish: rerun },
  issue: { needs: [], publish: postIssue },
  comment: { needs: ["number"], publish: postAnswer },
};

/** Tells of each thing as it is done. */
export async function publish(
  file: string,
  options: PublishOptions,
  env: Environment,
  tell: (outcome: Outcome) => void,
): Promise<void> {
  const kinds = checkedKinds(options);
  const github = connect(env);
  const { number = 0, head = "", patch = "" } = options;
  const hosts = [new URL(github.serverUrl).hostname, ...(options.allowHost ?? [])];
  const code = kinds.find(isCode);
  const comments = kinds.includes("comment");
  const giveUp = async (job: Job | undefined, cause?: string): Promise<void> => {
    const ended = comments && (await endProgress(github, { ...options, number }, job, cause));
    if (ended) tell(ended);
  };

  let job: Job | undefined;
  let doing: Kind | undefined;
  try {
    const run = await readRun(file);
    const unchecked = { ...options, number, head, patch, github, env, hosts, run, notices: [] };
    if (code) await checkPatch(unchecked);
    job = { ...unchecked, build: await readBuild(unchecked) };
    if (job.build?.isMended) job.notices.push(DECLINED.mended);
    for (const kind of kinds) {
      doing = kind;
      const outcome = await publishOne(kind, job);
      if (kind === code) job.landed = outcome;
      tell(outcome);
    }
  } catch (error) {
    if (error instanceof Refusal && code) {
      tell({ kind: code, action: "refused", message: error.message });
      return giveUp(undefined, error.message).catch(() => {});
    }
    const cause = error instanceof GitHubError ? error.fix : "";
    if (job && doing && (doing === code || doing === "rerun")) {
      // The run was paid for all the same, so its answer and its diff are posted.
      if (doing === code) job.landed = { kind: code, action: "refused", message: cause };
      else job.notices.push(`The failed jobs were not started again. ${cause}`);
      for (const kind of kinds.filter((each) => each === "issue" || each === "comment")) {
        await KINDS[kind].publish(job).then(tell, () => {});
      }
    } else await giveUp(job, cause).catch(() => {});
    throw error;
  }
  if (!hasVerdict(job.run)) await giveUp(job);
}

async function publishOne(kind: Kind, job: Job): Promise<Outcome> {
  const skipped = (message: string): Outcome => ({ kind, action: "skipped", message });
  if (!isCode(kind) && !hasVerdict(job.run)) {
    return skipped(`The run ended as ${statusLine(job.run)}, which stays in the job.`);
  }
  if (job.build?.isMended && isNeedless(kind, job.build)) return skipped(DECLINED.mended);
  if (job.landed?.action === "refused" && (kind === "labels" || kind === "review")) {
    return skipped("The patch was refused.");
  }
  return KINDS[kind].publish(job).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    return { kind, action: "refused", message: error.message };
  });
}

/** Once the build is green. The newer commit may be our own push, which must be found again. */
function isNeedless(kind: Kind, { isSuperseded }: Build): boolean {
  return kind === "push" ? !isSuperseded : ["pull-request", "rerun", "issue"].includes(kind);
}

function isCode(kind: Kind): boolean {
  return KINDS[kind].needs.includes("patch");
}

function checkedKinds(options: PublishOptions): Kind[] {
  const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => options.as.includes(kind));
  if (kinds.filter(isCode).length > 1) {
    refuse("A patch goes to one place. Choose --as push or pull-request.");
  }
  for (const kind of kinds) {
    const missing = KINDS[kind].needs.find((flag) => options[flag] === undefined);
    if (missing) refuse(`--as ${kind} needs --${missing}.`);
  }
  return kinds;
}

/** A token without `actions: read` knows only what the event says. */
async function readBuild({ github, env }: Job): Promise<Build | undefined> {
  if (variable(env, "GITHUB_EVENT_NAME") !== "workflow_run") return undefined;
  const { workflow_run: run } = await readEvent(env);
  if (!run || !hasFailed(run)) return undefined;
  return (await buildOf(github, run).catch(nothingOn(403, 404))) ?? run;
}

async function readRun(file: string): Promise<LoggedRun> {
  const badLog = (cause: string): ConfigError => new ConfigError("input", `${file}: ${cause}`);
  const [run, second] = await readLog(file, openInput(file)).catch((error) => {
    throw badLog(`${messageOf(error)}. Name the file that holds the stdout of agent run.`);
  });
  if (second) throw badLog("It holds more than one run. Publish each from a log of its own.");
  if (!run || run.status === "incomplete") throw badLog(run?.error?.message ?? "It is empty.");
  return run;
}
