import { describe, expect, test } from "vitest";
import { caseOf, judge } from "../../src/proof/judge/judge.js";
import { proofOf } from "../../src/proof/judge/result.js";
import { editsOf } from "../../src/proof/source/test-edits.js";

const testOf = (name, status = "passed") => ({
  id: name,
  name,
  status,
  runner: "r",
  command: 0,
  file: "t",
});

/** From each test's name to its status. A name in capitals is a stand-in. */
function trial(statuses, step = {}) {
  const tests = Object.entries(statuses).map(([name, status]) => ({
    ...testOf(name, status),
    isStandIn: /^[A-Z]+$/.test(name),
  }));
  const hasFailedTests = tests.some(({ status }) => status === "failed");
  const testCount = tests.filter((each) => each.status !== "skipped" && !each.isStandIn).length;
  const run = { index: 0, command: "t", what: "`t` ended", output: "", notes: [], runners: ["r"] };
  return {
    steps: [{ ...run, passed: !hasFailedTests, hasFailedTests, testCount, ...step }],
    tests: new Map(tests.map((each) => [each.id, each])),
  };
}

/** The passes and failures before, then after. */
const seen = (name, [a, b], [c, d]) => ({
  test: testOf(name),
  before: { passed: a, failed: b },
  after: { passed: c, failed: d },
});
const [PASSES, FAILS, VARIES] = [
  [5, 0],
  [0, 5],
  [6, 6],
];
const [green, red] = [trial({ a: "passed" }), trial({ a: "failed" })];
const edit = (fields) => ({
  kind: "rewritten",
  name: "a",
  path: "t",
  lostAssertions: 0,
  oldTests: [testOf("a")],
  newTests: [testOf("a")],
  before: "",
  after: "",
  ...fields,
});
const onOldTests = (before, fields = {}) => ({
  changedTests: ["t"],
  edits: [edit(fields)],
  oldTests: { trial: red, failures: [seen("a", before, FAILS)] },
});

const LISTS =
  "wrote changedTests support harness edits suppressions stale shadowed dependencies failures written checks";
const evidenceOf = (fields) => ({
  ...Object.fromEntries(LISTS.split(" ").map((name) => [name, []])),
  prefix: "",
  commands: ["t"],
  baseline: green,
  patched: green,
  ...fields,
});

const [known, updates, changes, fix] = [
  { allowKnownFailures: true },
  { allowTestUpdates: true },
  { allowTestChanges: true },
  { requireFix: true },
];
const partlyRed = trial({ a: "failed", b: "passed" });
const stillRed = { baseline: partlyRed, patched: partlyRed, failures: [seen("a", FAILS, FAILS)] };
const ended = (step) => trial({ a: "failed", b: "passed" }, step);
const skipped = { patched: trial({ a: "skipped", b: "passed" }), changedTests: ["t"] };

