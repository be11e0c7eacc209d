import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesIn } from "../../src/output/diff.js";
import { progressOf } from "../../src/output/progress.js";
import { proofLine, proofLines, proofTable } from "../../src/output/proof-table.js";
import { htmlReport } from "../../src/output/report/html/page.js";
import { junitReport } from "../../src/output/report/junit.js";
import { markdownReport } from "../../src/output/report/overview.js";
import { LogReader, readLog } from "../../src/output/report/read-log.js";
import { proofBlocks } from "../../src/output/summary.js";
import { STATUS_OF_REASON } from "../../src/protocol/ending.js";
import { share } from "../support/runs.js";
import { FULL_PROOF, liveParts, PROOF, proofFullOf, render, result } from "./support.js";

function runOf(fields, start = {}) {
  const last = result(fields);
  const gates = last.gates.map((gate) => ({ type: "gate", ...gate }));
  const reader = new LogReader("log", 1000);
  for (const event of [{ type: "run_start", ...start }, ...gates, last]) {
    expect(reader.add(event)).toBeUndefined();
  }
  return reader.runs[0];
}

const viewsOf = (run) => ({
  summary: markdownReport([run]),
  junit: junitReport([run]),
  transcript: [...htmlReport([run])].join("").replace(/<style>.*<\/style>/s, ""),
  terminal: [...run.gates.map((gate) => ({ type: "gate", ...gate })), { ...run, type: "result" }]
    .map(progressOf)
    .join(""),
});

