import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { expect, vi } from "vitest";
import { startRun } from "../../support/agent.js";
import { call, fakeApi } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import {
  bash,
  NODE,
  NODE_ONCE,
  nodeTests,
  POLICY,
  report,
  shellTests,
  UNSANDBOXED,
  write,
} from "../proof/support.js";
import { bug, CHANGE, pullRequest, repro, review, SUBTRACTS, script, shell } from "./support.js";

vi.setConfig({ testTimeout: 120_000 });

const test = testWithSandbox();
const CONFIRM = ["--confirm-findings", "HEAD^"];
const NO_REPAIRS = [...CONFIRM, "--max-repairs", "0"];
const FIRST = 'const { first } = require("../lib/first.js")';
const inFirst = { path: "lib/first.js", line: 1 };
const SCRIPTED = bug("It subtracts", script("adds", "assert.equal(sum(2, 1), 3)"));
const ADDS = 'test "$(sum 2 1)" = 3';
const KEEPS_A = 'test "$(sum 2 0)" = 2';
const IN_SHELL = shell.bug("It subtracts", "adds", ADDS);
const results = (run) => run.of("tool_result").map(({ content }) => content);

test("a place that does not exist goes back once, and is then left out, with no flag", async () => {
  const findings = [
    bug("No file", undefined, { path: "nowhere.go", suggestion: "x(" }),
    bug("No line", undefined, { line: 9000, suggestion: "x(" }),
    bug("Real", undefined, { suggestion: "return a + b;" }),
  ];
  const run = await review(pullRequest(), [report({ findings }), report({ findings })]);
  expect(run.sentBack).toEqual([
    expect.stringMatching(
      /nowhere.go is not in the checkout.\nsum.js has 3 lines, so no line 9000/,
    ),
  ]);
  expect(run.result.findings.map(({ path, line, suggestion }) => [path, line, suggestion])).toEqual(
    [
      [null, null, null],
      [null, null, null],
      ["sum.js", 2, "return a + b;"],
    ],
  );
  expect(JSON.stringify(run.api.requests[0].tools)).not.toContain("repro");
});

test.each([
  [{ findings: [bug("Real"), bug("No line", undefined, { line: 9000 })] }, "findings"],
  [
    { outcome: "fail", findings: [bug("No line", undefined, { line: 9000, severity: "note" })] },
    "reported_failure",
  ],
])("a report that goes back for a place still fails the run", async (first, reason) => {
  const run = await review(pullRequest(), [report(first), report()], ["--fail-on", "error"]);
  expect([run.sentBack.length, run.code, run.result.reason]).toEqual([1, 1, reason]);
});

test("a note does not explain a review's report of failure", async () => {
  const findings = [bug("A typo", undefined, { severity: "note" })];
  const run = await review(pullRequest(), [report({ outcome: "fail", findings })], CONFIRM);
  expect([run.code, run.result.reason]).toEqual([1, "reported_failure"]);
});

test.each([
  ["in the sandbox", POLICY],
  ["with no sandbox", UNSANDBOXED],
])("the reviewer's tools and commands share a copy, %s", async (_, policy) => {
  const project = shell.pullRequest({ "ci.yaml": policy }, { "lib/first.sh": "" });
  const run = await review(
    project,
    [
      write("test/try.sh", shellTests({ tries: ADDS })),
      bash("sh run.sh test/try.sh"),
      call("Edit", { file_path: project.path("sum.sh"), old_string: "-", new_string: "+" }),
      bash("sh run.sh test/try.sh && echo made > lib/made.txt && rm lib/first.sh"),
      call("Read", { file_path: "lib/made.txt" }),
      call("Grep", { pattern: "made", path: "lib", glob: "lib/*.txt" }),
      call("Glob", { pattern: "lib/*" }),
      report({ findings: [IN_SHELL] }),
    ],
    [...CONFIRM, ...shell.flags],
  );
  expect(results(run).slice(1, 7)).toEqual([
    expect.stringContaining("Exit code 1"),
    expect.stringContaining("1 replacement"),
    expect.not.stringContaining("Exit code"),
    "1\tmade",
    "lib/made.txt:1:made",
    "lib/made.txt",
  ]);
  expect([run.code, run.result.reason, run.result.changed_files]).toEqual([1, "findings", []]);
  expect(run.result.findings).toMatchObject([{ evidence: "confirmed" }]);
  expect(project.git("status", "--porcelain")).toBe("");
  expect(JSON.stringify(run.api.requests[0].system)).toContain("Only a confirmed finding fails");
});

