import type { CostTracker } from "../engine/budget/cost-tracker.js";
import type { TokenBudget } from "../engine/budget/token-budget.js";
import type { QueryEngine } from "../engine/query-engine.js";
import type { ToolRegistry } from "../engine/tools/registry.js";
import type { Denial, Limits, MessageId } from "../protocol/events.js";
import type { HistoryChange } from "../protocol/journal.js";
import type { ModelInfo } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import type { AppState } from "./app-state.js";

/** What a registry needs of any context: somewhere for a command's answer to go. */
export interface AnswerSink {
  answer?(name: string, text: string): void;
}

/** All that a built-in command may touch. */
export interface CommandContext extends AnswerSink {
  state: AppState;
  engine: QueryEngine;
  step: StepContext;
  /** The id of the control message that carried the command. */
  messageId: MessageId;
  /** Gives the model this text as the user's next message. */
  prompt(text: string): void;
  commands(): readonly { name: string; desc: string; args?: string }[];
  tools: ToolRegistry;
  cost: CostTracker;
  budget: TokenBudget;
  limits: Limits;
  describeLimits?(): string[];
  modelInfo(model: string): ModelInfo;
  policy: { source: string; describe(): string; denials: readonly Denial[] };
  /** Nothing in a run without a memory file. */
  notes(): string | undefined;
  debugLogPath(): string;
  saveSession(file: string, history: readonly HistoryChange[]): Promise<void>;
  loadSession(file: string): Promise<HistoryChange[]>;
}
