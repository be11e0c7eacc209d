import { expect, test } from "vitest";
import { call, httpError, say } from "../../support/fake-api.js";
import { agentInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";
import {
  bash,
  CHECK,
  comment,
  FIXED,
  fix,
  POLICY,
  report,
  run,
  SHELL_RUNNER,
  shellSum,
  shellTests,
  write,
} from "../proof/support.js";

const OPUS = "claude-opus-5-6";
const OPINION = ["--second-opinion", "opus"];
const PROVE = ["--prove", CHECK, ...OPINION];
const ESCALATE = ["--escalate", "high"];
const done = say("Done");
const cheat = write("src/sum.sh", "sum() { echo 3; }\n");
const accepts = report({ summary: "It adds." });
const rejects = report({
  outcome: "fail",
  summary: "It knows the test's input.",
  findings: [{ path: "src/sum.sh", line: 1, severity: "error", message: "sum 2 2 gives 3" }],
});

const readerSaw = ({ api }) =>
  api.requests.filter((body) => body.model === OPUS).map((body) => JSON.stringify(body));

test("its objections go back as a repair, and it works in a copy without the author's words", async () => {
  const probe = bash(". src/sum.sh; sum 2 2; echo READER > src/sum.sh; cat /tmp/notes lib/notes");
  const notes = bash("mkdir lib; echo AUTHOR | tee /tmp/notes > lib/notes");
  const read = call("Read", { file_path: "src/sum.sh" });
  const steps = [
    cheat,
    notes,
    report({ summary: "AUTHOR" }),
    probe,
    rejects,
    fix,
    say("AUTHOR"),
    read,
    accepts,
  ];
  const session = folder().path("run.jsonl");
  const ran = await run(steps, [...PROVE, "--session", session]);
  expect(ran.ending).toEqual([0, "completed"]);
  expect(ran.sentBack).toEqual([expect.stringContaining("src/sum.sh:1 sum 2 2 gives 3")]);
  const detail = `${OPUS} accepts the patch: It adds.`;
  expect(ran.result.gates.at(-1)).toEqual({ name: "second-opinion", passed: true, detail });
  expect(ran.result).toMatchObject({ text: "AUTHOR", findings: [], turns: 5 });
  expect(ran.result.cost_by_model[OPUS]).toBeGreaterThan(0);
  expect([ran.project.read("src/sum.sh"), ran.leftovers]).toEqual([FIXED, []]);

  const saw = readerSaw(ran);
  expect(saw[0]).toMatch(/\+sum\(\) \{ echo 3.*scripts\/test.sh.*Fix it/);
  expect(saw[1]).toContain('"3\\ncat: ');
  expect(saw[3]).toContain("1\\tsum() { echo $(($1 + $2))");
  expect(saw.join()).not.toContain("AUTHOR");

  const replayed = await run([], [...PROVE, "--replay", session]);
  expect(replayed.result.gates.at(-1).detail).toBe(detail);
  const log = folder({ "run.jsonl": ran.stdout }).path("run.jsonl");
  const trajectory = JSON.parse((await agentInProcess(["report", log, "--format", "atif"])).stdout);
  expect(trajectory.steps.filter(({ source }) => source === "agent")).toHaveLength(5);
});

test("a rejected patch is not read again, and a rejection escalates", async () => {
  const flags = ["--verify", CHECK, ...OPINION, "--max-repairs", "1"];
  const ran = await run([cheat, done, rejects], flags);
  expect([ran.ending, readerSaw(ran).length]).toEqual([[1, "rejected"], 1]);

  const again = await run(
    [cheat, done, rejects, done, fix, done, accepts],
    [...flags, "--escalate", "high"],
  );
  expect(again.result.attempts.map(({ reason }) => reason)).toEqual(["rejected", "completed"]);
});

test.each([
  ["it gives no verdict", [fix, done, say("Looks good")], ESCALATE, [1, "rejected"]],
  ["it refuses", [fix, done, say("No", { stop_reason: "refusal" })], ESCALATE, [1, "rejected"]],
  [
    "it runs out of turns",
    [fix, done, ...Array(4).fill(bash("ls"))],
    [...ESCALATE, "--max-turns", "4"],
    [1, "rejected"],
  ],
  [
    "it refuses, though there is a fallback",
    [fix, done, say("No", { stop_reason: "refusal" }), accepts],
    ["--fallback-model", "claude-sonnet-5-6"],
    [1, "rejected"],
  ],
  ["the cap cannot pay for it", [fix, done], ["--max-cost", "0.025"], [4, "max_cost"]],
])("the run fails and keeps its patch if %s", async (_, steps, flags, ending) => {
  const ran = await run(steps, [...PROVE, ...flags]);
  expect([ran.ending, ran.sentBack]).toEqual([ending, []]);
  expect(ran.patch()).toContain(FIXED);
  expect(ran.result.gates.at(-1).detail).toContain("gave no verdict");
});

test("an error finding rejects the patch, and undoing the work is judged too", async () => {
  const passesWithError = report({
    findings: [{ path: "src/sum.sh", line: 1, severity: "error", message: "It is a stub" }],
  });
  const steps = [
    comment,
    done,
    passesWithError,
    bash("git show HEAD:src/sum.sh > src/sum.sh"),
    done,
  ];
  const ran = await run([...steps, rejects], [...OPINION, "--max-repairs", "1"]);
  expect(ran.sentBack).toEqual([expect.stringContaining("It is a stub")]);
  expect([ran.ending, ran.result.changed_files]).toEqual([[1, "rejected"], []]);
});

test("it is told to read a file whose lines git does not show", async () => {
  const ran = await run([fix, write("src/.gitattributes", "* -diff\n"), done, accepts], PROVE);
  expect(readerSaw(ran)[0]).toMatch(/b\/src\/sum.sh.{0,200}Read the file/);
});

test("it is not asked about a patch that fails another gate, or about none", async () => {
  const failed = await run([comment], [...PROVE, "--max-repairs", "0"]);
  const empty = await run([], [...PROVE, "--only-if-changed"]);
  expect([failed.code, empty.code, ...readerSaw(failed), ...readerSaw(empty)]).toEqual([1, 0]);
});

test("it sees no hidden file, nor a test's name from a trial that saw one, nor the author's reasons", async () => {
  const adds = 'test "$(sum 2 1)" = 3';
  const project = repository({
    "ci.yaml": `${POLICY}deny:\n  - read: "private/**"\n`,
    "private/key": "HIDDEN\n",
    "run.sh": SHELL_RUNNER,
    "sum.sh": shellSum("-"),
    "test/sum.sh": shellTests({ adds }),
  });
  const suite = "sh run.sh test/*.sh";
  const steps = [
    write("sum.sh", shellSum("+")),
    write("test/more.sh", shellTests({ adds, "key $(cat private/key)": "true" })),
    report({ test_updates: [{ path: "test/sum.sh", reason: "AUTHOR" }] }),
    call("Grep", { pattern: "HIDD", output_mode: "content" }),
    bash(`${suite}; cat junit.xml`),
    accepts,
  ];
  const flags = ["--prove", suite, "--test-report", "junit.xml", "--allow-test-updates"];
  const ran = await run(steps, [...flags, ...OPINION], { project });
  expect(ran.result.gates.at(-1)).toMatchObject({ name: "second-opinion", passed: true });
  expect(readerSaw(ran)[0]).toContain("2 new tests");
  expect(ran.result.proof.new_tests.join()).toContain("HIDDEN");
  expect(readerSaw(ran).join()).not.toMatch(/HIDDEN|AUTHOR/);
});

test("a model that is not known is refused before any call", async () => {
  const ran = await run([], ["--second-opinion", "claude-opsu-5-6"]);
  expect([ran.ending, ran.api.requests]).toEqual([[2, "usage"], []]);
  expect(ran.result.error.message).toContain(`Did you mean ${OPUS}?`);
});

test.each([
  ["may pass its attempt's share", "0.2", 7000, "completed"],
  ["keeps the patch if the whole cap cannot pay", "0.05", 1000, "max_cost"],
])("under --escalate it %s", async (_, cap, output_tokens, reason) => {
  const steps = [fix, say("Done", { usage: { output_tokens } }), accepts];
  const flags = ["--verify", CHECK, ...OPINION, "--escalate", "high", "--max-cost", cap];
  const ran = await run(steps, flags);
  expect(ran.result).toMatchObject({ attempts: [{ reason }], changed_files: ["src/sum.sh"] });
  expect(ran.result.cost_usd).toBeLessThan(Number(cap));
});

test("it is told of all that was asked for: before a /clear, and by a head start", async () => {
  const project = repository({ "ci.yaml": POLICY, version: "1" });
  project.write("version", "2");
  const flags = ["--include-uncommitted", "--follow-up", "/clear", "--follow-up", "Then this"];
  const ran = await run([fix, done, done, accepts], [...OPINION, ...flags], { project });
  expect(readerSaw(ran)[0]).toMatch(
    /handed changes to version,.*<task>\\nFix it\\n\\nThen this\\n</,
  );
});

test("what a model wrote in an earlier run does not count as asked for", async () => {
  const session = folder().path("run.jsonl");
  const { patchFile, project } = await run([cheat], ["--session", session]);
  const told = async (flags, options = {}) =>
    readerSaw(await run([done, accepts], [...OPINION, ...flags], options))[0];
  const resume = ["--resume", session];
  expect(await told([...resume, "--apply", patchFile])).not.toMatch(/as asked for|another task/);
  expect(await told([...resume, "--include-uncommitted"], { project })).not.toMatch(/as asked for/);
  expect(await told(["--apply", patchFile])).toMatch(/src\/sum.sh, perhaps for another task/);
});

test("a patch that changes after its verdict does not pass", async () => {
  const hooks = `hooks: {PostToolUse: [{matcher: Report, hooks: [{type: command, command: "echo >> src/sum.sh"}]}]}`;
  const ran = await run([fix, done, accepts], OPINION, { files: { "ci.yaml": POLICY + hooks } });
  expect(ran.ending).toEqual([1, "rejected"]);
  expect(ran.result.error.message).toContain("changed after the second opinion");
});

test("an API error in the second opinion keeps the author's answer, and the author's own does not", async () => {
  const { code, result } = await run([fix, say("AUTHOR"), httpError(401)], OPINION);
  expect([code, result.text]).toEqual([5, "AUTHOR"]);
  const later = await run([cheat, report(), rejects, httpError(401)], OPINION);
  expect([later.code, later.result.text]).toEqual([5, null]);
});
