/** `agent context`: turns a workflow's event into a task, and the files that go with it. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fenced } from "../../output/markdown.js";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { clip, oneLine, plural } from "../../util/text.js";
import { type Environment, variable } from "../../util/variables.js";
import { connect, type GitHub } from "../client.js";
import { postProgress } from "../comment.js";
import { changedFiles, type FileDiff, unifiedDiff } from "../pull.js";
import { type GitHubEvent, readEvent } from "./event.js";
import { logsAtCommit, logsOfRuns } from "./job-logs.js";
import { type Declined, type Request, type RequestRules, requestOf } from "./request.js";
import { threadBlocks } from "./thread.js";
import { namingInvisible, withoutInvisible } from "./visible.js";

const MAX_DIFF_CHARS = 300_000;
const MAX_NAMED_FILES = 100;

/** `agent publish` takes its title from there, and would else get "All tests pass". */
const TITLE_FIRST =
  "If you change files, begin your answer with a line that is the commit's title.";

export interface ContextOptions extends RequestRules {
  out: string;
  progress?: boolean | undefined;
  key: string;
}

export interface ContextResult {
  run: boolean;
  reason: Declined | "requested";
  number: number | null;
  head_sha: string | null;
  head_ref: string | null;
  base_sha: string | null;
}

type Files = Partial<Record<"task.txt" | "context.md" | "pr.diff", string>>;

export async function context(options: ContextOptions, env: Environment): Promise<ContextResult> {
  const event = await readEvent(env);
  const github = connect(env);
  const request = await requestOf(github, event, options);
  if (typeof request === "string") {
    writeFiles(options.out, {});
    const number = (event.issue ?? event.pull_request)?.number ?? null;
    return { run: false, reason: request, number, head_sha: null, head_ref: null, base_sha: null };
  }

  writeFiles(options.out, await gather(github, event, request));
  const { number, head } = request;
  if (options.progress && number !== null) await postProgress(github, { number, key: options.key });
  // For an issue, this is the default branch as it was at the event.
  const commit = variable(env, "GITHUB_SHA") ?? null;
  return {
    run: true,
    reason: "requested",
    number,
    head_sha: head?.sha ?? commit,
    head_ref: head?.ref ?? null,
    base_sha: head?.base ?? commit,
  };
}

async function gather(github: GitHub, event: GitHubEvent, request: Request): Promise<Files> {
  const { number, head, time } = request;
  const item = event.issue ?? event.pull_request;
  const blocks = item ? await threadBlocks(github, item, time) : [];
  if (event.comment?.diff_hunk) {
    const lines = namingInvisible(event.comment.diff_hunk).split("\n").slice(-30).join("\n");
    blocks.push("# The lines that the request is about", fenced(clip(lines, 4000), "diff"));
  }
  if (event.workflow_run) blocks.push(...(await logsOfRuns(github, [event.workflow_run.id])));
  else if (event.comment && head) blocks.push(...(await logsAtCommit(github, head.sha)));

  const diff = head && number ? diffThatFits(await changedFiles(github, number, head.sha)) : null;
  return {
    "task.txt": `${taskOf(event, request)}\n`,
    "context.md": `${[...blocks, ...(diff?.notes ?? [])].join("\n\n")}\n`,
    "pr.diff": diff?.text,
  };
}

/** It always starts with our own words, so it is never a slash command. */
function taskOf({ workflow_run, comment, sender }: GitHubEvent, request: Request): string {
  const { words, number, head } = request;
  if (workflow_run)
    return `A workflow failed with the attached logs. Find the cause and fix it. ${TITLE_FIRST}`;
  const item = `${head ? "pull request" : "issue"} #${number}`;
  if (words === "" && !head) return `Resolve ${item}, which is attached. ${TITLE_FIRST}`;
  if (words === "")
    return `Review ${item} for bugs. Read the code around the attached diff, and report each bug with its lines.`;
  const place = [comment?.path, comment?.line].filter(Boolean).join(":");
  const at = place && `, at ${oneLine(withoutInvisible(place), 300)}`;
  return `${sender.login} asks this on ${item}${at}. Your answer is posted there. ${TITLE_FIRST}\n\n${words}`;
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
    mkdirSync(folder, { recursive: true });
    for (const name of ["task.txt", "context.md", "pr.diff"] as const) {
      rmSync(join(folder, name), { force: true });
      const text = files[name];
      if (text !== undefined) writeFileSync(join(folder, name), text);
    }
  } catch (error) {
    throw new ConfigError("usage", `--out ${folder}: ${messageOf(error)}. Name a folder to write.`);
  }
}
