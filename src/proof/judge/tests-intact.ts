/** Did the tests run, and does the patch pass without what it did to them? */

import { parse } from "node:path";
import { groupBy } from "../../util/group-by.js";
import { clip, firstLine, listOf, plural } from "../../util/text.js";
import type { Edit, Evidence, Step, Test, Trial } from "../evidence.js";
import {
  among,
  hasFailed,
  hasRun,
  isCommand,
  movedTests,
  stepOf,
  stepPassed,
  testsOf,
  without,
  worseIn,
} from "../outcomes.js";
import {
  type Case,
  DETAIL_CHARS,
  describeFailures,
  describeRun,
  lines,
  type Verdict,
} from "./verdict.js";

const GATE = "tests-intact";
const REFUSED = { gate: GATE, passed: false, reason: "tests_changed" } as const;
const WITH_OLD_TESTS = " with the test files as they were at the start";
const UNCOUNTED = "The tests could not be counted, so an update cannot be told from a skip";
const ALLOW_ALL = "If this is meant, a maintainer can add --allow-test-changes.";
const ALLOW_UPDATES =
  "If tests are meant to follow the change, add --allow-test-updates; to allow any edit, add --allow-test-changes. If a file is no test, take it out with `!GLOB` under the policy's `test_files`.";
const KEEP_TESTS =
  "You may add tests. The existing tests, with their fixtures, snapshots, settings and scripts, must still run and pass as they were. Put them back and fix the code; if the task cannot be done that way, report failure.";
const KEEP_CHECKS =
  "You may rewrite a test that passed at the start, if it still runs and checks no less. Every other test must pass as it was, and no check may be switched off. Undo the rest and fix the code; if the task cannot be done that way, report failure.";

export function testsVerdict(facts: Case): Verdict {
  const { rules } = facts;
  const fault = whyNoTestCounts(facts);
  if (fault) {
    const repair = [`${fault}.`, "The checks must run the tests to their end."];
    return { ...REFUSED, detail: fault, repair };
  }
  const objection = suppressed(facts) ?? failsWithOldTests(facts) ?? lostTests(facts);
  if (objection === undefined) return { gate: GATE, passed: true, detail: whatHolds(facts) };
  const headline = firstLine(objection);
  if (rules.allowTestChanges) {
    const detail = `${headline}, which --allow-test-changes allows`;
    const warning = `${headline}. Review the changes to the tests.`;
    return { gate: GATE, passed: true, detail, warning };
  }
  const hint = rules.allowTestUpdates || suppressed(facts) ? ALLOW_ALL : ALLOW_UPDATES;
  const repair = [objection, rules.allowTestUpdates ? KEEP_CHECKS : KEEP_TESTS];
  return { ...REFUSED, detail: `${clip(objection, 2 * DETAIL_CHARS)}\n${hint}`, repair };
}

/** No rule allows these. */
function whyNoTestCounts({ evidence: { baseline, patched }, rules }: Case): string | undefined {
  const problem = patched.steps.find((step) => step.problem)?.problem;
  if (problem) return problem;
  if (rules.testReport && !patched.steps.some(({ hasReport }) => hasReport)) {
    return `The commands wrote no test report that matches ${rules.testReport}`;
  }
  const isEmptied = ({ index, runners, testCount, hasReport, hasFailedTests }: Step): boolean => {
    const earlier = stepOf(baseline, index);
    // A project may have no tests yet, for this runner or at all.
    const hadNone = earlier && stepPassed(earlier) && earlier.testCount === 0 && !hasReport;
    const hasRunner = runners.length > 0 || (earlier?.runners.length ?? 0) > 0;
    return hasRunner && testCount === 0 && !hasFailedTests && !hadNone;
  };
  const empty = patched.steps.find(isEmptied);
  return empty && `No test ran, though ${empty.what}`;
}

function suppressed({ evidence, name, flaky }: Case): string | undefined {
  const { unsuppressed, patched, suppressions } = evidence;
  const [step] = unsuppressed ? worseIn(unsuppressed, patched, flaky) : [];
  if (!step) return undefined;
  const places = suppressions.map(({ path, line, text }) => `${name.path(path)}:${line} (${text})`);
  return `\`${step.command}\` passes only because the patch switches a check off: ${listOf(places)}`;
}