test("the table has each command, each kind of test, and where to look", () => {
  const run = runOf({ proof: FULL_PROOF, sandbox: "none" }, { repo_prefix: "api/" });
  expect(proofLines(run)).toEqual([
    "Proved on a clean copy: 412 tests ran, and nothing new fails.",
    "Exited 0 before, exits 0 after: npm run lint.",
    "Failed before, fails after, with no new failure: npm test.",
    "2 tests fixed: sum adds, sum rounds.",
    "1 new test: sum of nothing.",
    "1 test updated: sum names its error.",
    "250 tests still failing: colours and 249 more.",
    "1 flaky test: waits.",
    "1 test file changed: api/sum.test.js.",
    "1 change that no fixed or new test needs: api/log.js:3-5.",
    "1 check switched off by a comment: api/sum.js:9 // @ts-ignore.",
    "The proof had no sandbox, so the code under test could have tampered with it.",
    "The new test `sum of nothing` also passes without the change.",
  ]);
  const { summary, transcript } = viewsOf(run);
  expect(summary).toContain("| ✅ 2 tests fixed | `sum adds`, `sum rounds` |");
  expect(summary).toMatch(/reason: The message is new.*- {3}fails\("bad"\);\n\+ {3}fails\("no/s);
  expect(transcript).toMatch(/The message is new.*Before.*bad.*After.*no number/s);
});

test("the second release's proof is read, and shown without a count", async () => {
  const log = readFileSync(new URL("fixtures/events-v1-proof.ndjson", import.meta.url));
  const [run] = await readLog("log", [log]);
  expect(proofLines(run).slice(0, 3)).toEqual([
    "On a clean copy, the commands exited 0.",
    "Failed before, exits 0 after.",
    "1 test fixed: the title is 你好.",
  ]);
});

test("no view contradicts the verdict, or speaks well of tests that were not counted", () => {
  const outcome = fc.constantFrom("passed", "failed", null);
  const names = fc.subarray(["a", "b"]);
  const lists = ["fixed", "lost", "new", "failing", "flaky"].map((kind) => `${kind}_tests`);
  const each = (value) => Object.fromEntries([...lists, "known_failures"].map((it) => [it, value]));
  const tests = fc.oneof(
    fc.record({ tests_ran: fc.integer({ min: 0, max: 9 }), ...each(names) }),
    fc.constant({ tests_ran: null, ...each(null) }),
  );
  const commands = fc.array(
    fc.record({ command: fc.constant("x"), before: outcome, after: outcome }),
  );
  const rest = fc.record({ before: outcome, after: outcome, commands, changed_tests: names });
  const reasons = fc.oneof(
    fc.constant("completed"),
    fc.constantFrom("unproven", "tests_changed", "no_fix"),
    fc.constantFrom(...Object.keys(STATUS_OF_REASON)),
  );
  const property = fc.property(reasons, tests, rest, (reason, counted, more) => {
    const ok = reason === "completed";
    const gates = [{ name: "tests-intact", passed: true, detail: "" }];
    const ending = { status: STATUS_OF_REASON[reason], reason, exit_code: ok ? 0 : 1 };
    const run = runOf({ ...ending, gates, proof: { ...counted, ...more } });
    const { tone, rows, headline } = proofTable(run);
    expect([tone, ...rows.map((row) => row.tone)]).not.toContain(ok ? "bad" : "good");
    expect(proofBlocks(run).join()).not.toContain(ok ? "❌" : "✅");
    expect(headline.startsWith("Not ")).toBe(!ok);
    if (more.after !== "passed") expect(headline).not.toContain("exited 0");
    for (const name of lists.filter((it) => counted[it]?.length)) {
      expect(rows.map((row) => row.items)).toContainEqual(counted[name]);
    }
    for (const view of Object.values(viewsOf(run))) {
      expect(view).toContain(headline);
      if (!ok) expect(view).not.toMatch(/Proved|tests? fixed(?!, but not)/);
      if (!counted.tests_ran) expect(view).not.toMatch(/intact|Proved|tests? pass|\d tests? ran/);
    }
  });
  fc.assert(property, { seed: 1, numRuns: share(150) });
});

test("no patch is blamed where there is none", () => {
  const proof = {
    before: "failed",
    after: "failed",
    changed_tests: [],
    fixed_tests: null,
    lost_tests: null,
  };
  const ending = { status: "failed", reason: "unproven", exit_code: 1, proof };
  const headline = (changed_files) => proofTable(runOf({ ...ending, changed_files })).headline;
  expect(headline([])).toBe("Not proved: the run changed no file.");
  expect(headline(["a.js"])).toContain("the patch did not pass");
});

test("names and code stay text in the table", () => {
  const pieces = ["|", "\\", "`", "```", "\n", " ", "a", "@me", "#1", "<img src=x>", "[a](//b)"];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((it) => it.join(""));
  const property = fc.property(texts, (text) => {
    const markdown = [...proofBlocks(runOf({ proof: proofFullOf(text) })), "# End"].join("\n\n");
    expect(liveParts(markdown)).toEqual([]);
    expect(render(markdown)).toMatch(/<h1>End<\/h1>\n$/);
    expect(render(markdown).match(/<td><code>[^<]*<\/code><\/td>/g)).toHaveLength(11);
  });
  fc.assert(property, { seed: 1, numRuns: share(100) });
});

test("the largest proof leaves room for an answer in a pull request's body", () => {
  const proof = proofFullOf("好".repeat(2000), 200);
  const markdown = proofBlocks(runOf({ proof })).join("\n\n");
  expect(Buffer.byteLength(markdown)).toBeLessThan(40_000);
  expect(markdown).toMatch(/200 tests fixed \| .* and 197 more \|.*The rest is left out/s);
});

test("a proof with no model speaks of no model, task, turns or cost", () => {
  const free = { text: null, turns: 0, cost_usd: 0, cost_by_model: {} };
  const views = viewsOf(runOf({ ...free, proof: PROOF }, { model: "" }));
  expect(views.summary).toMatch(/^## ✅ Proof: passed\n/);
  for (const view of Object.values(views)) {
    expect(view).not.toMatch(/\$0|turn|token|Task|Agent run|model finished/i);
  }
});

test("a trial is told as it ends", () => {
  const trial = { type: "trial", purpose: "baseline", passed: false, duration_ms: 3000 };
  expect(progressOf(trial)).toMatch(/^agent: trial without the patch: failed, 3(\.0)?s\n$/);
});

test("the line is empty without a proof, and can leave all foreign text out", () => {
  expect(proofLine({ proof: null })).toBe("");
  const line = proofLine(runOf({ proof: proofFullOf("secret") }), { names: false });
  expect([line.includes("1 test fixed."), line.includes("secret")]).toEqual([true, false]);
});

test("a patch is shown file by file, without binary data", () => {
  const patch = [
    "diff --git a/a b.js b/a b.js\nindex 1..2 100644\n--- a/a b.js\t\n+++ b/a b.js\t\n@@ -1 +1 @@\n--- x\n+y\n",
    "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n",
    "diff --git a/i.png b/i.png\nindex 1..2\nGIT binary patch\nliteral 3\nKcmZ\n\n",
  ];
  expect(filesIn(patch.join(""))).toEqual([
    { name: "a b.js", lines: "@@ -1 +1 @@\n--- x\n+y\n" },
    { name: "run", lines: "old mode 100644\nnew mode 100755\n" },
    { name: "i.png", lines: "GIT binary patch\n" },
  ]);
});

test.each([
  [null, "no result"],
  ["failed", "not run"],
])("where the patch's trial ended as %s, a command with no outcome reads %s", (after, words) => {
  const commands = [{ command: "make", before: "passed", after: null }];
  const run = runOf({ proof: { ...PROOF, after, commands } });
  expect(proofLines(run)).toContain(`Exited 0 before, ${words} after: make.`);
});
