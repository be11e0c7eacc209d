/** What the policy says to one part of a call, and how the parts make one decision. */
import type { Decision } from "../protocol/permission.js";
import { where } from "../protocol/permission.js";
import { oneLine } from "../util/text.js";
import type { Rule, RuleKind } from "./policy.js";

/** An entry for `allow`, as it would be written. */
export type SuggestedRule = Partial<Record<RuleKind, string | string[]>> & {
  exact?: true;
  with?: Record<string, string>;
  network?: string[];
};

export interface Refusal {
  refused: string;
  /** The deny that matched. */
  rule?: Rule | undefined;
  stop?: boolean | undefined;
  /** The allow that is missing, where one would help. */
  needs?: SuggestedRule | undefined;
}

export type Verdict = Refusal | Allowed;

interface Allowed {
  rule?: Rule | undefined;
  /** The file may be one of `/proc`, which shows the variables of other commands. */
  mayBeProc?: boolean;
}

const MAX_REASONS = 3;

export function isRefusal(verdict: Verdict): verdict is Refusal {
  return "refused" in verdict;
}

/** `what` begins the sentence, as in "Writing `a.txt`". */
export function deniedBy(rule: Rule, what: string): Refusal {
  const { at, reason, stop } = rule.entry;
  const refused = `${what} is denied by the rule "${rule.kind}: ${rule.text}" (${where(at)}).`;
  return { refused: reason ? `${refused} ${reason.trim()}` : refused, rule, stop };
}

/** One refused part denies the whole call. */
export function decide(verdicts: readonly Verdict[]): Decision {
  const weight = ({ stop, rule, needs }: Refusal) => (stop ? 3 : rule ? 2 : needs ? 0 : 1);
  const refusals = verdicts.filter(isRefusal).sort((a, b) => weight(b) - weight(a));
  const gravest = refusals[0];
  if (!gravest) {
    const rules = verdicts.map(({ rule }) => rule).filter((rule) => rule !== undefined);
    const rule = rules.find(({ entry }) => entry.preset !== "inspect") ?? rules[0];
    const reason = rule ? `Allowed by "${rule.kind}: ${rule.text}".` : "Needs no rule.";
    return { decision: "allow", reason, rule: rule?.entry.at ?? null, suggestion: null };
  }
  const reasons = [...new Set(refusals.map(({ refused }) => refused))];
  return {
    decision: "deny",
    reason: reasons.slice(0, MAX_REASONS).join(" "),
    rule: gravest.rule?.entry.at ?? null,
    suggestion: gravest.needs ? rulesAsYaml(refusals.flatMap(({ needs }) => needs ?? [])) : null,
    ...(gravest.stop && { stop: true }),
  };
}

export function rulesAsYaml(drafts: readonly SuggestedRule[]): string {
  const entries = drafts.map((draft) =>
    Object.entries(draft)
      .map(([key, value]) => `${key}: ${asYaml(value)}`)
      .join("\n  "),
  );
  return [...new Set(entries)].map((entry) => `- ${entry}`).join("\n");
}

/** Any JSON is YAML, so only plain words need telling apart. A serialiser would cost a denial more. */
function asYaml(value: unknown): string {
  const plain = /^(?!(true|false|null)$)([a-z]|\.?\/)([\w ./=*@-]*[\w./*])?$/i;
  return typeof value === "string" && plain.test(value) ? value : JSON.stringify(value);
}

export function quoted(text: string): string {
  return `\`${oneLine(text, 120)}\``;
}
