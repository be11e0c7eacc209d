/** `agent context`: turns a workflow's event into a task, and the files that go with it. */
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fenced } from "../../output/markdown.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { makeFolder } from "../../util/disk.js";
import { clip, listOf, plural } from "../../util/text.js";
import { type Environment, variable } from "../../util/variables.js";
import { changedFiles, type FileDiff, isFork, unifiedDiff } from "../api/pulls.js";
import { connect, type GitHub, nothingOn } from "../client.js";
import { postProgress } from "../comment.js";
import { hasRunsLeft } from "./daily-runs.js";
import { type GitHubEvent, readEvent } from "./event.js";
import { failedRunRequest } from "./failed-run.js";
import { logsAtCommit, logsOfRuns, stepsIn } from "./job-logs.js";
import { type Declined, type Request, type RequestRules, requestOf } from "./request.js";
import { rereviewOf } from "./review.js";
import { Screenshots } from "./screenshots.js";
import { asksForReview, taskOf } from "./task.js";
import { testChangesNotice } from "./test-changes.js";
import { threadBlocks } from "./thread.js";
import { type Unfinished, unfinishedWork } from "./unfinished.js";
import { namingInvisible } from "./visible.js";

const MAX_DIFF_CHARS = 300_000;
const MAX_NAMED_FILES = 100;

/** The names of the files that `agent context` writes. */
const OWN_FILE =
  /^(?:task\.txt|context\.md|pr\.diff|(?:inputs|findings)\.json|earlier\.(?:patch|jsonl)|image-\d+\.\w+)$/;

export interface ContextOptions extends RequestRules {
  out: string;
  progress?: boolean | undefined;
  key: string;
  dailyRuns?: number | undefined;
}

export interface ContextResult {
  run: boolean;
  reason: Declined | "requested";
  number: number | null;
  head_sha: string | null;
  head_ref: string | null;
  base_sha: string | null;
  fix_branch?: string | undefined;
  fork?: true | undefined;
}

type Files = Record<string, string | Uint8Array | undefined>;

export async function context(options: ContextOptions, env: Environment): Promise<ContextResult> {
  const event = await readEvent(env);
  const github = connect(env);
  let request = await (event.workflow_run
    ? failedRunRequest(github, event.sender, event.workflow_run, options)
    : requestOf(github, event, options));
  if (typeof request !== "string" && options.dailyRuns) {
    if (!(await hasRunsLeft(github, options.dailyRuns))) request = "daily_runs";
  }
  if (typeof request === "string") {
    writeFiles(options.out, {});
    const number = (event.issue ?? event.pull_request)?.number ?? null;
    return { run: false, reason: request, number, head_sha: null, head_ref: null, base_sha: null };
  }

  const { number, head } = request;
  // For an issue, this is the default branch as it was at the event.
  const commit = variable(env, "GITHUB_SHA") ?? null;
  const unfinished = await unfinishedWork(github, request.lastRun, head?.sha ?? commit ?? "");
  const { files, notices } = await gather(github, event, request, unfinished, options.key);
  writeFiles(options.out, files);
  if (options.progress && number !== null) {
    const trigger = event.comment && options.trigger;
    await postProgress(github, { number, key: options.key }, { trigger, notices });
  }
  return {
    run: true,
    reason: "requested",
    number,
    head_sha: head?.sha ?? commit,
    head_ref: head?.ref ?? null,
    base_sha: head?.base ?? commit,
    fix_branch: request.fixBranch,
    fork: (request.pull && isFork(github, request.pull.head.repo)) || undefined,
  };
}

