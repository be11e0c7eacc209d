/** Answers each review thread that the run says it addressed, in that thread. */
import { proseWithin } from "../../output/markdown.js";
import { replyInThread, reviewThreads } from "../api/conversation.js";
import { isIssue } from "../api/issues.js";
import { onceMoreIfLost } from "../client.js";
import { marked } from "../marker.js";
import type { Job } from "./job.js";

/** The form that the task asks for, perhaps in a list, a heading or bold, or with the thread's place. */
const LABEL = /^(?:[-*] |\d+\. |#+ )?\**Thread #?(\d+)\**(?: \(.*?\))?\**:(?:\*\*)?/gim;
const MAX_REPLY_BYTES = 60_000;

/** Each reply runs on to the next one, as it may have paragraphs and code. */
function repliesIn(answer: string) {
  return [...answer.matchAll(LABEL)].map(({ 0: label, 1: thread, index }, at, all) => {
    const whole = answer.slice(index, all[at + 1]?.index);
    return { thread: Number(thread), whole, text: whole.slice(label.length).trim() };
  });
}

/** Gives the threads that have their reply. A number that is no open thread's gets none. */
export async function replyToThreads(job: Job): Promise<number[]> {
  const { github, key, landed } = job;
  const number = landed?.number ?? job.number;
  const replies = new Map(repliesIn(job.run.text ?? "").map(({ thread, text }) => [thread, text]));
  if (replies.size === 0 || (await isIssue(github, number))) return [];
  const where = landed?.commit ? `As of ${landed.commit}.` : "No file was changed.";
  return onceMoreIfLost(async () => {
    const threads = (await reviewThreads(github, number)).filter(
      (thread) => replies.has(thread.number) && !thread.isResolved,
    );
    for (const thread of threads) {
      const text = proseWithin(replies.get(thread.number) ?? "", MAX_REPLY_BYTES, job.hosts);
      const body = marked({ key }, `${text}\n\n${where}`);
      const isPosted = thread.comments.some((post) => post.viewerDidAuthor && post.body === body);
      if (!isPosted && !job.dryRun) await replyInThread(github, number, thread, body);
    }
    return threads.map((thread) => thread.number);
  });
}

/** Without `threads`, every reply is left out. */
export function withoutReplies(answer: string, threads?: readonly number[]): string {
  const kept = repliesIn(answer).filter(({ thread }) => threads && !threads.includes(thread));
  return [answer.split(LABEL)[0], ...kept.map(({ whole }) => whole)].join("");
}
