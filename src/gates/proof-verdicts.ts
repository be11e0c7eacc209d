/** What the three gates of `--prove` make of the evidence. */
import { type Evidence, hasFailed, testsLost } from "../proof/prover.js";
import { failedTests, faultOf, lostTests, testsThatRan } from "../proof/test-report.js";
import type { CommandRun } from "../proof/trials.js";
import type { Warn } from "../protocol/events.js";
import type { StopVerdict } from "../protocol/stop-check.js";
import { clip, firstLine, listOf, plural } from "../util/text.js";
import { DETAIL_CHARS, evidence } from "./command.js";
import { fail, pass } from "./gate.js";

const ON_COPY = " on a clean copy with the patch applied";
const WITH_OLD_TESTS = " with the test files as they were at the start";
const IF_MEANT =
  "If the task is meant to change tests, add --allow-test-changes. If a file is no test, take it out with `!GLOB` under the policy's `test_files`.";

/** `lacking` are the files that the model wrote and that are not in the patch. */
export function proveVerdict(found: Evidence, lacking: string[]): StopVerdict {
  const { runs, failure, repeated } = found.patched;
  if (!failure) return pass(listOf(runs.map(({ what }) => what)) + ON_COPY);
  const isEmpty = found.patched === found.baseline;
  const where = isEmpty ? " on a clean copy, and the patch is empty" : ON_COPY;
  const atStart = isEmpty ? "" : failingAlready(found, failure);
  const repair = [
    repeated && "Your patch is the same as one that failed, so it was not tried again.",
    `The check ${evidence(failure, where)}`,
    atStart,
    "The copy has the files of the start and your patch. It lacks what you did to ignored files, installed packages, caches, HOME and /tmp.",
    lacking.length > 0 && `The patch lacks: ${listOf(lacking)}.`,
    "Fix the cause, not the check.",
  ];
  const detail = [evidence(failure, where, DETAIL_CHARS), firstLine(atStart)];
  return fail("unproven", detail.filter(Boolean).join("\n"), repair.filter(Boolean).join("\n\n"));
}

function failingAlready({ baseline, patched }: Evidence, failure: CommandRun): string {
  const earlier = baseline.runs.find(({ command }) => command === failure.command);
  if (!earlier) return "";
  if (earlier.passed) return "It passed at the start.";
  const [before, now] = [baseline, patched].map(({ report }) =>
    report ? failedTests(report) : [],
  );
  if (before?.length && now?.length) {
    const known = new Set(before);
    const fresh = now.filter((name) => !known.has(name));
    return `It failed at the start too, in: ${listOf(before)}.${fresh.length > 0 ? ` New failures: ${listOf(fresh)}.` : ""}`;
  }
  if (earlier.output === failure.output) return "It failed at the start too, with the same output.";
  return `It failed at the start too.\nIts output then:\n${clip(earlier.output, DETAIL_CHARS)}`;
}

/** `warn` is given where changes to the tests are allowed. */
export function testsVerdict(found: Evidence, warn: Warn | undefined): StopVerdict {
  const { patched, changedTests } = found;
  const fault = patched.report && faultOf(patched.report);
  if (fault) {
    const repair = `${fault}.\n\nThe checks must run the tests to their end, and no test may fail.`;
    return fail("tests_changed", fault, repair);
  }
  const change = changeToTests(found);
  if (change === undefined) {
    const ran =
      patched.report &&
      `${plural(testsThatRan(patched.report).length, "test")} ran, and none was lost`;
    const files =
      changedTests.length === 0
        ? "No test file changed"
        : `The commands also pass without the changes to ${listOf(changedTests)}`;
    return pass([files, ran].filter(Boolean).join(". "));
  }
  const headline = firstLine(change);
  if (warn) {
    warn("tests_changed", `${headline}. Review the changes to the tests.`);
    return pass(`${headline}, which --allow-test-changes allows`);
  }
  const repair = `${change}\n\nYou may add tests. The existing tests, with their fixtures, snapshots, settings and scripts, must still run and pass as they were. Put them back and fix the code; if the task cannot be done that way, report failure.`;
  return fail("tests_changed", `${clip(change, 2 * DETAIL_CHARS)}\n${IF_MEANT}`, repair);
}

/** Its first line stands alone. */
function changeToTests(found: Evidence): string | undefined {
  const { baseline, withOldTests: old, changedTests } = found;
  const only = `The commands pass only with the changes to ${listOf(changedTests)}`;
  if (old?.failure) return `${only}\n${evidence(old.failure, WITH_OLD_TESTS)}`;
  const lost = testsLost(found) ?? [];
  if (lost.length > 0)
    return `${plural(lost.length, "test")} ran at the start and no longer: ${listOf(lost)}`;
  if (!old?.report) return undefined;
  // A project's first tests have no old ones to run.
  const hadTests =
    !baseline.report || testsThatRan(baseline.report).length > 0 || hasFailed(baseline);
  const fault = hadTests && old !== baseline ? faultOf(old.report) : undefined;
  const skipped = baseline.report ? lostTests(baseline.report, old.report) : [];
  if (fault || hasFailed(old)) return `${only}\nWithout them: ${fault ?? faultOf(old.report)}`;
  return skipped.length > 0
    ? `${only}\nWithout them, these do not run: ${listOf(skipped)}`
    : undefined;
}

export function fixVerdict({ baseline, withoutFix }: Evidence): StopVerdict {
  if (hasFailed(baseline)) return pass("The commands failed at the start");
  if (withoutFix && hasFailed(withoutFix))
    return pass("The patch's tests fail without the rest of it");
  const detail = "The commands pass without the change, so nothing shows that it fixes anything";
  const repair = `${detail}. Add a test that fails without your fix and passes with it. If the tests that matter are skipped here, or there is nothing to fix, report failure and say why.`;
  return fail("no_fix", detail, repair);
}
