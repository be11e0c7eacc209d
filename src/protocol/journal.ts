import type { Message } from "./messages.js";
import type { ModelReply, ModelRequest, ToolDefinition } from "./model.js";
import type { Work } from "./workspace.js";

/** All of a request that comes before the messages. Thinking signatures are bound to it. */
export interface Prefix {
  model: string;
  system: string;
  tools: readonly ToolDefinition[];
}

/** Applied in order, these rebuild a history. */
export type HistoryChange =
  | ({ type: "prefix" } & Prefix)
  /** `pinned` marks an instruction, which compaction keeps word for word. */
  | { type: "message"; message: Message; pinned?: true }
  | { type: "history"; messages: readonly Message[]; pinned: readonly string[] };

/** What the engine reports before it acts on it, so that a run can be resumed and replayed. */
export type JournalEntry =
  | HistoryChange
  | { type: "reply"; purpose: ModelRequest["purpose"]; parent_id?: string; reply: ModelReply }
  | { type: "permission"; id: string; decision: "allow" | "deny" }
  | ({ type: "changes" } & Work);

export function isHistoryChange(entry: JournalEntry): entry is HistoryChange {
  return ["prefix", "message", "history"].includes(entry.type);
}