/** The request's files, and what its author should know of them. */
async function gather(
  github: GitHub,
  event: GitHubEvent,
  request: Request,
  unfinished: Unfinished | undefined,
  key: string,
): Promise<{ files: Files; notices: string[] }> {
  const { number, head, pull, allowTestChanges } = request;
  const shown = pull?.number ?? number;
  // For a diff that is too large, GitHub answers 422.
  const whole =
    head && shown ? await changedFiles(github, shown, head.sha).catch(nothingOn(422)) : null;
  const rereview =
    pull && asksForReview(event, request)
      ? await rereviewOf(github, pull, key, whole ?? undefined)
      : undefined;
  const screenshots = new Screenshots(github);
  const item = event.issue ?? event.pull_request;
  const blocks: string[] = [];
  let hasOpenThreads = false;
  for (const each of [item ?? [], pull && pull.number !== item?.number ? pull : []].flat()) {
    const thread = await threadBlocks(github, each, request, screenshots, rereview !== undefined);
    blocks.push(...thread.blocks);
    hasOpenThreads ||= thread.hasOpenThreads;
  }
  if (event.comment?.diff_hunk) {
    const lines = namingInvisible(event.comment.diff_hunk).split("\n").slice(-30).join("\n");
    blocks.push("# The lines that the request is about", fenced(clip(lines, 4000), "diff"));
  }
  const logs = event.workflow_run && (await logsOfRuns(github, [event.workflow_run.id]));
  if (logs) blocks.push(...logs);
  else if (event.comment && head) blocks.push(...(await logsAtCommit(github, head.sha)));

  const changed = rereview?.since ?? whole;
  const diff = changed && diffThatFits(changed);
  if (changed === undefined) {
    blocks.push(`# The diff is too large for GitHub. Use: git diff ${head?.base}...HEAD`);
  }
  blocks.push(...(rereview?.blocks ?? []));
  const { task, blocks: rules } = await taskOf(github, event, request, hasOpenThreads, unfinished);
  const inputs = {
    "allow-merge": pull && `refs/remotes/origin/${pull.base.ref}`,
    "allow-test-changes": allowTestChanges ? "true" : undefined,
    "last-good": request.lastGood,
    "failed-step": logs && stepsIn(logs).join("\n"),
  };
  const { missing } = screenshots;
  const unseen = `The model did not see ${plural(missing.length, "image")}: ${listOf([...new Set(missing)])}. If that matters, ask again with a description in words.`;
  return {
    files: {
      "task.txt": `${[task, ...(rereview?.sentences ?? [])].join(" ")}\n`,
      "context.md": `${[...blocks, ...(diff?.notes ?? []), ...rules].join("\n\n")}\n`,
      "pr.diff": diff?.text,
      "inputs.json": JSON.stringify(inputs),
      "findings.json": rereview?.json,
      "earlier.patch": unfinished?.patch,
      "earlier.jsonl": unfinished?.session,
      ...screenshots.files,
    },
    notices: [
      unfinished?.notice ?? [],
      missing.length > 0 ? unseen : [],
      allowTestChanges === undefined ? [] : testChangesNotice(allowTestChanges),
    ].flat(),
  };
}

/** Whole files only. Those that are left out are named, as the model can read them in the checkout. */
function diffThatFits(files: readonly FileDiff[]): { text: string; notes: string[] } {
  let text = "";
  const lacking: string[] = [];
  for (const file of files) {
    const part = namingInvisible(unifiedDiff(file));
    const fits = text.length + part.length <= MAX_DIFF_CHARS;
    if (fits) text += part;
    if (!fits || !file.patch) lacking.push(namingInvisible(file.filename));
  }
  if (lacking.length === 0) return { text, notes: [] };
  const title = `# The diff lacks the lines of ${plural(lacking.length, "file")}: large, binary or only moved`;
  return { text, notes: [title, fenced(lacking.slice(0, MAX_NAMED_FILES).join("\n"))] };
}

/** No file of an earlier request stays behind. */
function writeFiles(folder: string, files: Files): void {
  try {
    makeFolder(folder);
    for (const name of readdirSync(folder)) if (OWN_FILE.test(name)) rmSync(join(folder, name));
    for (const [name, content] of Object.entries(files)) {
      if (content !== undefined) writeFileSync(join(folder, name), content);
    }
  } catch (error) {
    throw new ConfigError("usage", `--out ${folder}: ${messageOf(error)}. Name a folder to write.`);
  }
}
