import type { JsonObject } from "../../protocol/messages.js";
import type { RuleKind } from "../policy.js";

export interface DraftRule {
  kind: RuleKind;
  pattern: string;
  /** The rule's other keys, such as `exact`. */
  options?: JsonObject | undefined;
}

/** How the policy differs from its source, the most pressing first. */
export const DIFFERENCES = ["wider", "left out", "stricter", "to do"] as const;
type Difference = (typeof DIFFERENCES)[number];

/** A policy in the making, with all that could not be carried over as it was. */
export class PolicyDraft {
  readonly allow: DraftRule[] = [];
  readonly deny: DraftRule[] = [];
  readonly folders: string[] = [];
  readonly network = new Set<string>();
  readonly hooks = new Map<string, JsonObject[]>();
  readonly mcp = new Map<string, unknown>();
  /** The keys of a settings file that became rules. A run warns of one that no comment names. */
  readonly sections = new Set<string>();
  wasSandboxed = false;
  needsSandbox = false;
  readonly notes: { difference: Difference; subject: string; why: string }[] = [];

  note(difference: Difference, subject: string, why: string): void {
    this.notes.push({ difference, subject, why });
  }
}

/** What one permission rule becomes. */
export interface Translation {
  rules: DraftRule[];
  note?: [Difference, string] | undefined;
}

export function leftOut(why: string): Translation {
  return { rules: [], note: ["left out", why] };
}