function failsWithOldTests(facts: Case): string | undefined {
  const { evidence, rules, name, editedToPass, outdated, ran, flaky } = facts;
  const { changedTests, support, harness, oldTests, oldHarness, patched, edits } = evidence;
  const only = (paths: string[]) =>
    `The commands pass only with the changes to ${name.listOfPaths(paths)}`;
  const refusal = (tests: Test[], why?: string): string => {
    const old = oldTests?.trial;
    const named = tests.filter((test) => !isCommand(test));
    const command = tests.find(isCommand)?.command ?? -1;
    const failed = old && (old.setupFailure ?? stepOf(old, command));
    const oldForms = named.flatMap(({ id }) => old?.tests.get(id) ?? []);
    return lines(
      why,
      only(changedTests),
      failed && describeRun(failed, WITH_OLD_TESTS),
      named.length > 0 && `Without them, these do not pass: ${name.listOfTests(named)}`,
      describeFailures(oldForms, name),
    ).join("\n");
  };
  if (editedToPass.length + outdated.length === 0) return undefined;
  if (!rules.allowTestUpdates) return refusal([...editedToPass, ...outdated]);

  // A linter that failed on a file of counted tests is no test that was edited to pass.
  const unfixed = editedToPass.filter((test) => !isCommand(test) || !ran || support.length > 0);
  if (unfixed.length > 0) {
    const tests = name.listOfTests(unfixed);
    return refusal(unfixed, `What failed at the start passes only after its edit: ${tests}`);
  }
  if (!ran) return refusal(outdated, UNCOUNTED);
  if (oldHarness && worseIn(oldHarness, patched, flaky).length > 0) return only(harness);
  // Unless CI is set, a runner writes the snapshot that it lacks, and the test passes.
  const hasWritten = patched.steps.some(({ wroteSnapshots }) => wroteSnapshots);
  if (hasWritten || evidence.wrote.some((path) => path.endsWith(".snap"))) {
    return refusal(
      outdated,
      "The patch lacks snapshots, which the commands wrote and did not check",
    );
  }
  const weakened = edits.filter(isWeakened).map(({ name: test, path, kind, isSkipped }) => {
    const what = kind === "removed" ? "removed" : isSkipped ? "skipped" : "checks less";
    return `${test} in ${name.path(path)} (${what})`;
  });
  if (weakened.length > 0) {
    return refusal(outdated, `An update may not weaken a test: ${listOf(weakened)}`);
  }
  const loosened = loosenedTests(facts);
  if (loosened.length === 0) return undefined;
  const why = "An update may not blunt a test until it passes on both the old and the new code";
  return refusal(loosened, `${why}: ${name.listOfTests(loosened)}`);
}

/** A test that only gets another input, or stops using what was removed, is not among them. */
function loosenedTests({ evidence: { edits }, unpinned }: Case): Test[] {
  const reachOf = (isSuspect: (edit: Edit) => unknown) => {
    const suspects = edits.filter(isSuspect);
    const reachesAll = suspects.some(({ oldTests }) => oldTests.length === 0);
    return reachesAll ? () => true : among(suspects.flatMap(({ oldTests }) => oldTests));
  };
  const evadesAssertion = reachOf(({ mayBeLooser, onlyDrops }) => mayBeLooser || onlyDrops);
  // Within a test, a value may go with a parameter that the change removes.
  const evadesError = reachOf((it) => it.onlyDrops === "values" && it.oldTests.length === 0);
  return unpinned.filter((test) =>
    test.failure?.kind === "assertion" ? evadesAssertion(test) : evadesError(test),
  );
}

function lostTests(facts: Case): string | undefined {
  const lost = facts.name.tests(succession(facts).lost);
  const headline = `${plural(lost.length, "test")} ran at the start and no longer: ${listOf(lost)}`;
  return lost.length > 0 ? headline : undefined;
}