test.each([
  ["a fix", { baseline: red, failures: [seen("a", FAILS, PASSES)] }, fix, "completed"],
  ["nothing to fix", {}, fix, "no_fix"],
  ["a fix seen once", { baseline: red, failures: [seen("a", [0, 1], [1, 0])] }, fix, "no_fix"],
  ["a lucky pass", { baseline: red, failures: [seen("a", VARIES, VARIES)] }, fix, "no_fix"],
  ["a flaky test", { patched: red, failures: [seen("a", VARIES, VARIES)] }, {}, "completed"],
  [
    "a flaky test that kept a later step from running",
    { patched: ended({ laterSteps: ["lint"] }), failures: [seen("a", VARIES, VARIES)] },
    {},
    "unproven",
  ],
  [
    "a known failure that did so",
    { ...stillRed, patched: ended({ laterSteps: ["lint"] }) },
    known,
    "unproven",
  ],
  [
    "a known failure that ended its runner",
    { ...stillRed, patched: ended({ bailed: true }) },
    known,
    "unproven",
  ],
  [
    "a known failure of a hook",
    { ...stillRed, patched: ended({ blocked: true }) },
    known,
    "completed",
  ],
  ["a new need for a retry", { firstTries: [seen("a", PASSES, FAILS)] }, updates, "unproven"],
  ["an old need for a retry", { firstTries: [seen("a", FAILS, FAILS)] }, {}, "completed"],
  ["a flaky test that is retried", { firstTries: [seen("a", VARIES, VARIES)] }, {}, "completed"],
  ...[
    ["a retry in place of a fix", FAILS, "unproven"],
    ["a fix of a test that needs a retry at times", VARIES, "completed"],
  ].map(([name, after, reason]) => [
    name,
    { baseline: red, failures: [seen("a", FAILS, PASSES)], firstTries: [seen("a", FAILS, after)] },
    fix,
    reason,
  ]),
  ["a test made flaky", { patched: red, failures: [seen("a", [24, 0], VARIES)] }, {}, "unproven"],
  ["a regression", { patched: red, failures: [seen("a", PASSES, FAILS)] }, known, "unproven"],
  ["a known failure", stillRed, {}, "unproven"],
  ["a known failure that is allowed", stillRed, known, "completed"],
  ...[
    ["once", [0, 1], [0, 1], "unproven"],
    ["twice", [0, 2], [0, 1], "completed"],
    ["only at times without the patch", [3, 2], FAILS, "unproven"],
    ["nearly always without the patch, in all the runs", [2, 94], [0, 96], "completed"],
  ].map(([how, before, after, reason]) => [
    `an old failure that was seen ${how}`,
    { ...stillRed, failures: [seen("a", before, after)] },
    known,
    reason,
  ]),
  ["only known failures", { ...stillRed, baseline: red, patched: red }, known, "unproven"],
  ["a failure beside new packages", { ...stillRed, dependencies: ["x.lock"] }, known, "unproven"],
  ["a known failure, which is no fix", stillRed, { ...known, ...fix }, "no_fix"],
  [
    "a known failure and a timeout",
    { ...stillRed, patched: trial({ a: "failed" }, { wasStopped: true }) },
    known,
    "unproven",
  ],
  [
    "a failure behind exit 0",
    { ...stillRed, patched: trial({ a: "failed" }, { passed: true }) },
    {},
    "unproven",
  ],
  [
    "a failure where nothing loaded before",
    { ...stillRed, baseline: trial({ LOAD: "failed" }) },
    known,
    "unproven",
  ],
  [
    "a hook that no longer fails",
    { baseline: trial({ a: "passed", HOOK: "failed" }) },
    {},
    "completed",
  ],
  ["an exit before the tests", { patched: trial({}, { runners: [] }) }, changes, "tests_changed"],
  [
    "an exit amid the tests",
    { patched: trial({ a: "passed" }, { problem: "It exited" }) },
    changes,
    "tests_changed",
  ],
  ["a project with no tests yet", { baseline: trial({}), patched: trial({}) }, {}, "completed"],
  ["a skip", skipped, updates, "tests_changed"],
  ["a skip that is allowed", skipped, changes, "completed"],
  ["a new name", { patched: trial({ b: "passed" }), changedTests: ["t"] }, updates, "completed"],
  [
    "an emptied file that counts as a test",
    { patched: trial({ t: "passed" }), changedTests: ["t"] },
    updates,
    "tests_changed",
  ],
  ...[
    ["unedited", [], "completed"],
    ["edited", [edit({ kind: "renamed", newTests: [testOf("b")] })], "tests_changed"],
  ].map(([how, edits, reason]) => [
    `a fixed test that goes on ${how} under a new name`,
    {
      baseline: red,
      patched: trial({ b: "passed" }),
      changedTests: ["t"],
      edits,
      oldTests: { trial: green, failures: [] },
    },
    updates,
    reason,
  ]),
  ["an update", onOldTests(PASSES), {}, "tests_changed"],
  ["an update that is allowed", onOldTests(PASSES), updates, "completed"],
  [
    "an update that checks less",
    onOldTests(PASSES, { lostAssertions: 1 }),
    updates,
    "tests_changed",
  ],
  ["an update that is looser", onOldTests(PASSES, { isLooser: true }), updates, "tests_changed"],
  ["an update of a test that failed", onOldTests(FAILS), updates, "tests_changed"],
  [
    "an update that needs a new harness",
    { ...onOldTests(PASSES), harness: ["x"], oldHarness: red },
    updates,
    "tests_changed",
  ],
  [
    "an old test that fails once",
    { ...onOldTests(PASSES), oldTests: { trial: red, failures: [seen("a", [24, 0], [23, 1])] } },
    {},
    "completed",
  ],
  ["older output", { stale: ["s"], withoutOutput: red }, {}, "unproven"],
  ["output that is not needed", { stale: ["s"], withoutOutput: green }, {}, "completed"],
  [
    "a suppression that is needed",
    { unsuppressed: trial({}, { passed: false }) },
    updates,
    "tests_changed",
  ],
])("%s", (_, fields, rules, reason) => {
  const verdicts = judge(evidenceOf(fields), rules);
  expect(verdicts.find(({ passed }) => !passed)?.reason ?? "completed").toBe(reason);
});