test("a link made in the copy leads to no hidden file, and a test prints none", async () => {
  const policy = `${POLICY}deny:\n  - read: private/**\n`;
  const project = shell.pullRequest({ "ci.yaml": policy, "private/key": "HUSH\n" });
  const outside = folder({ file: "OUTSIDE\n" });
  const run = await review(
    project,
    [
      bash(`node -e 'fs.symlinkSync("priv" + "ate", "p"); fs.symlinkSync("${outside.dir}", "o")'`),
      call("Read", { file_path: "p/key" }),
      call("Grep", { pattern: "HU", path: "p" }),
      call("Read", { file_path: "o/file" }),
      write("o/new", "x"),
      report({ findings: [shell.bug("Prints", "prints", `cat private/key; ${ADDS}`)] }),
    ],
    [...CONFIRM, ...shell.flags],
  );
  expect(run.of("tool_result")[0].is_error).toBe(false);
  expect(run.byMessage.Prints.evidence).toBe("confirmed");
  expect(run.stdout).not.toMatch(/HUSH|OUTSIDE/);
  expect(existsSync(outside.path("new"))).toBe(false);
});

test("only a test that fails by this change confirms a finding", async () => {
  const source = 'require("fs").readFileSync("sum.js", "utf8")';
  const resolved = source.replace('"sum.js"', 'require.resolve("../sum")');
  const findings = [
    SUBTRACTS,
    bug("Throws", script("throws", `${FIRST}; first([])`), inFirst),
    bug("Wrong", script("wrong", `${FIRST}; assert.equal(first([{}]), null + 1)`), inFirst),
    bug("Passes", script("passes", "assert.equal(sum(2, 0), 2)")),
    bug("Unloadable", repro("unloadable", "assert.equal(")),
    bug("Anywhere", script("anywhere", "assert.equal(sum(2, 0), 7)")),
    bug("Constant", script("constant", `${FIRST}; assert(false)`), inFirst),
    bug(
      "Guarded",
      script("guarded", `${FIRST}; if (!first([{}])) assert.fail("No name")`),
      inFirst,
    ),
    bug("Own error", script("own", "sum(2, 1) === 3 || null.x")),
    bug("Searches", repro("searches", `assert.match(${source}, /a \\+ b/)`)),
    bug("Elsewhere", repro("elsewhere", `assert.match(${source}, /a \\+ b/)`), inFirst),
    bug("Resolves", repro("resolves", `assert.match(${resolved}, /a \\+ b/)`)),
    bug("Greps", { files: [], command: "grep -q 'a + b' sum.js" }),
    bug("Confirmed with go test -race"),
  ];
  const { byMessage, result } = await review(pullRequest(), [report({ findings })], NO_REPAIRS);
  const seen = (evidence, words) => ({ evidence, observed: expect.stringMatching(words) });
  expect(byMessage).toMatchObject({
    "It subtracts": seen("confirmed", /passes on the base.*\nadds: AssertionError.*1 == 3/),
    Throws: seen("confirmed", /code that the base lacks.*\nthrows: TypeError/),
    Wrong: seen("confirmed", /base could not be compared/),
    Passes: seen("refuted", /passes on this commit/),
    Unloadable: seen(null, /does not load/),
    Anywhere: seen(null, /fails on the base too/),
    Constant: seen(null, /fails on the base too/),
    Guarded: seen("confirmed", /code that the base lacks/),
    "Own error": seen(null, /error of its own/),
    Searches: seen(null, /reads the source/),
    Elsewhere: seen(null, /reads the source/),
    Resolves: seen(null, /reads the source/),
    Greps: seen(null, /known test runner.*node --test/),
    "Confirmed with go test -race": { evidence: null },
  });
  expect(result.error.message).toBe("4 confirmed findings at or above error");
});

