/** What `--last-good` must not blame, and what the model must not be shown. */
import { expect } from "vitest";
import { progressOf } from "../../../src/output/progress.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { failingOnce, NODE_SUM, nodeTests, POLICY, write } from "../proof/support.js";
import { GREEN, history, RIGHT, start, TESTS, told, trials, WRONG } from "./red-start.js";

const test = testWithSandbox();

test("a test that prints a hidden file does not show it to the model", async () => {
  const leak = 'assert.fail(require("fs").readFileSync("private.txt", "utf8") + "!")';
  const policy = `${POLICY}deny:\n  - read: private.txt\n`;
  const files = {
    ...GREEN,
    "ci.yaml": policy,
    "private.txt": "HUSH",
    [TESTS]: nodeTests({ leak }),
  };
  const stopped = await start(repository(files));
  expect(told(stopped)).toContain("in: leak");
  expect(told(stopped)).not.toContain("HUSH");
});

const CRASH = { "sum.js": "(" };
const renamed = { [TESTS]: NODE_SUM[TESTS].replace("adds", "sums") };
const added = { "test/new.test.js": nodeTests({ never: "assert.fail()" }) };
const broken = { "sum.js": WRONG };
const needs = (version) => ({ "requirements.txt": `lib==${version}\n` });
const manifest = (own, lib) => ({
  "package.json": JSON.stringify({ version: `${own}.0.0`, dependencies: { lib: `${lib}.0.0` } }),
});
test.each([
  ["skips a commit that does not load", [{}, CRASH, { "sum.js": RIGHT }, { "sum.js": WRONG }], 4],
  ["blames none that follows such a commit", [CRASH, { "sum.js": WRONG }], /not be judged/],
  ["blames the commit that adds a failing test", [{}, added, {}], 2],
  ["blames no renaming of a failing test", [{ "sum.js": WRONG }, renamed], /not be judged/],
  ["blames no break that was mended", [broken, {}, {}, {}, { "sum.js": RIGHT }, {}, broken], 7],
  ["blames none if an upgrade followed", [broken, needs("2.0")], /requirements.txt has changed/],
  ["blames a commit before a release", [{ ...broken, ...manifest(1, 1) }, manifest(2, 1)], 1],
  [
    "blames none before an upgrade on one line",
    [{ ...broken, ...manifest(1, 1) }, manifest(2, 2)],
    /package.json has/,
  ],
  ["blames a commit after an upgrade", [needs("2.0"), broken, {}], 2],
])("--last-good %s", async (_, steps, expected) => {
  const { project, ids } = history(GREEN, ...steps);
  const { result, warnings } = await start(project, ["--last-good", ids[0]]);
  expect(result.culprit).toBe(ids[expected] ?? null);
  if (!ids[expected]) expect(warnings.no_culprit).toMatch(expected);
});

test("--last-good judges a test that needs another by the whole suite", async () => {
  const adds = 'assert.equal(require("../sum.js").sum(global.one, 2), 3)';
  const files = { ...GREEN, [TESTS]: nodeTests({ prepares: "global.one = 1", adds }) };
  const { project, ids } = history(files, {}, broken, {});
  expect((await start(project, ["--last-good", ids[0]])).result.culprit).toBe(ids[2]);
});

test.each([
  ["fails too", (ids) => ids[0], /outside the code/],
  ["is missing", () => "0".repeat(40), /not a commit in this checkout/],
  ["is no ancestor", (_, git) => git("commit-tree", "-m", "x", "HEAD^{tree}").trim(), /ancestor/],
])("a --last-good that %s is a warning", async (_, choose, warning) => {
  const { project, ids } = history(GREEN, {});
  const flags = ["--prove", "false", "--last-good", choose(ids, project.git)];
  const { result, warnings } = await start(project, flags);
  expect([result.culprit, result.turns]).toEqual([null, 1]);
  expect(warnings.no_culprit).toMatch(warning);
});

test("a pass on a used copy is followed up, and counts if a new copy passes too", async () => {
  const { rule, command } = await failingOnce((call) => call === 3 || call === 12);
  const seldom = await start(repository({ "ci.yaml": POLICY + rule }), ["--prove", command]);
  expect([seldom.ending, seldom.api.requests]).toEqual([[1, "flaky"], []]);
  const cold = await start(repository(GREEN), ["--prove", "test -e made || ! touch made"]);
  expect(cold.result.cause).toBe("unclear");
});

test("a hang costs one whole timeout, and its fix counts", async () => {
  const flags = ["--prove", "test -e made || sleep 99", "--require-fix", "--tool-timeout", "15s"];
  const fixed = await start(repository(GREEN), flags, [write("made", "")]);
  expect([fixed.ending, trials(fixed, "repeat_before").length]).toEqual([[0, "completed"], 4]);
  expect(fixed.of("trial").filter((it) => it.duration_ms >= 15_000)).toHaveLength(1);
  expect(progressOf(trials(fixed, "baseline")[0])).toContain("without the patch: timed out");
});

test("a flaky test does not hide the failure of the step after it", async () => {
  const { rule, command } = await failingOnce();
  const coin = `require("child_process").execSync(${JSON.stringify(command)})`;
  const files = { ...GREEN, "ci.yaml": POLICY + rule, [TESTS]: nodeTests({ coin }) };
  const flags = ["--prove", "node --test && ls missing", "--require-fix"];
  const fixed = await start(repository(files), flags, [write("missing", "")]);
  expect(fixed.ending).toEqual([0, "completed"]);
  expect(told(fixed)).toMatch(/cannot access 'missing'.*only at times: coin/);
});

test("--last-good blames no commit at which a flaky test happened to fail", async () => {
  const { rule, command } = await failingOnce((call) => call % 2 === 0);
  const { project, ids } = history({ "ci.yaml": POLICY + rule }, {}, { "a.txt": "" });
  const flags = ["--prove", `! test -e a.txt && ${command}`, "--last-good", ids[0]];
  const { result, warnings } = await start(project, flags);
  expect(result.culprit).toBe(null);
  expect(warnings.no_culprit).toContain(`At ${ids[0]} it both failed and passed`);
});