test("where no test was counted, no verdict speaks of tests that ran", () => {
  const uncounted = trial({}, { runners: [] });
  const evidence = evidenceOf({ baseline: uncounted, patched: uncounted });
  expect(judge(evidence, {})[1].detail).toContain("could not be counted");
  expect(proofOf(caseOf(evidence, {}))).toMatchObject({ tests_ran: null, fixed_tests: null });
});

test("where the set-up failed at the start, no command is said to have failed", () => {
  const baseline = { ...trial({}), steps: [], setupFailure: {} };
  const evidence = evidenceOf({ baseline, checks: [seen("a", FAILS, PASSES)] });
  expect(judge(evidence, fix)[2].detail).toBe("Without the change, --setup failed");
});

test("a test that a crash kept from running shows a fix, but is not called fixed", () => {
  const baseline = trial({}, { passed: false, problem: "It exited" });
  const evidence = evidenceOf({ baseline, failures: [seen("a", FAILS, PASSES)] });
  expect(judge(evidence, fix)[2].detail).toContain("failed or could not run");
  expect(proofOf(caseOf(evidence, {})).fixed_tests).toEqual([]);
});

test.each([
  [[], true],
  [[edit({ kind: "added", path: "t/b.c", oldTests: [], newTests: [] })], false],
])("a test that is named after its file follows only an unedited move: %#", (edits, passed) => {
  const only = (name) => ({
    ...green,
    tests: new Map([[name, { ...testOf(name), file: undefined }]]),
  });
  const sides = { baseline: only("a"), patched: only("b") };
  const evidence = evidenceOf({ ...sides, changedTests: ["t/a.c", "t/b.c"], edits });
  expect(judge(evidence, updates)[1].passed).toBe(passed);
});

test("20,000 long names make a short result, with the true count", () => {
  const names = Array.from({ length: 20_000 }, (_, index) => `${index} ${"ü".repeat(400)}`);
  const all = (status) => trial(Object.fromEntries(names.map((name) => [name, status])));
  const failures = names.map((name) => seen(name, FAILS, PASSES));
  const evidence = evidenceOf({ baseline: all("failed"), patched: all("passed"), failures });
  const proof = proofOf(caseOf(evidence, {}));
  expect(proof.counts.fixed_tests).toBe(20_000);
  expect(Buffer.byteLength(JSON.stringify(proof))).toBeLessThan(20_000);
});

test.each([
  [{ a: "passed" }, ["New tests that never ran: takes (t)."]],
  [{ a: "passed", "takes 1": "passed" }, []],
])("of a test with a computed title, the run %j gives the notes %j", (statuses, notes) => {
  const edits = [edit({ kind: "added", name: "takes", oldTests: [], newTests: [] })];
  const evidence = evidenceOf({ patched: trial(statuses), changedTests: ["t"], edits });
  expect(proofOf(caseOf(evidence, {})).caveats).toEqual(notes);
});

test("time is not blamed where a timeout with the patch left nothing to repeat", () => {
  const patched = trial({ a: "passed", b: "failed" }, { wasStopped: true });
  const evidence = evidenceOf({ baseline: red, patched, failures: [seen("a", [0, 1], [1, 0])] });
  expect(proofOf(caseOf(evidence, {})).caveats).toEqual([]);
});

