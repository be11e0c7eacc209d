import type { ReasonOf } from "../../protocol/ending.js";
import { clip } from "../../util/text.js";
import type { CommandRun, Evidence, Rules, Test } from "../evidence.js";
import type { Assessment } from "./assess.js";
import type { Namer } from "./names.js";

export const DETAIL_CHARS = 3000;
const MAX_SHOWN_FAILURES = 10;

export type Verdict = {
  gate: "prove" | "tests-intact" | "require-fix";
  /** The first line must make sense alone, since it becomes the error's message. */
  detail: string;
} & (
  | { passed: true /** What was allowed, and a reviewer must see. */; warning?: string }
  | {
      passed: false;
      reason: ReasonOf<"failed">;
      /** Paragraphs for the model. None, where it can do nothing. */
      repair: string[];
      /** The command whose output may show that the sandbox is the cause. */
      failure?: CommandRun;
    }
);

/** All that a verdict is made from. */
export interface Case extends Assessment {
  evidence: Evidence;
  rules: Rules;
  name: Namer;
}

/** `where` ends the first line. */
export function describeRun({ what, output, notes }: CommandRun, where = "", limit = Infinity) {
  return [what + where, clip(output, limit), ...notes].filter(Boolean).join("\n");
}

/** What each test said as it failed. Empty, if no runner told. */
export function describeFailures(tests: Test[], name: Namer): string {
  return tests
    .filter(({ failure }) => failure?.message)
    .slice(0, MAX_SHOWN_FAILURES)
    .map((test) => `${name.test(test)}:\n${test.failure?.message.trim()}`)
    .join("\n\n");
}

export const lines = (...parts: (string | false | undefined)[]): string[] =>
  parts.filter((part): part is string => Boolean(part));