test("a test that fails on the base too needs a tried suggestion for the new lines", async () => {
  const sum = (...lines) => `exports.sum = (a, b, c) => {\n${lines.join("\n")}\n};\n`;
  const change = {
    "sum.js": sum("  if (c) return a + b - c;", "  return a?.valueOf() + b;"),
    "test/new.test.js": nodeTests({ "takes c": "assert.equal(Math.abs(sum(0, 0, 1)), 1)" }),
  };
  const three = script("three", "assert.equal(sum(1, 1, 1), 3)");
  const mends = "if (c) return a + b + c;";
  const findings = [
    bug("Mended", three, { suggestion: mends }),
    bug("No suggestion", three),
    bug("Breaks", three, { suggestion: "if (c) return 3;" }),
    bug("Old line", three, { line: 1, suggestion: "exports.sum = (a, b) => { let c; a += b;" }),
    bug("Crashed before", script("crashed", "assert.equal(sum(null, 1), 7)"), { line: 3 }),
  ];
  const project = pullRequest({ "sum.js": sum("  return a.valueOf() + b;") }, change);
  const { result } = await review(
    project,
    [report({ findings })],
    [...NO_REPAIRS, "--prove", "node test/new.test.js"],
  );
  expect(result.findings.map(({ message, evidence, tried }) => [message, evidence, tried])).toEqual(
    [
      ["Mended", "confirmed", true],
      ["No suggestion", null, undefined],
      ["Breaks", null, false],
      ["Old line", null, undefined],
      ["Crashed before", null, undefined],
    ],
  );
  expect(result.findings[0].observed).toContain("fails here and on the base");
});

test("an expectation about new code holds unless the new tests contradict it", async () => {
  const named = `${FIRST}; assert.equal(first([{ name: "a" }]), "a")`;
  const project = pullRequest(
    {},
    { ...CHANGE, "test/first.test.js": nodeTests({ "gives the name": named }) },
  );
  const nameless = script("nameless", `${FIRST}; assert.equal(first([{}]), "")`);
  const capital = script("capital", named.replace(/"a"\)$/, '"A")'));
  const giving = (code) => ({ ...inFirst, suggestion: `exports.first = (list) => ${code};` });
  const findings = [
    bug("Crashes", script("crashes", `${FIRST}; first([])`), inFirst),
    bug("Mended", nameless, giving('list[0].name ?? ""')),
    bug("Bare", nameless, inFirst),
    bug("Contradicts", capital, giving("list[0].name.toUpperCase()")),
  ];
  const proving = (command, findings) =>
    review(project, [report({ findings })], [...NO_REPAIRS, "--prove", command]);
  expect((await proving("node test/first.test.js", findings)).byMessage).toMatchObject({
    Crashes: { evidence: "confirmed" },
    Mended: { evidence: "confirmed", observed: expect.stringContaining("the base lacks") },
    Bare: { evidence: "confirmed", observed: expect.stringContaining("expects the right thing") },
    Contradicts: { evidence: null, tried: false },
  });
  expect((await proving("false", [findings[1]])).byMessage.Mended).toMatchObject({
    evidence: "confirmed",
    tried: null,
  });
});

test("what the change's own tests demand is no bug, but a poor suggestion hides none", async () => {
  const old = { "keeps a": KEEPS_A };
  const project = shell.pullRequest(
    { "test/sum.sh": shellTests(old) },
    { "test/sum.sh": shellTests({ ...old, meant: 'test "$(sum 5 2)" = 3' }) },
  );
  const findings = [
    { ...IN_SHELL, message: "Undoes it", suggestion: "echo $(($1 + $2))" },
    { ...IN_SHELL, message: "Breaks an old test", suggestion: "echo 3" },
  ];
  const flags = [...NO_REPAIRS, ...shell.flags, "--prove", "sh run.sh test/sum.sh"];
  const run = await review(project, [report({ findings })], flags);
  expect(run.byMessage).toMatchObject({
    "Undoes it": { evidence: null, observed: expect.stringContaining("change's own tests") },
    "Breaks an old test": { evidence: "confirmed", tried: false },
  });
});

test("a test that fails only at times confirms nothing", async () => {
  const mark = folder().path("failed");
  const findings = [shell.bug("Flaky", "flaky", `${ADDS} || rm ${mark} || ! touch ${mark}`)];
  const project = shell.pullRequest({ "ci.yaml": UNSANDBOXED });
  const { result } = await review(project, [report({ findings })], [...NO_REPAIRS, ...shell.flags]);
  expect(result.findings).toMatchObject([
    { evidence: null, observed: "The test does not end the same way each time." },
  ]);
});

test("a flaky test that passes at first refutes nothing", async () => {
  const runs = JSON.stringify(folder().path("runs"));
  const body = `const fs = require("fs"); fs.appendFileSync(${runs}, "x"); assert(fs.statSync(${runs}).size % 2)`;
  const findings = [bug("Flaky", script("flaky", body))];
  const project = pullRequest({ "ci.yaml": UNSANDBOXED });
  const { result } = await review(project, [report({ findings })], NO_REPAIRS);
  expect(result.findings).toMatchObject([
    { evidence: null, observed: "The test does not end the same way each time." },
  ]);
});

