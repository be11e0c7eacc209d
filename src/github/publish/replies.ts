/** Answers each review thread that the run says it addressed, in that thread. */
import { proseWithin } from "../../output/markdown.js";
import { replyInThread, reviewThreads } from "../api/conversation.js";
import { isIssue } from "../api/issues.js";
import { onceMoreIfLost } from "../client.js";
import { marked } from "../marker.js";
import type { Job } from "./job.js";

/** The form that the task asks for, perhaps as an item of a list or in bold. */
const REPLY = /^(?:[-*] )?(?:\*\*)?Thread (\d+)(?::\*\*|\*\*:|:) *(.+)\n?/gim;
const MAX_REPLY_BYTES = 4000;

/** Gives the threads that have their reply. A number that is no open thread's gets none. */
export async function replyToThreads(job: Job): Promise<number[]> {
  const { github, key, landed } = job;
  const number = landed?.number ?? job.number;
  const lines = [...(job.run.text ?? "").matchAll(REPLY)];
  const replies = new Map(lines.map(([, thread, text = ""]) => [Number(thread), text]));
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

export function withoutReplies(text: string, threads: readonly number[]): string {
  return text.replace(REPLY, (line, thread) => (threads.includes(Number(thread)) ? "" : line));
}
