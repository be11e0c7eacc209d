import type { CompactionTrigger, Denial, GateResult } from "../protocol/events.js";
import type { JournalEntry } from "../protocol/journal.js";
import type { CacheTtl, Effort, Model } from "../protocol/model.js";
import type { CanUseTool } from "../protocol/permission.js";
import type { StopCheck } from "../protocol/stop-check.js";
import type { CallObserver, StepContext } from "../protocol/tool.js";
import { type Clock, systemClock } from "../util/clock.js";
import type { Mask } from "../util/text.js";
import { checkNumber } from "./budget/allowance.js";
import { CostTracker } from "./budget/cost-tracker.js";
import { TokenBudget } from "./budget/token-budget.js";
import { ToolRegistry } from "./tools/registry.js";

/** A value that can change is a getter, and is read each round. */
export interface EngineOptions {
  model: Model;
  getModel(): string;
  canUseTool: CanUseTool;
  registry?: ToolRegistry;
  /** Engines that share these share their caps. */
  budget?: TokenBudget;
  cost?: CostTracker;
  getSystemPrompt?(): string;
  /** What the model is told again after a compaction, before its summary. */
  getSurroundings?(): string;
  getEffort?(): Effort | undefined;
  /** Takes over for good from a model that stays overloaded or rate-limited, is not found, or refuses. */
  fallbackModel?: string;
  /** The models that the fallback has taken over from. Engines that share the set switch together. */
  failedModels?: Set<string>;
  /** By default `5m`. Under `auto` the engine calls the model during long waits. */
  cacheTtl?: CacheTtl;
  /** Model calls for one `submitMessage`. */
  maxRounds?: number;
  /** Milliseconds for one tool call. */
  toolTimeout?: number;
  maxRetries?: number;
  /** Engines that share the list share the limit. */
  denials?: Denial[];
  maxDenials?: number;
  /** Tokens. By default the model's, at most 200,000. */
  contextWindow?: number;
  stopChecks?: readonly StopCheck[];
  /** Is given the verdicts of the last time that the stop checks ran. */
  verdicts?: GateResult[];
  observers?: readonly CallObserver[];
  beforeCompaction?(
    trigger: CompactionTrigger,
    focus: string | undefined,
    step: StepContext,
  ): Promise<void>;
  /** Gives a text that goes before the summary. */
  afterCompaction?(step: StepContext): Promise<string | undefined>;
  /** Abort it with an `Ending` as the reason to say how the run ends. */
  signal?: AbortSignal;
  /** When the host will abort, by `clock`. No retry waits past it, and the model is warned. */
  deadline?: { from: number; at: number };
  /**
   * An earlier end to the model's work, whose `signal` aborts at `at` with an `Ending`. It stops
   * model calls and tools, but no observer or stop check, which must not be left half done.
   */
  timeShare?: { at: number; signal: AbortSignal };
  clock?: Clock;
  mask?: Mask;
  record?(entry: JournalEntry): void;
  /** For a sub-agent, the id of the call that started it. */
  parentId?: string;
}

const DEFAULT_WINDOW = 200_000;

export const ENGINE_DEFAULTS = {
  maxRounds: 100,
  toolTimeout: 600_000,
  maxRetries: 8,
  maxDenials: 20,
};

type Optional =
  | "fallbackModel"
  | "contextWindow"
  | "beforeCompaction"
  | "afterCompaction"
  | "signal"
  | "deadline"
  | "timeShare"
  | "parentId";
export type Settings = Required<Omit<EngineOptions, Optional>> & Pick<EngineOptions, Optional>;

export function settingsOf(options: EngineOptions): Settings {
  const given = Object.entries(options).filter(([, value]) => value != null);
  for (const [key, value] of given) {
    if (key in ENGINE_DEFAULTS || key === "contextWindow") checkNumber(`The option ${key}`, value);
  }
  const failedModels = options.failedModels ?? new Set();
  return {
    ...ENGINE_DEFAULTS,
    cacheTtl: "5m",
    registry: new ToolRegistry(),
    budget: new TokenBudget(),
    cost: new CostTracker(),
    getSystemPrompt: () => "",
    getSurroundings: () => "",
    getEffort: () => undefined,
    denials: [],
    stopChecks: [],
    verdicts: [],
    observers: [],
    clock: systemClock,
    mask: (text) => text,
    record: () => {},
    ...(Object.fromEntries(given) as unknown as EngineOptions),
    failedModels,
    getModel() {
      const model = options.getModel();
      return (failedModels.has(model) && options.fallbackModel) || model;
    },
  };
}

export function windowOf(settings: Pick<Settings, "contextWindow" | "model" | "getModel">): number {
  const { contextWindow } = settings.model.info(settings.getModel());
  return settings.contextWindow ?? Math.min(contextWindow, DEFAULT_WINDOW);
}