test("the model is told once, and what is unconfirmed fails nothing", async () => {
  const findings = [bug("Passes", script("passes", "assert.equal(sum(2, 0), 2)")), bug("No test")];
  const said = report({ outcome: "fail", findings });
  const run = await review(pullRequest(), [said, said], CONFIRM);
  expect(run.sentBack).toEqual([expect.stringContaining('"Passes": The test passes')]);
  expect([run.code, run.of("trial").length]).toEqual([0, 5]);
});

test("a confirmed finding outlasts a second report that lacks it", async () => {
  const findings = [IN_SHELL, bug("Unloadable", repro("unloadable", "("))];
  const steps = [report({ findings }), report()];
  const run = await review(shell.pullRequest(), steps, [...CONFIRM, ...shell.flags]);
  expect([run.code, Object.keys(run.byMessage)]).toEqual([1, ["It subtracts"]]);
});

test("earlier tests run again, and what was dismissed fails nothing", async () => {
  const confirmed = (finding) => ({
    end_line: null,
    suggestion: null,
    evidence: "confirmed",
    ...finding,
  });
  const open = [
    IN_SHELL,
    shell.bug("Zero is lost", "zero", KEEPS_A),
    bug("Gone", repro("gone", "("), { path: "gone.js" }),
  ].map(confirmed);
  const dismissed = [confirmed(bug("An empty list throws", undefined, inFirst))];
  const file = folder({ json: JSON.stringify({ open, dismissed }) }).path("json");
  const reworded = bug("It crashes if the list has no items", undefined, inFirst);
  const steps = [
    report({ findings: [reworded, bug("It subtracts!", undefined, { path: "sum.sh" })] }),
  ];
  const flags = [...CONFIRM, ...shell.flags, "--earlier-findings", file];
  const run = await review(shell.pullRequest({}, CHANGE), steps, flags);
  expect(run.result.findings.map(({ message, evidence }) => [message, evidence])).toEqual([
    ["It subtracts", "confirmed"],
    ["Zero is lost", "refuted"],
    ["Gone", "confirmed"],
  ]);
  expect([run.code, run.api.requests.length]).toEqual([1, 1]);
  const plain = await review(
    pullRequest(),
    [report({ findings: [reworded] })],
    ["--earlier-findings", file],
  );
  expect([plain.code, plain.result.findings]).toEqual([0, []]);
});

test("a review that the model could not do fails, though earlier findings are open", async () => {
  const open = [{ ...bug("May be slow"), end_line: null, suggestion: null, evidence: null }];
  const file = folder({ json: JSON.stringify({ open, dismissed: [] }) }).path("json");
  const flags = [...CONFIRM, "--earlier-findings", file];
  const { code, result } = await review(pullRequest(), [report({ outcome: "fail" })], flags);
  expect([code, result.reason]).toEqual([1, "reported_failure"]);
});

test("a suggestion is tried with its test and with the suite", async () => {
  const suggesting = (suggestion) => ({ ...SCRIPTED, message: suggestion, suggestion });
  const findings = ["return a + b;", "return 3;", "return a +;"].map(suggesting);
  const crlf = { "sum.js": CHANGE["sum.js"].replaceAll("\n", "\r\n") };
  const steps = [report({ findings })];
  const run = await review(pullRequest({}, crlf), steps, [...CONFIRM, "--prove", NODE_ONCE]);
  expect(run.result.findings.map(({ suggestion, tried }) => [suggestion, tried])).toEqual([
    ["return a + b;", true],
    ["return 3;", false],
    [null, undefined],
  ]);
  expect(run.result.gates.map(({ name }) => name)).toEqual(["require-report", "fail-on"]);
});

test("with no --prove, a suggestion is not called tried", async () => {
  const findings = [{ ...IN_SHELL, suggestion: "echo $(($1 + $2))" }];
  const flags = [...CONFIRM, ...shell.flags];
  const { result } = await review(shell.pullRequest(), [report({ findings })], flags);
  expect(result.findings).toMatchObject([
    { evidence: "confirmed", suggestion: expect.any(String) },
  ]);
  expect(result.findings[0]).not.toHaveProperty("tried");
});

