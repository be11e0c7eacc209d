/** The events' types. All come from `event-schema.ts`, where a field or an event is added. */

import type { Declared } from "./event-schema.js";
import { noUsage } from "./model.js";

export { CAUSES, SCHEMA_VERSION, SECOND_OPINION, SEVERITIES } from "./event-values.js";

/** tsc writes an inferred type out in full, so the published types need no zod. */
const inferred = <Type>() => undefined as unknown as { [Key in keyof Type]: Type[Key] };
const declared = inferred<Declared>();

/** An event before it is numbered. A sub-agent's has the id of the call that started it. */
export type EventBody = { parent_id?: string } & typeof declared;
export type EventOf<Type extends EventBody["type"]> = Extract<typeof declared, { type: Type }>;

export type RunStart = EventOf<"run_start">;
export type Limits = RunStart["limits"];
export type SandboxKind = RunStart["sandbox"];

export type RunResult = EventOf<"result">;
export type Finding = RunResult["findings"][number];
export type Severity = Finding["severity"];
export type GateResult = RunResult["gates"][number];
export type Denial = RunResult["denials"][number];
export type Cause = NonNullable<RunResult["cause"]>;
export type Proof = NonNullable<RunResult["proof"]>;

/** The `id` of a control message, as it was sent. */
export type MessageId = EventOf<"control">["id"];
export type UserMessageKind = EventOf<"user_message">["kind"];
export type CompactionTrigger = EventOf<"compaction">["trigger"];

export interface Stamp {
  seq: number;
  /** ISO 8601, in UTC. */
  ts: string;
}

export type RunEvent = EventBody & Stamp;

export type Emit = (event: EventBody) => void;

/** Emits a `warning` event. */
export type Warn = (code: string, message: string) => void;

/** The fields of a result that tell of the work, for a run that has done none. */
export function blankResult() {
  return {
    text: null,
    output: null,
    findings: [],
    gates: [],
    denials: [],
    changed_files: [],
    violations: [],
    merged: null,
    patch_sha256: null,
    proof: null,
    cause: null,
    culprit: null,
    attempts: [],
    turns: 0,
    duration_ms: 0,
    usage: noUsage(),
    cost_usd: 0,
    cost_by_model: {},
  } satisfies Partial<RunResult>;
}
