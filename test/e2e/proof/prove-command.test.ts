/** `agent prove`: the same verdict on anyone's patch, with no model and no key. */

import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { prove } from "../../../src/run.js";
import { agent, checkedRun, environment } from "../../support/agent.js";
import { agentInProcess } from "../../support/in-process.js";
import { IN_MEMORY } from "../../support/memory.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import {
  CHECK,
  FIXED,
  NODE,
  NODE_ONCE,
  NODE_SUM,
  nodeTests,
  POLICY,
  SHELL_RUNNER,
  SUM,
  shellSum,
  shellTests,
} from "./support.js";

const test = testWithSandbox();
const inProcess = (project, options) =>
  prove({ cwd: project.dir, prove: [CHECK], env: environment({ TMPDIR: IN_MEMORY }), ...options });

/** As `NODE_SUM`, for tests in which the runner is not the point. */
const SHELL_SUM = {
  "ci.yaml": POLICY,
  "run.sh": SHELL_RUNNER,
  "sum.sh": shellSum("-"),
  "test/sum.sh": shellTests({ adds: "test $(sum 2 1) = 3", "keeps a": "test $(sum 2 0) = 2" }),
};
const IN_SHELL = { prove: ["sh run.sh test/sum.sh"], testReport: "junit.xml" };

/** The branch has these changes, and the base has moved on since. */
function pullRequest(files, changes) {
  const project = repository(files);
  project.git("branch", "base");
  for (const [path, text] of Object.entries(changes)) project.write(path, text);
  project.git("add", "--all");
  project.git("commit", "-qm", "Change");
  project.git("checkout", "-q", "base");
  project.write("later", "");
  project.git("add", "later");
  project.git("commit", "-qm", "Move on");
  project.git("checkout", "-q", "-");
  return project;
}

test("a branch is proved against its merge base, and report takes the log", async () => {
  const project = pullRequest(NODE_SUM, {
    "sum.js": "exports.sum = (a, b) => a + b;\n",
    "test/more.test.js": nodeTests({ "adds more": "assert.equal(sum(2, 2), 4)" }),
  });
  const state = () => project.git("status", "--short", "--branch") + project.git("stash", "list");
  const [before, temp] = [state(), folder()];
  const args = ["prove", "--base", "base", "--prove", NODE, "--require-fix"];
  const { result, of, stdout } = checkedRun(
    await agent(args, { cwd: project.dir, env: { TMPDIR: temp.dir } }),
  );
  expect(result).toMatchObject({
    exit_code: 0,
    cost_usd: 0,
    turns: 0,
    changed_files: ["sum.js", "test/more.test.js"],
    proof: { tests_ran: 3, fixed_tests: ["adds", "adds more"], new_tests: ["adds more"] },
  });
  expect(of("trial").filter(({ purpose }) => /baseline|patched/.test(purpose))).toHaveLength(2);
  expect([state(), readdirSync(temp.dir)]).toEqual([before, []]);
  const report = await agentInProcess(["report", "-"], { input: stdout });
  expect([report.code, report.stdout]).toEqual([0, expect.stringContaining("adds more")]);
});

test("uncommitted edits count, and a test that was bent to pass is refused", async () => {
  const project = repository(SUM);
  project.write("test/sum.snap", "1\n");
  expect((await inProcess(project, { base: "HEAD" })).reason).toBe("tests_changed");
});

test("a file that was never added is not in the copies, but installed ones are", async () => {
  const project = pullRequest(SUM, { "src/sum.sh": ". src/new.sh\n" });
  const installed = [
    "node_modules/a/index.js",
    "a.egg-info/PKG-INFO",
    "env/pyvenv.cfg",
    "env/lib/a",
  ];
  for (const path of [...installed, "src/new.sh"]) project.write(path, FIXED);
  const warnings = [];
  const onEvent = ({ code, message }) => code === "dirty_start" && warnings.push(message);
  const options = { base: "base", prove: [`ls ${installed.join(" ")}`, CHECK], onEvent };
  expect((await inProcess(project, options)).proof.commands).toMatchObject([
    { after: "passed" },
    { after: "failed" },
  ]);
  project.git("add", "src/new.sh");
  expect((await inProcess(project, options)).exit_code).toBe(0);
  expect(warnings).toEqual([expect.stringContaining("the untracked src/new.sh.")]);
});

