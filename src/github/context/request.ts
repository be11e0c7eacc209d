/** Decides whether an event starts a run, on which commit, and with which words. */

import { escapeRegExp } from "../../util/text.js";
import { fetchPull, isFork, type Pull } from "../api/pulls.js";
import { hasWriteAccess } from "../api/repository.js";
import type { GitHub } from "../client.js";
import type { RunNote } from "../comment.js";
import { earlierRuns, ownPullFor } from "../history.js";
import { isMarked } from "../marker.js";
import type { GitHubEvent, User } from "./event.js";
import { givesTestChanges } from "./test-changes.js";
import { spokenText, visibleText } from "./visible.js";

export interface RequestRules {
  trigger?: string | undefined;
  allowActor?: string[] | undefined;
  allowForks?: boolean | undefined;
}

export const DECLINED = {
  not_new: "Only a new comment starts a run, not an edited or deleted one.",
  own: "This is checkrein's own comment or branch.",
  no_trigger: "The trigger is not in the text, or only in a quotation or in code.",
  not_failed: "The workflow run did not fail.",
  bot: "A bot starts no run, unless --allow-actor names it.",
  no_write_access: "Only someone with write access starts a run, unless --allow-actor names them.",
  merge_queue: "A merge queue holds only pull requests that have had their run.",
  closed: "The pull request is closed.",
  fork: "The code is a fork's. It is run only with --allow-forks.",
  moved: "The fork was pushed to after the request. Look at it, then ask again.",
  outdated: "The pull request has a newer commit than the one that failed.",
  mended: "The workflow has since passed.",
  still_failing: "The pull request has failed on three commits in a row, so it needs a person.",
  proposed: "This failure has a pull request already.",
  daily_runs: "This workflow has had its --daily-runs in the last 24 hours.",
} as const;

export type Declined = keyof typeof DECLINED;

export interface Request {
  /** What the person wrote. Empty if the event itself is the request. */
  words: string;
  /** When it was made, in milliseconds. */
  time: number;
  number: number | null;
  /** Nothing for an issue that has no pull request of ours. */
  head: { sha: string; ref: string | null; base: string | null } | undefined;
  /** The pull request that is worked on. For an issue, the one that we opened for it. */
  pull?: Pull | undefined;
  /** The id of the review whose summary holds the request. */
  review?: number | null | undefined;
  /** This workflow's last run on the issue or pull request. */
  lastRun?: RunNote | undefined;
  /** False if the request names the flag, but does not or may not give it. */
  allowTestChanges?: boolean | undefined;
  /** The commit at which the workflow that failed last passed on its branch. */
  lastGood?: string | undefined;
  /** The name for the branch of its fix, if it failed on no pull request. */
  fixBranch?: string | undefined;
}

export async function requestOf(
  github: GitHub,
  event: GitHubEvent,
  rules: RequestRules,
): Promise<Request | Declined> {
  const { comment } = event;
  if (event.merge_group) return "merge_queue";
  if (comment && !["created", "submitted"].includes(event.action)) return "not_new";
  const item = event.issue ?? event.pull_request;
  if (comment && isMarked(comment.body ?? "")) return "own";
  const words = wordsOf(event, rules.trigger);
  if (words === undefined || !item) return "no_trigger";
  const unwelcome = await judgeActor(github, event.sender, rules.allowActor);
  if (unwelcome) return unwelcome;

  const { number } = item;
  const time =
    Date.parse(comment?.created_at ?? comment?.submitted_at ?? item.updated_at ?? "") || Date.now();
  const asked = await askedPull(github, event, number);
  if (asked && asked.state !== "open") return "closed";
  if (asked && isFork(github, asked.head.repo)) {
    if (!rules.allowForks) return "fork";
    const pushed = Date.parse(String(asked.head.repo?.pushed_at));
    if (!event.pull_request && pushed >= time) return "moved";
  }
  // A push to a pull request is no part of a conversation.
  const runs = comment || !asked ? await earlierRuns(github, number) : [];
  const latest = asked ?? (await ownPullFor(github, number, runs));
  const pull = latest?.state === "open" ? latest : undefined;
  return {
    words,
    time,
    number,
    pull,
    head: pull && { sha: pull.head.sha, ref: pull.head.ref, base: pull.base.sha },
    review: event.review?.id,
    // A question in between must not cost the work before it.
    lastRun: runs.findLast(({ onlyAnswered }) => !(onlyAnswered && /^continue\b/i.test(words))),
    allowTestChanges: givesTestChanges(words) && (await hasWriteAccess(github, event.sender.login)),
  };
}

/**
 * A comment may have waited in the queue while an earlier run pushed, so its run takes the newest
 * commit. A fork stays at the commit that the event names, if it names one.
 */
async function askedPull(
  github: GitHub,
  event: GitHubEvent,
  number: number,
): Promise<Pull | undefined> {
  const { issue, comment, pull_request: pull } = event;
  const isStale = pull ? comment && !isFork(github, pull.head.repo) : issue?.pull_request;
  return isStale ? fetchPull(github, number) : pull;
}

/** Only the sender's own text becomes the task. An issue that they label or assign stays data. */
function wordsOf(event: GitHubEvent, trigger: string | undefined): string | undefined {
  const { action, comment, label, assignee } = event;
  if (trigger === undefined) return visibleText(comment?.body ?? "");
  if (!comment && action !== "opened") {
    const name = { labeled: label?.name, assigned: `@${assignee?.login}` }[action];
    return name?.toLowerCase() === trigger.toLowerCase() ? "" : undefined;
  }
  const text = textOf(event);
  const phrase = escapeRegExp(trigger);
  const pattern = new RegExp(`(?<![^\\s(])${phrase}(?![\\w/-]|\\.\\w)[,:]?[ \\t]*`, "i");
  return pattern.test(spokenText(text)) ? visibleText(text).replace(pattern, "").trim() : undefined;
}

function textOf({ comment, issue, pull_request }: GitHubEvent): string {
  const item = issue ?? pull_request;
  return comment ? (comment.body ?? "") : `${item?.title}\n\n${item?.body ?? ""}`;
}

export async function judgeActor(
  github: GitHub,
  { login, type }: User,
  allowActor: string[] = [],
): Promise<Declined | undefined> {
  if (allowActor.some((name) => name.toLowerCase() === login.toLowerCase())) return undefined;
  if (type === "Bot" || login.endsWith("[bot]")) return "bot";
  if (allowActor.includes("*")) return undefined;
  return (await hasWriteAccess(github, login)) ? undefined : "no_write_access";
}