test("a repro that leaves its copy, hangs or is huge confirms nothing", async () => {
  const outside = folder();
  const project = pullRequest({ "ci.yaml": `${POLICY}deny:\n  - run: curl\n` });
  symlinkSync(outside.dir, project.path("link"));
  const at = (path) => bug(path, repro("adds", "assert.equal(sum(2, 1), 3)", path));
  const paths = ["../up.test.js", outside.path("a.test.js"), "link/a.test.js", ".git/hooks/a.js"];
  const findings = [
    ...[...paths, "sum.js", "sum.js/a.test.js"].map(at),
    bug("Hangs", repro("hangs", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)")),
    bug("Huge", repro("huge", `"${"x".repeat(20_000)}"`)),
    bug("Denied", { ...SUBTRACTS.repro, command: "curl --version" }),
  ];
  const flags = [...NO_REPAIRS, "--tool-timeout", "3s"];
  const run = await review(project, [report({ findings })], flags);
  expect(run.result.findings.map(({ evidence, observed }) => evidence ?? observed)).toEqual(
    [
      ...["outside the copy", "outside the copy", "behind a link", "protection", "only add files"],
      ...["cannot be written", "timed out", "over the limit", "denied"],
    ].map((words) => expect.stringContaining(words)),
  );
  expect([run.code, existsSync(outside.path("a.test.js"))]).toEqual([0, false]);
  expect(run.byMessage.Huge).not.toHaveProperty("repro");
});

test("at most 20 repros are run, the gravest first", async () => {
  const note = (n) => bug(`${n}`, { files: [], command: `: ${n}` }, { severity: "note" });
  const findings = [...Array.from({ length: 21 }, (_, n) => note(n)), IN_SHELL];
  const flags = [...NO_REPAIRS, ...shell.flags];
  const { result, byMessage } = await review(shell.pullRequest(), [report({ findings })], flags);
  expect(byMessage["It subtracts"].evidence).toBe("confirmed");
  expect(result.findings.filter(({ observed }) => observed.includes("At most 20"))).toHaveLength(2);
});

test("a signal leaves the checkout as it was, and no copy", async () => {
  const [project, temp] = [pullRequest(), folder()];
  const api = await fakeApi([write("sum.js", "lost"), bash("rm -r lib; sleep 60")]);
  const args = ["--task", "Review", "--policy", "ci.yaml", ...CONFIRM];
  const started = startRun(args, { api, cwd: project.dir, env: { TMPDIR: temp.dir } });
  await started.event(({ name, type }) => type === "tool_call" && name === "Bash");
  started.child.kill("SIGTERM");
  const { result } = await started.finished();
  expect([result.status, result.changed_files]).toEqual(["aborted", []]);
  expect([project.git("status", "--porcelain"), readdirSync(temp.dir)]).toEqual(["", []]);
});

test("under --plan the review only reads, and says so", async () => {
  const flags = [...CONFIRM, "--plan", "--prove", NODE];
  const run = await review(pullRequest(), [report({ findings: [SCRIPTED] })], flags);
  expect([run.code, run.of("trial"), run.result.findings[0].evidence]).toEqual([0, [], null]);
  expect(run.of("warning")).toMatchObject([{ code: "review_only_reads" }]);
});

test("a review that could confirm nothing is refused before any model call", async () => {
  const refusal = async (project, flags) => {
    const { code, api, result } = await review(project, [], flags);
    return [code, api.requests.length, result.error.message];
  };
  const reading = pullRequest({ "ci.yaml": "version: 1\nextends: [inspect]\n" });
  const project = pullRequest();
  expect([
    await refusal(reading, CONFIRM),
    await refusal(project, ["--confirm-findings", "nowhere"]),
    await refusal(project, ["--earlier-findings", project.path("sum.js")]),
  ]).toEqual(
    ["extends: [sandboxed]", "--confirm-findings nowhere", "--earlier-findings"].map((words) => [
      2,
      0,
      expect.stringContaining(words),
    ]),
  );
});

test("a repro that changes the code confirms nothing", async () => {
  const { files, command } = script("broken", `${FIRST}; assert.equal(first([{ name: 1 }]), 1)`);
  const breaking = { files, command: `sed -i s/name/age/ lib/first.js; ${command}` };
  const findings = [bug("Broken", breaking, inFirst)];
  const { code, byMessage } = await review(pullRequest(), [report({ findings })], NO_REPAIRS);
  expect([code, byMessage.Broken.observed]).toEqual([
    0,
    expect.stringContaining("changes lib/first.js"),
  ]);
});

test("a --setup that fails is one warning", async () => {
  const steps = [report({ findings: [SCRIPTED, SUBTRACTS] })];
  const run = await review(pullRequest(), steps, [...NO_REPAIRS, "--setup", "false"]);
  expect(run.of("warning")).toMatchObject([
    { code: "repro_denied", message: "A finding's test was not run. `false` exited 1." },
  ]);
});
