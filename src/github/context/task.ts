/** The task that a request becomes, and how its answer must look for `agent publish`. */
import { fenced } from "../../output/markdown.js";
import { clip, oneLine } from "../../util/text.js";
import { obstacleToPush } from "../api/pulls.js";
import { pullTemplate, recentTitles } from "../api/repository.js";
import type { GitHub } from "../client.js";
import type { GitHubEvent } from "./event.js";
import type { Request } from "./request.js";
import type { Unfinished } from "./unfinished.js";
import { withoutInvisible } from "./visible.js";

const MAX_RULE_CHARS = 8000;

export function asksForReview(event: GitHubEvent, { words, number, pull }: Request): boolean {
  return pull?.number === number && words === "" && !event.review && !event.workflow_run;
}

/** The task always starts with our own words, so it is never a slash command. `blocks` go with it. */
export async function taskOf(
  github: GitHub,
  event: GitHubEvent,
  request: Request,
  hasOpenThreads: boolean,
  unfinished: Unfinished | undefined,
): Promise<{ task: string; blocks: string[] }> {
  const { words, number, pull } = request;
  const isOnPull = pull?.number === number;
  const item = `${isOnPull ? "pull request" : "issue"} #${number}`;
  if (asksForReview(event, request)) {
    const task = `Review ${item} for bugs. Read the code around the attached diff, and report each bug with its lines. Severity error is for a bug that must stop the merge.`;
    return { task, blocks: [] };
  }
  const obstacle = pull && (await obstacleToPush(github, pull));
  // The house rules need `contents: read`, and a run can do without them.
  const template = pull ? undefined : await pullTemplate(github).catch(() => undefined);
  const titles = await recentTitles(github).catch(() => []);
  const sentences = [
    opening(event, item, words),
    pull &&
      !isOnPull &&
      `The checkout is pull request #${pull.number}, which an earlier run opened for it.`,
    unfinished?.notice,
    unfinished?.patch?.length &&
      "Its changes are in the working tree, and what stays there is published. Undo those that this request does not want: all, if it only asks a question.",
    hasOpenThreads &&
      'For each review thread that you address, end your answer with a line "Thread NUMBER: your reply".',
    obstacle && `${obstacle} So no change of yours can be published: answer in words.`,
    pull &&
      !obstacle &&
      `If you are asked to merge the base branch, it is origin/${pull.base.ref}.`,
    // `agent publish` takes its title from there, and would otherwise get "All tests pass".
    "If you change files, begin your answer with a line that is the commit's title, in the style of the recent ones.",
    template && "Below it, fill in the attached pull request template. Tick only what you did.",
    "Only your last message is posted. If a check sends you back, give the whole answer again.",
  ];
  return {
    task: [sentences.filter(Boolean).join(" "), words].filter(Boolean).join("\n\n"),
    blocks: [
      "# Recent commit titles",
      fenced(clip(withoutInvisible(titles.join("\n")), MAX_RULE_CHARS)),
      ...(template ? ["# The pull request template", fenced(clip(template, MAX_RULE_CHARS))] : []),
    ],
  };
}

function opening(event: GitHubEvent, item: string, words: string): string {
  const { workflow_run, comment, review, sender } = event;
  if (workflow_run) return "A workflow failed with the attached logs. Find the cause and fix it.";
  if (words === "") {
    return review
      ? `Address the review of ${item} by ${sender.login}.`
      : `Resolve ${item}, which is attached.`;
  }
  const place = [comment?.path, comment?.line].filter(Boolean).join(":");
  const at = place && `, at ${oneLine(withoutInvisible(place), 300)}`;
  return `${sender.login} asks this on ${item}${at}. Your answer is posted there.`;
}
