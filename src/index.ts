export { type AppState, createAppState } from "./commands/app-state.js";
export type { AnswerSink, CommandContext } from "./commands/context.js";
export { type Command, CommandError, CommandRegistry } from "./commands/registry.js";
export { CostTracker } from "./engine/budget/cost-tracker.js";
export { TokenBudget } from "./engine/budget/token-budget.js";
export type { Input, Instruction } from "./engine/inbox.js";
export type { Outcome } from "./engine/loop.js";
export type { EngineOptions } from "./engine/options.js";
export { QueryEngine } from "./engine/query-engine.js";
export { ToolRegistry } from "./engine/tools/registry.js";
export { createModel } from "./model/anthropic.js";
export { DEFAULT_MODEL, modelInfo } from "./model/catalogue.js";
export type { ModelOptions } from "./model/options.js";
export { type CanUseToolOptions, createCanUseTool } from "./policy/can-use-tool.js";
export { type LoadOptions, loadPolicy, type Policy } from "./policy/load.js";
export {
  ConfigError,
  type Ending,
  exitCodeOf,
  type Reason,
  type Status,
} from "./protocol/ending.js";
export type { Denial, EventBody, Finding, Limits, RunEvent, RunResult } from "./protocol/events.js";
export type { HistoryChange, JournalEntry } from "./protocol/journal.js";
export type { AssistantBlock, JsonObject, Message, UserBlock } from "./protocol/messages.js";
export {
  type Effort,
  type Model,
  ModelError,
  type ModelInfo,
  type ModelReply,
  type ModelRequest,
  type Price,
  type Usage,
} from "./protocol/model.js";
export type { CanUseTool, Decision } from "./protocol/permission.js";
export type { StopCheck, StopVerdict } from "./protocol/stop-check.js";
export type { CallObserver, Tool, ToolContext, ToolOutput } from "./protocol/tool.js";
export { prove, run } from "./run.js";
export type { Clock } from "./util/clock.js";
export type { ProveOptions } from "./wiring/options/prove.js";
export type { RunOptions } from "./wiring/options/table.js";
