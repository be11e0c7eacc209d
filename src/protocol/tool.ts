import type { Mask } from "../util/text.js";
import type { Ending } from "./ending.js";
import type { Emit } from "./events.js";
import type { ImageBlock, JsonObject, ToolUseBlock } from "./messages.js";
import type { ToolDefinition } from "./model.js";
import type { Decision } from "./permission.js";

/** The most characters of one tool result that the model gets. The engine cuts what is longer. */
export const MAX_RESULT_CHARS = 30_000;

export interface ToolContext {
  /** The id of the call. */
  id: string;
  /** Aborts at the tool timeout and when the run ends. A tool then has a second to return. */
  signal: AbortSignal;
  decision: Decision;
  /** The engine masks every result. A tool needs this only before it cuts text itself. */
  mask: Mask;
  emit: Emit;
  /** An earlier call of the same reply failed, which the model has not seen yet. */
  followsFailure?: boolean | undefined;
}

export interface ToolOutput {
  text: string;
  images?: ImageBlock[];
  isError?: boolean;
  /** The model has said its last word: go to the stop checks without another model call. */
  final?: boolean;
  /** The run cannot go on, as when the sandbox broke. */
  ending?: Ending;
  /** What a hook gets as `tool_response`, where that is more than the text. */
  response?: JsonObject;
}

export interface Tool extends ToolDefinition {
  /** Calls of a tool that only reads run in parallel. */
  readOnly?: boolean;
  /** Its calls run after all others of their reply. */
  last?: boolean;
  /** The tool timeout does not apply: only the run's limits do. */
  untimed?: boolean;
  /** The tool can be called, but its definition is sent only when the model searches for it. */
  deferred?: boolean;
  /** The call that this one stands for. Events, hooks and the policy see only that one. */
  unwrap?(input: JsonObject): { name: string; input: JsonObject } | undefined;
  /** What is wrong with the input, or nothing. */
  validate?(input: JsonObject): string | undefined;
  /** A call got an error result, whether or not it ran. */
  onError?(): void;
  /** A throw becomes an error result. */
  run(input: JsonObject, context: ToolContext): ToolOutput | string | Promise<ToolOutput | string>;
}

export interface StepContext {
  signal: AbortSignal;
  emit: Emit;
}

export interface BeforeCall {
  /** Replaces the input. It is validated and judged afresh. */
  input?: JsonObject;
  /** Denies the call, for this reason. */
  deny?: string;
  /** Added to the call's result. */
  context?: string;
  ending?: Ending;
}

export interface AfterCall {
  /** Replaces the text of the result. */
  text?: string;
  context?: string;
  ending?: Ending;
}

/** Sits on the route of every tool call: `before` the policy, and `after` the tool has run. */
export interface CallObserver {
  before?(call: ToolUseBlock, context: StepContext): Promise<BeforeCall | undefined>;
  after?(
    call: ToolUseBlock,
    output: ToolOutput & { durationMs: number },
    context: StepContext,
  ): Promise<AfterCall | undefined> | undefined;
}
