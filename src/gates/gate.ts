import type { Ending, ReasonOf } from "../protocol/ending.js";
import type { Emit, RunResult, Warn } from "../protocol/events.js";
import type { JsonObject } from "../protocol/messages.js";
import type { CanUseTool, Grants, PathRules } from "../protocol/permission.js";
import type { Shell, WorkingCopy } from "../protocol/shell.js";
import type { StopCheck, StopVerdict } from "../protocol/stop-check.js";
import type { StepContext } from "../protocol/tool.js";
import type { Changes, ChangeTracker } from "../protocol/workspace.js";
import { firstLine } from "../util/text.js";

/** The parts of a run that gates may use. */
export interface GateContext {
  workspace: string;
  shell: Shell;
  changes: ChangeTracker;
  paths: PathRules;
  judge: CanUseTool;
  toolTimeoutMs: number;
  timeLeftMs(): number;
  maxRepairs: number;
  planMode(): boolean;
  /** The run is in plan mode, and no message can come that would end it. */
  staysInPlan?: boolean;
  /** The variables and hosts that the policy grants to this command, if it has a rule for it. */
  grantsFor?(command: string): Grants | undefined | Promise<Grants | undefined>;
  provesCall(pattern: string, name: string, input: JsonObject): boolean;
  offersCall(pattern: string): boolean;
  /** The policy's `test_files`. */
  testFiles: readonly string[];
  /** The folders outside the repository that the policy lets commands write. */
  writableFolders(): string[];
  /** What may explain that this command fails in the sandbox alone. */
  hintFor?(command: string, output: string): Promise<string>;
  /** Aborts when the run is stopped. */
  signal: AbortSignal;
  /** `stop` comes before the changes are counted, and `last` after. */
  teardown: { defer(stage: "stop" | "last", step: () => unknown): void };
  emit: Emit;
  warn: Warn;
}

/** What a gate found before the first model call: a reason to make none, or text for the model. */
export interface Opening {
  ending?: Ending;
  text?: string;
}

/** A stop check, before it is given the count of repairs that all gates share. */
export interface Gate extends Omit<StopCheck, "repairs"> {
  /** Ends the sentence "The run passes only if", in the system prompt. */
  demand?: string | undefined;
  /** A paragraph for the system prompt. */
  instructions?: string | undefined;
  /** The model's tools work here, and not in the checkout. */
  copy?: WorkingCopy | undefined;
  /** The run is set up, and the model is about to begin. */
  start?(): Promise<Opening> | undefined;
  /** Another attempt begins, which has done nothing and been told nothing. */
  restart?(): void;
  /** Runs before each tool call, which waits for it. */
  beforeCall?(name: string, step: StepContext): Promise<void>;
  /** Hears of each tool call that succeeded. What it gives is added to the call's result. */
  onCall?(name: string, input: JsonObject): Promise<string | undefined> | undefined;
  /** Sees the final changes. An `ending` takes the place of a pass. */
  conclude?(changes: Changes): { fields: Partial<RunResult>; ending: Ending | undefined };
}

/** A merge changes the code, though none of its files are the run's. */
export function isUnchanged({ changed, merged }: Changes): boolean {
  return changed.length === 0 && merged === undefined;
}

/** Only a change to the files mends such a failure, and plan mode allows none. */
export function needsChange({ reason }: Ending): boolean {
  return /^(?:verify|unproven|tests_changed|no_fix|no_changes|conflicts|rejected)$/.test(reason);
}

export function pass(detail: string): StopVerdict {
  return { passed: true, detail };
}

/** The first line of `detail` says what is wrong; the others are evidence. */
export function fail(reason: ReasonOf<"failed">, detail: string, repair?: string): StopVerdict {
  return { passed: false, detail, ending: { reason, message: firstLine(detail) }, repair };
}
