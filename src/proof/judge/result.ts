/** The result's `proof`, and what the model is told of a proof that passes. */
import type { Proof } from "../../protocol/events.js";
import { clip, listOf, oneLine, plural } from "../../util/text.js";
import type { Edit, Test, Trial } from "../evidence.js";
import {
  among,
  failedByItself,
  hasRun,
  isCommand,
  stepOf,
  stepPassed,
  trialPassed,
  without,
} from "../outcomes.js";
import { failsWithoutFix } from "./assess.js";
import { causesIn } from "./causes.js";
import { isInexact, isWeakened, succession, testsVerdict } from "./tests-intact.js";
import { type Case, cutShort, describeCut, lines } from "./verdict.js";

const MAX_LISTED = 200;
/** With these, the longest result stays well under 256 KB. */
const MAX_NAME = 300;
const MAX_LIST_CHARS = 16_000;
const MAX_SHOWN_TEXT = 24_000;

const shortName = (name: string): string => oneLine(name, MAX_NAME);

/** The `proof` of a run whose final patch was never tried. */
export function proofOfStart(commands: string[], baseline?: Trial, flaky?: string[]): Proof {
  const before = (index: number) => outcomeOfStep(baseline, index);
  return {
    before: outcomeOf(baseline),
    after: null,
    commands: commands.map((command, index) => ({ command, before: before(index), after: null })),
    tests_ran: null,
    changed_tests: [],
    fixed_tests: null,
    lost_tests: null,
    new_tests: null,
    failing_tests: null,
    known_failures: null,
    flaky_tests: flaky?.slice(0, MAX_LISTED).map(shortName) ?? null,
    updated_tests: [],
    unneeded_changes: null,
    suppressions: [],
    caveats: [],
    counts: flaky ? { flaky_tests: flaky.length } : {},
  };
}

/** `reasons` are the model's for rewriting a file, by its path from the workspace. */
export function proofOf(facts: Case, reasons: ReadonlyMap<string, string> = new Map()): Proof {
  const { evidence, name, ran } = facts;
  const { baseline, patched, hunks } = evidence;
  const counts: Proof["counts"] = {};
  const cut = <Item>(key: string, items: Item[], room = MAX_LIST_CHARS): Item[] => {
    counts[key] = items.length;
    let left = room;
    return items.slice(0, MAX_LISTED).filter((item) => {
      left -= Buffer.byteLength(JSON.stringify(item));
      return left >= 0;
    });
  };
  const names = (key: string, tests: Test[]): string[] | null =>
    ran === null && tests.length === 0 ? null : cut(key, name.tests(tests).map(shortName));
  const shown = <Place extends { path: string }>(places: Place[]): Place[] =>
    places.map((place) => ({ ...place, path: name.path(place.path) }));
  // A crash shows that something was wrong, but not which of the tests behind it would have failed.
  const unreached = evidence.failures
    .map(({ test }) => test)
    .filter(({ id, command }) => !baseline.tests.has(id) && stepOf(baseline, command)?.problem);
  const { lost, successors } = succession(facts);
  const start = proofOfStart(evidence.commands, baseline);
  // Commands that exit 0 before any test has run have not passed.
  const ranTests = testsVerdict({ ...facts, rules: { ...facts.rules, allowTestChanges: true } });
  return {
    before: start.before,
    after: ranTests.passed ? outcomeOf(patched) : "failed",
    commands: start.commands.map((each, at) => ({ ...each, after: outcomeOfStep(patched, at) })),
    tests_ran: ran,
    changed_tests: cut("changed_tests", evidence.changedTests.map(name.path).sort()),
    fixed_tests: names("fixed_tests", without(facts.fixed, [...unreached, ...successors])),
    lost_tests: names("lost_tests", lost),
    new_tests: names("new_tests", without(facts.added, successors)),
    failing_tests: names("failing_tests", facts.broken),
    known_failures: names("known_failures", facts.known),
    flaky_tests: names("flaky_tests", facts.flaky),
    updated_tests: cut("updated_tests", updatedTests(facts, reasons), 2 * MAX_SHOWN_TEXT),
    unneeded_changes: hunks ? cut("unneeded_changes", shown(hunks.unneeded)) : null,
    suppressions: cut("suppressions", shown(evidence.suppressions)),
    caveats: [...gapsInTests(facts), ...gapsInRuns(facts)],
    counts,
  };
}

/** What the model can still mend, each in a paragraph. It holds no text from a trial. */
export function adviceOn(facts: Case): string[] {
  const { evidence, name } = facts;
  const places = (list: { path: string; line: number }[]): string =>
    listOf(list.map(({ path, line }) => `${name.path(path)}:${line}`));
  const unneeded = evidence.hunks?.unneeded ?? [];
  return lines(
    // Where the edits to the tests were refused, the repair has said so.
    ...(testsVerdict(facts).passed ? gapsInTests(facts) : []),
    unneeded.length > 0 && `No fixed or new test needs the changes at ${places(unneeded)}.`,
    evidence.suppressions.length > 0 &&
      `The patch switches a check off at ${places(evidence.suppressions)}.`,
  );
}

