import type { JournalEntry } from "../protocol/journal.js";
import { callsOf, textOf } from "../protocol/messages.js";
import { type Model, ModelError, type ModelRequest, promptTokensOf } from "../protocol/model.js";
import { groupBy } from "../util/group-by.js";

type Recorded = Extract<JournalEntry, { type: "reply" }>;

/** A model that gives the replies of a recorded session, in order. */
export class Replay implements Model {
  readonly info: Model["info"];
  /** By the call that started a sub-agent, since those may run side by side. */
  readonly #replies: Map<string | undefined, Recorded[]>;
  readonly #decisions: Map<string, string>;
  /** By its id, whether a call succeeded. Only the main agent's results are recorded. */
  readonly #successes = new Map<string, boolean>();

  constructor(entries: readonly JournalEntry[], info: Model["info"]) {
    this.info = info;
    const replies = entries.filter((entry) => entry.type === "reply");
    const permissions = entries.filter((entry) => entry.type === "permission");
    this.#replies = groupBy(replies, (reply) => reply.parent_id);
    this.#decisions = new Map(permissions.map(({ id, decision }) => [id, decision]));
    for (const entry of entries) {
      for (const block of entry.type === "message" ? entry.message.content : []) {
        if (block.type === "tool_result") this.#successes.set(block.tool_use_id, !block.is_error);
      }
    }
  }

  call: Model["call"] = async (request, { onText }) => {
    const { reply } = this.#next(request);
    const text = textOf(reply.content);
    if (text) onText(text);
    // Earlier releases took a report beside a failed call, so their recordings hold no second one.
    const report = callsOf(reply.content).findLast(({ name }) => name === "Report");
    const isLast = !this.#replies.get(request.parentId)?.length;
    return { ...reply, wasAccepted: report && (this.#successes.get(report.id) ?? isLast) };
  };

  /** The recorded count, so that a large prompt fits the cap that it fitted then. */
  countTokens = async ({ parentId }: ModelRequest): Promise<number | undefined> => {
    const usage = this.#replies.get(parentId)?.[0]?.reply.usage;
    return usage && promptTokensOf(usage);
  };

  /** Whether the main agent has given all its replies. */
  get hasRunOut(): boolean {
    return !this.#replies.get(undefined)?.length;
  }

  /** How this run's entry departs from the recording, if it does. */
  divergence(entry: JournalEntry): string | undefined {
    if (entry.type !== "permission") return undefined;
    const recorded = this.#decisions.get(entry.id) ?? entry.decision;
    if (recorded === entry.decision) return undefined;
    return `The replay diverged: the decision on ${entry.id} was ${recorded} and is now ${entry.decision}. Fix the policy, or record the session again.`;
  }

  #next({ purpose, parentId }: ModelRequest): Recorded {
    if (purpose === "side") throw diverged("a session holds no answers to side questions");
    const queue = this.#replies.get(parentId) ?? [];
    // Tool output may be shorter this time, so that a recorded summary is not asked for.
    while (purpose !== "compaction" && queue[0]?.purpose === "compaction") queue.shift();
    if (!queue[0]) throw diverged("its replies have run out");
    if (queue[0].purpose !== purpose) throw diverged("it holds no summary at this point");
    return queue.shift() as Recorded;
  }
}

function diverged(why: string): ModelError {
  const message = `The replay diverged: ${why}. Use the flags of the recorded run, or record it again.`;
  return new ModelError(message, { kind: "replay_diverged", retryable: false });
}
