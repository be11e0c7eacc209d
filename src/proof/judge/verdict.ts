import { relative } from "node:path";
import type { ReasonOf } from "../../protocol/ending.js";
import { clip, listOf } from "../../util/text.js";
import type { CommandRun, Evidence, Rules, Step, Test, Trial } from "../evidence.js";
import type { Assessment } from "./assess.js";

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

/** The commands that a failed test ended before they had run all. */
export function cutShort({ steps }: Trial): Step[] {
  return steps.filter(
    (it) => it.hasFailedTests && (it.bailed || it.blocked || it.laterSteps?.length),
  );
}

export function describeCut({ command, bailed, blocked, laterSteps = [] }: Step): string {
  const isSure = bailed || blocked;
  const unrun = lines(isSure && "the remaining tests", ...laterSteps.map((it) => `\`${it}\``));
  return `${isSure ? "keeps" : "can keep"} ${listOf(unrun)} from running in \`${command}\``;
}

export const lines = (...parts: (string | false | undefined)[]): string[] =>
  parts.filter((part): part is string => Boolean(part));

export type Namer = ReturnType<typeof namerFor>;

/** How tests and paths are shown to people. A test that has a twin in another file is shown with its own. */
export function namerFor(prefix: string, ...trials: Trial[]) {
  const files = new Map<string, string | undefined>();
  const twins = new Set<string>();
  for (const { tests } of trials) {
    for (const { name, file } of tests.values()) {
      if (!files.has(name)) files.set(name, file);
      else if (files.get(name) !== file) twins.add(name);
    }
  }
  const path = (fromRoot: string): string => relative(prefix, fromRoot);
  const test = ({ name, file }: Test): string =>
    file && twins.has(name) ? `${name} (${path(file)})` : name;
  const tests = (some: Test[]): string[] => [...new Set(some.map(test))];
  const listOfTests = (some: Test[]): string => listOf(tests(some));
  return {
    path,
    test,
    tests,
    listOfTests,
    listOfPaths: (some: string[]) => listOf(some.map(path)),
  };
}