test("a file that the branch stops tracking is in the baseline only", async () => {
  const project = repository({ ...SUM, made: "" });
  project.write(".gitignore", "made\n");
  project.git("rm", "-q", "--cached", "made");
  project.git("commit", "-qam", "Ignore it");
  const { proof } = await inProcess(project, { base: "HEAD^", prove: ["ls made"] });
  expect([proof.before, proof.after]).toEqual(["passed", "failed"]);
});

test("a change to a protected file is in the copy, where commands cannot undo it", async () => {
  const path = ".github/workflows/ci.yml";
  const project = pullRequest({ ...SUM, [path]: "good\n" }, { [path]: "bad\n" });
  const prove = [`echo good > ${path} || true`, `grep good ${path}`];
  const { proof } = await inProcess(project, { base: "base", prove });
  expect([proof.before, proof.after]).toEqual(["passed", "failed"]);
});

test("moving a submodule is a change, so what it breaks is no known failure", async () => {
  const library = repository({ "sum.sh": shellSum("+") });
  const project = repository({ ...SHELL_SUM, "sum.sh": ". lib/sum.sh\n" });
  project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.dir, "lib");
  project.git("commit", "-qm", "Add");
  library.write("sum.sh", shellSum("-"));
  library.git("commit", "-qam", "Break");
  project.git("-C", "lib", "pull", "-q");
  project.git("commit", "-qam", "Move");
  const options = { base: "HEAD^", ...IN_SHELL, allowKnownFailures: true };
  expect(await inProcess(project, options)).toMatchObject({
    reason: "unproven",
    changed_files: ["lib/sum.sh"],
    proof: { before: "passed", failing_tests: ["adds"] },
  });
});

test.each([
  ["a new dependency", { dependencies: { a: "2.0.0" } }, [], "unproven"],
  ["one that each copy installs", { dependencies: { a: "2.0.0" } }, ["echo install"], "completed"],
  ["a release", { version: "2.0.0" }, [], "completed"],
])("a failure on both sides of %s", async (_, change, setup, reason) => {
  const manifest = { version: "1.0.0", dependencies: { a: "1.0.0" } };
  const project = repository({ ...SHELL_SUM, "package.json": JSON.stringify(manifest, null, 2) });
  project.write("package.json", JSON.stringify({ ...manifest, ...change }, null, 2));
  const options = { base: "HEAD", ...IN_SHELL, setup, allowKnownFailures: true };
  expect((await inProcess(project, options)).reason).toBe(reason);
});

test("stderr has the cause and the next step of a refusal", async () => {
  const project = pullRequest(NODE_SUM, { "test/sum.test.js": nodeTests({ adds: "" }) });
  const args = ["prove", "--base", "base", "--prove", NODE_ONCE, "--allow-test-updates"];
  const { stderr } = await agent(args, { cwd: project.dir });
  expect(stderr).toMatch(/passes only after its edit: adds\n.*add --allow-test-changes/s);
});

test("a patch file is proved on a copy, also one that renames", async () => {
  const [project, out] = [repository({ ...SUM, "src/old name": "Some words\n" }), folder()];
  project.write("src/sum.sh", FIXED);
  project.git("mv", "src/old name", "src/néw");
  out.write("fix.patch", project.git("diff", "HEAD", "-M"));
  project.git("reset", "-q", "--hard");
  expect(await inProcess(project, { apply: out.path("fix.patch") })).toMatchObject({
    exit_code: 0,
    changed_files: ["src/néw", "src/old name", "src/sum.sh"],
    proof: { before: "failed", after: "passed", tests_ran: null },
  });
  expect(project.git("status", "--short")).toBe("");
});

