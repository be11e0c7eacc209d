/** Do the commands pass with the patch, apart from the failures that are not held against it? */

import { clip, firstLine, listOf, plural } from "../../util/text.js";
import { isMixed, mayHaveFailedByChance, mostWholeRuns, runsOf } from "../chance.js";
import type { CommandRun, RedRuns, Step, Test } from "../evidence.js";
import {
  among,
  failedByItself,
  hasFailed,
  hasPassed,
  movedTests,
  newlyFailedParts,
  stepOf,
  stepPassed,
  testsOf,
  within,
  worseIn,
} from "../outcomes.js";
import {
  type Case,
  cutShort,
  DETAIL_CHARS,
  describeCut,
  describeFailures,
  describeRun,
  lines,
  type Verdict,
} from "./verdict.js";

const ON_COPY = " on a clean copy with the patch applied";
const WHAT_THE_COPY_HAS =
  "The copy has the files of the start and your patch. It lacks what you did to ignored files, installed packages, caches, HOME and /tmp. Fix the cause, not the check.";
const USE_SETUP =
  "Give the command that builds the project as --setup, as in --setup 'npm run build'.";
const RUN_TO_THE_END =
  "Drop what stops at a failure, such as -x, --stepwise, --fail-fast or --stop-on-failure, and call the runner itself, not a script. If a test crashes or another part of the build fails, mend it or leave it out.";
const ALLOW_KNOWN = "To pass a patch that breaks nothing new, add --allow-known-failures.";
const REFUSED = { gate: "prove", passed: false, reason: "unproven" } as const;

export function commandsVerdict(facts: Case): Verdict {
  const { evidence, rules, name, broken, known, flaky } = facts;
  const { patched, withoutOutput } = evidence;
  if (evidence.shadowed.length > 0 && !patched.setupFailure && facts.ran) {
    const detail = `The tests do not read ${name.listOfPaths(evidence.shadowed)}, as an older copy is installed. Install the project with \`pip install -e .\`, or in each copy with --setup.`;
    return { ...REFUSED, detail, repair: [] };
  }
  const failure = patched.setupFailure ?? patched.steps.find(failedByItself);
  if (failure) return commandFailed(facts, failure);
  if (evidence.redRuns) return runsFailed(facts, evidence.redRuns);
  const standing = rules.allowKnownFailures ? regressed(facts, known) : known;
  if (broken.length + standing.length > 0) return testsFailed(facts, standing);
  const doubt = known.length > 0 && whyNoneIsKnown(facts);
  if (doubt) {
    const detail = lines(doubt, clip(describeFailures(known, name), DETAIL_CHARS));
    return { ...REFUSED, detail: detail.join("\n"), repair: [detail.join("\n\n")] };
  }
  // A known failure excuses only the tests behind its hook, which nothing could make run.
  const isKnown = ({ index }: Step) => known.some(({ command }) => command === index);
  const cut = cutShort(patched).find((it) => it.bailed || it.laterSteps?.length || !isKnown(it));
  if (cut) {
    const cure = cut.laterSteps?.length ? "Give each step its own --prove." : RUN_TO_THE_END;
    const detail = `A ${isKnown(cut) ? "known failure" : "flaky test"} ${describeCut(cut)}. ${cure}`;
    return { ...REFUSED, detail, repair: [] };
  }
  const missed = patched.steps.filter(isKnown).flatMap(({ index, missedThresholds = [] }) => {
    const earlier = stepOf(evidence.baseline, index)?.missedThresholds;
    return missedThresholds.filter((each) => !earlier?.includes(each));
  });
  if (missed.length > 0) {
    const detail = `The patch misses a coverage threshold that the start met: ${listOf(missed)}`;
    return { ...REFUSED, detail, repair: [`${detail}. Add tests for the new code.`] };
  }
  if (withoutOutput && worseIn(withoutOutput, patched, flaky).length > 0) {
    const detail = `The commands pass only with output that was built before the patch, and do not run ${name.listOfPaths(evidence.stale)}. ${USE_SETUP}`;
    return { ...REFUSED, detail, repair: [] };
  }
  const excused = lines(
    known.length > 0 && `failed at the start too: ${name.listOfTests(known)}`,
    flaky.length > 0 && `flaky: ${name.listOfTests(flaky)}`,
  );
  const ran = listOf(patched.steps.map(({ what }) => what)) + ON_COPY;
  const detail = patched.steps.every(stepPassed)
    ? ran
    : `${ran}, and nothing new fails (${excused.join("; ")})`;
  return { gate: "prove", passed: true, detail };
}

/** Tests that fail on both sides are excused only if the comparison can show something. */
function whyNoneIsKnown({ evidence: { dependencies, patched, failures }, name, known }: Case) {
  if (dependencies.length > 0) {
    return `The change to ${name.listOfPaths(dependencies)} may be why ${name.listOfTests(known)} failed, as both sides use the same installed packages. Install them in each copy, as with --setup 'npm ci'`;
  }
  if (testsOf(patched, hasPassed).length === 0) {
    return "No test passes, with the patch or without, so nothing is proved";
  }
  const doubtful = known.filter(among(failures.filter(mayHaveFailedByChance).map((it) => it.test)));
  return (
    doubtful.length > 0 &&
    `The patch may have broken ${name.listOfTests(doubtful)}: there was no time to show that the failure at the start was not chance. Mend the test, or raise --timeout`
  );
}