test.each([
  ["assertion", { mayBeLooser: true }, PASSES, false, "unpinned"],
  ["assertion", { onlyDrops: "names" }, PASSES, false, "unpinned"],
  ["assertion", {}, PASSES, true, "unpinned"],
  [
    "error",
    { onlyDrops: "values", oldTests: [], newTests: [], before: "1" },
    PASSES,
    false,
    "unpinned",
  ],
  ["error", { onlyDrops: "values" }, PASSES, true, "unpinned"],
  ["error", { mayBeLooser: true, onlyDrops: "names" }, PASSES, true, "unpinned"],
  ["load", { mayBeLooser: true }, PASSES, true, "refactored"],
  ["assertion", { mayBeLooser: true }, FAILS, true, "behaviour"],
  ["assertion", { mayBeLooser: true }, [0, 0], true, "unknown"],
])(
  "an update after a failed %s, by %j, with %j on the old code",
  (kind, fields, onOldCode, passed, label) => {
    const old = trial({ a: "failed" });
    old.tests.get("a").failure = { kind, message: "" };
    const evidence = evidenceOf({
      ...onOldTests(PASSES, fields),
      oldTests: { trial: old, failures: [seen("a", PASSES, FAILS)] },
      written: [seen("a", onOldCode, PASSES)],
    });
    const { updated_tests, caveats } = proofOf(caseOf(evidence, updates));
    expect([judge(evidence, updates)[1].passed, updated_tests[0].kind]).toEqual([passed, label]);
    expect(caveats.join().includes("with or without it: a")).toBe(label === "unpinned");
  },
);

test.each([
  [{ a: "passed", "a/2": "passed" }, ["a/2"]],
  [{ "a/2": "passed" }, []],
])("a further case of a rewritten test is new, unless it replaces one: %j", (statuses, names) => {
  const edits = [edit({ newTests: Object.keys(statuses).map((name) => testOf(name)) })];
  const evidence = evidenceOf({ patched: trial(statuses), changedTests: ["t"], edits });
  expect(proofOf(caseOf(evidence, updates)).new_tests).toEqual(names);
});

test("a new test with no run on the old code is not said to pass there", () => {
  const patched = trial({ a: "passed", b: "passed" });
  const detail = (before) =>
    judge(evidenceOf({ patched, written: [seen("b", before, PASSES)] }), fix).at(-1).detail;
  expect(detail([0, 0])).toContain("no run of b came to an end");
  expect(detail(PASSES)).toContain("The commands pass without the change");
});

test("a test that only has a new name is neither fixed nor new", () => {
  const sides = { patched: trial({ b: "passed" }), written: [seen("b", FAILS, PASSES)] };
  const proof = proofOf(caseOf(evidenceOf({ ...sides, changedTests: ["t"] }), updates));
  expect(proof).toMatchObject({ fixed_tests: [], new_tests: [], lost_tests: [] });
});

describe("what is shown of an updated test", () => {
  /** Each file's 1 becomes a 2. */
  function shown(files, ...own) {
    const texts = Object.entries<string>(files).map(([path, before]) => ({
      path,
      before,
      after: before.replaceAll("1", "2"),
    }));
    const others = editsOf(texts).map((each) => ({ ...each, oldTests: [], newTests: [] }));
    const fields = { edits: [...own, ...others], written: [seen("a", FAILS, PASSES)] };
    const evidence = evidenceOf({ ...onOldTests(PASSES), ...fields });
    return proofOf(caseOf(evidence, updates)).updated_tests.map(({ after }) => after);
  }

  test("is its snapshot too, where its code has changed", () => {
    const files = { "t.snap": "exports[`a 0`] = `1`;\n\nexports[`b 0`] = `1`;\n" };
    expect(shown(files, edit({ after: "code" }))).toEqual(["code\n\nexports[`a 0`] = `2`;"]);
  });

  test("is the call of the macro that makes it", () => {
    const example = "/// ```\n/// assert_eq!(f(), 1);\n/// ```\nfn f() -> u8 { 1 }\n";
    const module = "#[cfg(test)]\nmod tests {\nt!(a: 1);\nt!(b: 1);\n}\n";
    expect(shown({ "lib.rs": example + module })).toEqual(["t!(a: 2);"]);
    expect(shown({ "lib.rs": example })).toEqual([]);
  });

  test("is nothing, where only a setting has changed", () => expect(shown({})).toEqual([]));
});