test("bad input is exit 2, with the fix", async () => {
  const project = pullRequest(SUM, { "src/sum.sh": FIXED });
  const [shallow, out] = [
    folder(),
    folder({ "bad.patch": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n" }),
  ];
  const clone = ["clone", "-q", "--depth=1", "--no-single-branch", `file://${project.dir}`];
  execFileSync("git", [...clone, shallow.dir]);
  for (const [where, options, words] of [
    [project, { base: "origin/gone" }, "git fetch origin gone:"],
    [shallow, { base: "HEAD^" }, "--unshallow"],
    [shallow, { base: "origin/base" }, "fetch-depth: 0"],
    [project, { apply: out.path("bad.patch") }, "does not apply to this checkout"],
    [project, { apply: out.path("none.patch") }, "no such file"],
    [project, {}, "either --base REF"],
    [project, { base: "base", prove: [] }, "--prove 'npm test'"],
    [project, { base: "base", requireFixx: true }, "Did you mean requireFix?"],
    [out, { base: "base" }, "needs a git repository"],
  ]) {
    const { exit_code, error } = await inProcess(where, options);
    expect([exit_code, error.message]).toEqual([2, expect.stringContaining(words)]);
  }
  const { result } = checkedRun(await agent(["prove", "--task", "x"]));
  expect(result.error.message).toContain("agent prove --help");
});

test("the verdict says that tests could not run at the start", async () => {
  const project = repository({ ...NODE_SUM, "sum.js": "exports.sum = (;\n" });
  project.write("sum.js", "exports.sum = (a, b) => a + b;\n");
  const { gates } = await inProcess(project, {
    base: "HEAD",
    prove: [NODE],
    requireFix: true,
  });
  expect(gates.at(-1).detail).toBe(
    "Without the change, 2 tests failed or could not run: adds, keeps a",
  );
});

test("a sparse checkout that lacks a changed file is exit 2, with the fix", async () => {
  const project = pullRequest(SUM, { "test/sum.snap": "1\n" });
  project.git("sparse-checkout", "set", "src");
  const { exit_code, error } = await inProcess(project, { base: "base" });
  expect([exit_code, error.message]).toEqual([
    2,
    expect.stringMatching(/sum.snap.*sparse-checkout/),
  ]);
});

test("a fixed test may move to another file", async () => {
  const project = repository(SHELL_SUM);
  project.git("mv", "test/sum.sh", "test/moved.sh");
  project.write("sum.sh", shellSum("+"));
  const options = { prove: ["sh run.sh test/*.sh"], allowTestUpdates: true, requireFix: true };
  expect(await inProcess(project, { ...IN_SHELL, ...options, base: "HEAD" })).toMatchObject({
    exit_code: 0,
    proof: { fixed_tests: ["adds (test/moved.sh)"], lost_tests: [] },
  });
});

test.each([
  ["fixed", "-", "+", { exit_code: 0, proof: { fixed_tests: ["adds"], new_tests: ["new"] } }],
  ["broken", "+", "-", { exit_code: 1, proof: { failing_tests: ["adds"], known_failures: [] } }],
])("a test that a new file moves to another shard is %s", async (_, before, after, result) => {
  const project = pullRequest(
    { ...SHELL_SUM, "sum.sh": shellSum(before), "test/z.sh": shellTests({ z: "true" }) },
    { "sum.sh": shellSum(after), "test/a.sh": shellTests({ new: "true" }) },
  );
  const shard = (at) => `shard=${at}; sh run.sh $(ls test/*.sh | sed -n "$shard~2p")`;
  const options = { prove: [shard(1), shard(2)], allowKnownFailures: true, base: "base" };
  expect(await inProcess(project, { ...IN_SHELL, ...options })).toMatchObject(result);
});

test.each([
  ["rejects", "assert.ok(sum(2, 1) > 3.4)", 0],
  ["cannot run", "assert.ok(sum.exactly(2, 1) > 0)", 1],
])("an inexact assertion that %s the old code", async (_, check, code) => {
  const sides = (body, adds) => ({
    "sum.js": `exports.sum = (a, b) => ${body}`,
    "test/sum.test.js": nodeTests({ adds }),
  });
  const project = pullRequest(
    sides("a + b;", "assert.equal(sum(2, 1), 3)"),
    sides("a + b + 0.5;\nexports.sum.exactly = exports.sum;", check),
  );
  const options = { base: "base", prove: [NODE_ONCE], allowTestUpdates: true };
  const { exit_code, proof } = await inProcess(project, options);
  const said = code === 0 ? "accepts more than one result" : "check less";
  expect([exit_code, proof.caveats]).toEqual([code, [expect.stringContaining(said)]]);
});