function commandFailed(facts: Case, failure: CommandRun): Verdict {
  const where = whereOf(facts);
  const atStart = facts.evidence.isEmpty ? "" : failingAlready(facts, failure);
  const brief = describeRun(failure, where, DETAIL_CHARS);
  const detail = lines(brief, firstLine(atStart), staleHint(facts));
  const repair = lines(`The check ${describeRun(failure, where)}`, atStart, WHAT_THE_COPY_HAS);
  return { ...REFUSED, failure, detail: detail.join("\n"), repair };
}

function failingAlready({ evidence: { baseline } }: Case, failure: CommandRun): string {
  const earlier = [baseline.setupFailure, ...baseline.steps].find(
    (run) => run?.command === failure.command,
  );
  if (!earlier) return "";
  if (earlier.passed) return "It passed at the start.";
  if (earlier.output === failure.output) return "It failed at the start too, with the same output.";
  return `It failed at the start too.\nIts output then:\n${clip(earlier.output, DETAIL_CHARS)}`;
}

/** `standing` failed at the start too, and no rule allows that. */
function testsFailed(facts: Case, standing: Test[]): Verdict {
  const { evidence, name, broken } = facts;
  const tests = [...broken, ...standing];
  const step = stepOf(evidence.patched, tests[0]?.command ?? 0) as Step;
  const { failures: compared, written, firstTries = [] } = evidence;
  const needsRetry = among(firstTries.map(({ test }) => test));
  const tallies = new Map(
    [...compared, ...written, ...firstTries].map(({ test, after }) => [test.id, after]),
  );
  const withRate = (test: Test): string => {
    const tally = tallies.get(test.id);
    const rate = tally && isMixed(tally) ? ` (in ${tally.failed} of ${runsOf(tally)} runs)` : "";
    const parts = newlyFailedParts(evidence.baseline.tests.get(test.id), test);
    const where = parts.length > 0 ? ` in ${listOf(parts.map((it) => it || "its own body"))}` : "";
    return name.test(test) + (needsRetry(test) ? " on its first try" : where) + rate;
  };
  const headline = step.passed
    ? `${plural(tests.length, "test")} failed${whereOf(facts)}, though ${step.what}`
    : step.what + whereOf(facts);
  const lists = lines(
    broken.length > 0 && `New failures: ${listOf(broken.map(withRate))}.`,
    standing.length > 0 && `It failed at the start too, in: ${name.listOfTests(standing)}.`,
    sinceLastGood(facts, standing),
    tests.some(needsRetry) && "A test that passes only on its runner's retry has failed.",
  );
  // The command's own output would bury what is new among the known failures.
  const failures = describeFailures(tests, name) || lines(step.output, ...step.notes).join("\n");
  const detail = lines(
    headline,
    ...lists,
    clip(failures, DETAIL_CHARS),
    staleHint(facts),
    broken.length + regressed(facts, standing).length === 0 && ALLOW_KNOWN,
  );
  const repair = lines([`The check ${headline}`, ...lists].join("\n"), failures, WHAT_THE_COPY_HAS);
  return { ...REFUSED, failure: step, detail: detail.join("\n"), repair };
}

function runsFailed(facts: Case, { tally, tests, fresh }: RedRuns): Verdict {
  const { name } = facts;
  const headline = `The commands failed in ${tally.failed} of ${plural(runsOf(tally), "whole run")}${whereOf(facts)}, in: ${name.listOfTests(tests)}`;
  const cause =
    fresh.length > 0
      ? "A test that passes alone can fail by what others leave behind, so look for shared state."
      : "These tests fail at times without the patch too.";
  const failures = describeFailures(tests, name);
  const detail = lines(
    headline,
    cause,
    clip(failures, DETAIL_CHARS),
    runsOf(tally) < mostWholeRuns(fresh.length > 0) && "The time for more runs ran out.",
    fresh.length === 0 && (sinceLastGood(facts, tests) || ALLOW_KNOWN),
  );
  return { ...REFUSED, detail: detail.join("\n"), repair: lines(headline, cause, failures) };
}

function regressed({ evidence, rules }: Case, tests: Test[]): Test[] {
  const [moved, hasRegressed] = [movedTests(evidence, hasFailed), within(rules.regressions)];
  return tests.filter((test) => hasRegressed(moved.get(test.id) ?? test));
}

function sinceLastGood(facts: Case, tests: Test[]): string {
  const names = facts.name.listOfTests(regressed(facts, tests));
  return names && `What broke after --last-good is not excused: ${names}.`;
}

function whereOf({ evidence }: Case): string {
  return evidence.isEmpty ? " on a clean copy, and the patch is empty" : ON_COPY;
}

function staleHint({ evidence: { stale }, name }: Case): string | false {
  const cause = `The commands may have run older build output in place of ${name.listOfPaths(stale)}.`;
  return stale.length > 0 && `${cause} ${USE_SETUP}`;
}