/** Under `--allow-test-updates`, a test that goes on under another name is not lost. */
export function succession({ evidence, rules, lost }: Case) {
  return rules.allowTestUpdates
    ? findSuccessors(evidence, without(lost, [...movedTests(evidence, hasFailed).values()]))
    : { lost, successors: [] };
}

function whatHolds({
  evidence: { changedTests },
  name,
  ran,
  outdated,
  editedToPass,
}: Case): string {
  const files = name.listOfPaths(changedTests);
  return lines(
    changedTests.length === 0
      ? "No test file changed"
      : outdated.length + editedToPass.length > 0
        ? `Tests were updated in ${files}, which --allow-test-updates allows`
        : `The changes to ${files} hide no failure`,
    ran === null
      ? "The tests could not be counted: only the commands' exit codes are known"
      : `${plural(ran, "test")} ran, and none was lost`,
  ).join(". ");
}

/** A new result may allow no exact assertion, as a float or a time does. It must tell old from new. */
export const isInexact = ({ isLooser, isAlone, rejectsOldCode }: Edit): boolean =>
  Boolean(isLooser && isAlone && rejectsOldCode);

export function isWeakened(edit: Edit): boolean {
  const { kind, lostAssertions, isSkipped, isLooser = false } = edit;
  return kind !== "added" && (lostAssertions > 0 || isSkipped || (isLooser && !isInexact(edit)));
}

/** Each test that is new with the patch can take the place of one that passed at the start, or passes unedited. */
function findSuccessors(evidence: Evidence, lost: Test[]) {
  const { baseline, patched, oldTests, edits, changedTests } = evidence;
  /** Those of tests that passed at the start, which are neither new nor fixed. */
  const successors: Test[] = [];
  if (lost.length === 0 || changedTests.length === 0) return { lost, successors };
  const editOf = new Map<string, Edit>();
  for (const edit of edits) {
    for (const { id } of [...edit.oldTests, ...edit.newTests]) editOf.set(id, edit);
  }
  // node:test lists a file with no tests as one test, which has the file's name.
  const isFree = ({ id, name, file }: Test): boolean =>
    editOf.get(id)?.kind !== "added" && !`/${file}`.endsWith(`/${name}`);
  const heirs = new Set(
    testsOf(patched, (test) => hasRun(test) && !baseline.tests.has(test.id) && isFree(test)),
  );
  const mayGoOn = ({ id }: Test): boolean => {
    const edit = editOf.get(id);
    const isSkipped = patched.tests.has(id);
    const passedIn = (trial?: Trial): boolean => trial?.tests.get(id)?.status === "passed";
    const hasPassed = passedIn(baseline) || (!edit && passedIn(oldTests?.trial));
    return hasPassed && !isSkipped && !(edit && isWeakened(edit));
  };
  const isMerged = (edit?: Edit): boolean =>
    edit?.kind === "renamed" && edit.newTests.filter(hasRun).length >= edit.oldTests.length;
  // Two tests that the source shows to have become one need no successor each.
  const left = new Set(lost.filter((test) => !(mayGoOn(test) && isMerged(editOf.get(test.id)))));
  const unedited = changedTests.filter((path) => !edits.some((edit) => edit.path === path));
  const movedFiles = new Set(unedited.map((path) => parse(path).name));
  const likenesses: ((test: Test) => unknown)[] = [
    ({ name }) => name.split(/ > |::/).at(-1),
    ({ id }) => editOf.get(id),
    // The values of a parametrised test, or the title of a suite, are a part of the name.
    ({ name }) => name.replace(/ ?[[(/].*/s, ""),
    ({ file }) => file,
    // A program that is one test, as under CTest, is named after its file.
    ({ name, file }) => (!file && movedFiles.has(name)) || undefined,
  ];
  for (const keyOf of likenesses) {
    const pools = groupBy([...heirs], keyOf);
    pools.delete(undefined);
    for (const test of left) {
      const heir = mayGoOn(test) ? pools.get(keyOf(test))?.pop() : undefined;
      if (!heir) continue;
      heirs.delete(heir);
      left.delete(test);
      if (baseline.tests.get(test.id)?.status === "passed") successors.push(heir);
    }
  }
  return { lost: [...left], successors };
}