function outcomeOf(trial: Trial | undefined): Proof["before"] {
  return trial ? (trialPassed(trial) ? "passed" : "failed") : null;
}

function outcomeOfStep(trial: Trial | undefined, command: number): Proof["before"] {
  const step = trial && stepOf(trial, command);
  return step ? (stepPassed(step) ? "passed" : "failed") : null;
}

function updatedTests(facts: Case, reasons: ReadonlyMap<string, string>): Proof["updated_tests"] {
  const { evidence, name, outdated } = facts;
  const isUnpinned = among(facts.unpinned);
  const fails = failsWithoutFix(evidence);
  const { causeOf, withSnapshots } = causesIn(evidence.edits);
  const edits = evidence.edits
    .filter(({ kind }) => kind === "rewritten" || kind === "renamed")
    .filter(({ newTests }) => newTests.some(hasRun));
  const isEdited = new Set(edits.flatMap(({ oldTests }) => oldTests.map(({ id }) => id)));
  // These tests follow the change through another file, such as a snapshot.
  const others = outdated
    .filter((test) => !isCommand(test) && !isEdited.has(test.id))
    .filter((test) => fails(test) || isUnpinned(test))
    .flatMap((test) => {
      const cause = causeOf(test);
      return cause ? { ...cause, name: name.test(test), oldTests: [test], newTests: [test] } : [];
    });
  const kindOf = (oldTests: Test[], newTests: Test[]) => {
    if (newTests.some(fails)) return "behaviour";
    if (newTests.some((test) => hasRun(test) && fails(test) === undefined)) return "unknown";
    return oldTests.some(isUnpinned) ? "unpinned" : "refactored";
  };
  const all = [...edits.map(withSnapshots), ...others];
  const room = Math.max(200, Math.min(2000, Math.floor(MAX_SHOWN_TEXT / 2 / all.length)));
  return all.map(({ name: own, path, oldTests, newTests, before, after }) => ({
    name: oneLine(newTests.length === 1 ? name.tests(newTests).join() : own, MAX_NAME),
    path: name.path(path),
    kind: kindOf(oldTests, newTests),
    reason: oneLine(reasons.get(name.path(path)) ?? "", 2 * MAX_NAME) || null,
    before: clip(before, room),
    after: clip(after, room),
  }));
}

function gapsInTests(facts: Case): string[] {
  const { evidence, name, ran } = facts;
  const fails = failsWithoutFix(evidence);
  const added = evidence.edits.filter(({ kind, name, path }) => kind === "added" && name !== path);
  const gap = (edits: Edit[], what: string): string | false => {
    const tests = edits.map((edit) => `${oneLine(edit.name, MAX_NAME)} (${name.path(edit.path)})`);
    return edits.length > 0 && `${what}: ${listOf(tests)}.`;
  };
  // A title that the code computes is not found in the source, but its test is new in that file.
  const unplaced = without(
    facts.added,
    evidence.edits.flatMap(({ newTests }) => newTests),
  );
  const mayHaveRun = ({ path, newTests }: Edit): boolean =>
    newTests.length > 0 ? newTests.some(hasRun) : unplaced.some(({ file = path }) => file === path);
  const neverRan = added.filter((edit) => ran !== null && !mayHaveRun(edit));
  const idle = added.filter(
    ({ newTests }) => newTests.length > 0 && newTests.every((test) => fails(test) === false),
  );
  return lines(
    gap(neverRan, "New tests that never ran"),
    evidence.changesCode && gap(idle, "New tests that pass without the change"),
    gap(evidence.edits.filter(isWeakened), "Tests that check less than they did"),
    gap(evidence.edits.filter(isInexact), "Tests whose new assertion accepts more than one result"),
    facts.unpinned.length > 0 &&
      `Tests that the change broke, and that now pass with or without it: ${listOf(name.tests(facts.unpinned).map(shortName))}.`,
  );
}

function gapsInRuns({ evidence, name, unconfirmed, known }: Case): string[] {
  const { baseline, patched, hunks, dependencies } = evidence;
  const gitFault = baseline.gitFault ?? patched.gitFault;
  const cut = cutShort(patched).filter(({ index }) => known.some((it) => it.command === index));
  const isRepeated = !patched.setupFailure && !patched.steps.some(failedByItself);
  return lines(
    ...(evidence.gaps ?? []),
    gitFault &&
      `Git in the copies could not be updated (${gitFault}), so a check that asks git may be wrong.`,
    ...cut.map((step) => `A known failure ${describeCut(step)}.`),
    dependencies.length > 0 &&
      `The trials with and without the change to ${name.listOfPaths(dependencies)} used the same installed packages.`,
    isRepeated &&
      unconfirmed.length > 0 &&
      `These failed without the change and pass with it, but there was no time to rule out chance: ${listOf(name.tests(unconfirmed).map(shortName))}.`,
    Boolean(hunks?.untried) &&
      `It was not tried whether the tests need ${plural(hunks?.untried ?? 0, "more hunk")}.`,
  );
}
