/** Git in a copy agrees with the copy's files. */
import { existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { prove } from "../../../src/run.js";
import { environment } from "../../support/agent.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { review, shell } from "../review/support.js";
import { bash, FIXED, fix, POLICY, report, run, SUM, UNSANDBOXED } from "./support.js";

const test = testWithSandbox();
const LINT = "git ls-files -z 'src/*.sh' | xargs -0 -n 1 sh -n";
const files = { ...SUM, "src/old.sh": "true\n" };
const flags = ["--prove", LINT, "--max-repairs", "0"];

function inWorktree(project) {
  const place = folder();
  project.git("worktree", "add", "-q", place.dir);
  return place;
}

function withSplitIndex(project) {
  project.git("update-index", "--split-index");
  return project;
}

const PLACES = [
  ["in the sandbox", {}],
  ["with no sandbox", { "ci.yaml": UNSANDBOXED }],
  ["where git may write", { "ci.yaml": POLICY.replace("sandboxed", "sandboxed, git-commit") }],
  ["beside a hidden file", { ".env": "TOKEN=1\n" }],
  ["in a linked worktree", {}, inWorktree],
  ["with a split index", {}, withSplitIndex],
];

test.each(PLACES)(
  "a new file is checked, and a deleted one is not: %s",
  async (_, more, place = (it) => it) => {
    const project = place(repository({ ...files, ...more }));
    const steps = [bash("rm src/old.sh; echo 'if (' > 'src/né w*.sh'")];
    const { ending, result } = await run(steps, flags, { project });
    expect(ending).toEqual([1, "unproven"]);
    expect(result.gates[0].detail).toContain("src/né w*.sh");
    expect(result.gates[0].detail).not.toContain("old.sh");
  },
);

test("`git diff` still shows what was added and changed, and the checkout's index is kept", async () => {
  const steps = [bash("rm src/old.sh; echo true | tee $'src/a\\nb.sh' >> src/sum.sh")];
  const diff = `test "$(git diff --name-only -z | tr '\\n\\0' '~ ')" = 'src/a~b.sh src/sum.sh '`;
  const { ending, project } = await run(steps, [...flags, "--prove", diff], { files });
  expect(ending).toEqual([0, "completed"]);
  expect(project.git("ls-files", "src")).toBe("src/old.sh\nsrc/sum.sh\n");
});

test("a branch fixes nothing by adding a file that the baseline lacks", async () => {
  const project = repository(files);
  project.write("src/new.sh", "true\n");
  project.git("add", "--all");
  project.git("commit", "-qm", "Add");
  const options = { base: "HEAD^", prove: [LINT], requireFix: true };
  const { reason, proof } = await prove({ cwd: project.dir, env: environment(), ...options });
  expect([reason, proof.before, proof.after]).toEqual(["no_fix", "passed", "passed"]);
});

const proveBranch = ({ dir }, options) =>
  prove({ cwd: dir, env: environment(), base: "HEAD", prove: [LINT], ...options });

function withSubmodule() {
  const project = repository(files);
  const library = repository({ "old.sh": "true\n" });
  project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.dir, "sub");
  project.git("commit", "-qm", "Add a submodule");
  return project;
}

test("a file is not checked if its deletion is unstaged", async () => {
  const project = repository(files);
  rmSync(join(project.dir, "src/old.sh"));
  const { proof } = await proveBranch(project);
  expect([proof.before, proof.after]).toEqual(["passed", "passed"]);
});

const CLEAN = 'git diff --exit-code; test -z "$(git status --porcelain)"';

function commit(project, changes, message = "Change") {
  for (const [path, text] of Object.entries(changes)) project.write(path, text);
  project.git("add", "--all");
  project.git("commit", "-qm", message);
}

test.each(PLACES)("a clean tree is no branch's fix: %s", async (_, more, place = (it) => it) => {
  const project = repository({ ...files, ...more });
  commit(project, { "src/new.sh": "true\n", "src/sum.sh": FIXED });
  const { dir } = place(project);
  const state = () => project.git("show-ref", "--head") + project.git("-C", dir, "status", "-s");
  const before = state();
  const options = { base: "HEAD^", prove: [CLEAN], policy: join(dir, "ci.yaml") };
  const { proof } = await proveBranch({ dir }, options);
  expect([proof.before, proof.after, state()]).toEqual(["passed", "passed", before]);
});

test("the baseline has the merge base checked out, on the same branch", async () => {
  const project = repository(files);
  commit(project, { "src/sum.sh": FIXED });
  const base = project.git("rev-parse", "HEAD^").trim();
  const options = { base, prove: [`git rev-parse HEAD | grep ${base}`, "git symbolic-ref HEAD"] };
  const { proof } = await proveBranch(project, options);
  expect(proof.commands).toMatchObject([{ before: "passed" }, { before: "passed" }]);
});

test("a part of a branch is committed too, so the old tests pass on a clean tree", async () => {
  const project = repository(files);
  commit(project, { "src/new.sh": "true\n", "test/sum.snap": "1\n" });
  const options = { base: "HEAD^", prove: [CLEAN], requireFix: true };
  const { gates } = await proveBranch(project, options);
  expect(gates.map(({ passed }) => passed)).toEqual([true, true, false]);
});

test("a staged change is no fix either, and `git diff --cached` still shows it", async () => {
  const project = repository(files);
  project.write("src/sum.sh", FIXED);
  project.git("add", "--all");
  const prove = ["git diff --exit-code", "git diff --cached --exit-code"];
  expect((await proveBranch(project, { prove })).proof.commands).toMatchObject([
    { before: "passed", after: "passed" },
    { before: "passed", after: "failed" },
  ]);
});

test("a submodule that a branch moves is clean on both sides", async () => {
  const project = withSubmodule();
  project.write("sub/new.sh", "true\n");
  project.git("-C", "sub", "add", "new.sh");
  project.git("-C", "sub", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "Add");
  commit(project, {});
  const { proof } = await proveBranch(project, { base: "HEAD^", prove: [CLEAN] });
  expect([proof.before, proof.after]).toEqual(["passed", "passed"]);
});

test("with no sandbox, a linked folder of refs does not let the proof move the branch", async () => {
  const project = repository({ ...files, "ci.yaml": UNSANDBOXED });
  commit(project, { "src/sum.sh": FIXED });
  const [refs, moved] = [project.path(".git/refs"), join(folder().dir, "refs")];
  renameSync(refs, moved);
  symlinkSync(moved, refs);
  const head = project.git("rev-parse", "HEAD");
  const { exit_code, proof } = await proveBranch(project, {
    base: "HEAD^",
    policy: project.path("ci.yaml"),
  });
  expect([exit_code, project.git("rev-parse", "HEAD")]).toEqual([0, head]);
  expect(proof.caveats).toEqual([expect.stringContaining("outside the copy")]);
});

test("a dirty tree is no fix where the copy's git cannot be updated", async () => {
  const project = repository(files);
  commit(project, { "src/sum.sh": FIXED });
  project.write(".git/index.lock", "");
  const options = { base: "HEAD^", prove: [CLEAN], requireFix: true };
  const { reason, proof } = await proveBranch(project, options);
  expect([reason, proof.caveats]).toEqual(["no_fix", [expect.stringContaining("index.lock")]]);
});

test("with no sandbox, `core.worktree` does not lead a trial's git to the checkout", async () => {
  const project = repository({ ...files, "ci.yaml": UNSANDBOXED });
  project.git("config", "core.worktree", project.dir);
  project.write("src/sum.sh", FIXED);
  await proveBranch(project, { prove: ["git reset --hard"], policy: project.path("ci.yaml") });
  expect(project.read("src/sum.sh")).toBe(FIXED);
});

test("the search for a culprit sees each commit checked out", async () => {
  const project = repository({ ...files, source: "1\n", made: "1\n" });
  commit(project, { source: "2\n" });
  commit(project, { ".github/workflows/later.yml": "" });
  const search = ["--only-if-failing", "--last-good", "HEAD~2", "--max-repairs", "0"];
  const { result } = await run([], ["--prove", `cp source made; ${CLEAN}`, ...search], { project });
  expect(result.culprit).toBe(project.git("rev-parse", "HEAD^").trim());
});

test("a review's test and suggestion run on a clean tree, also beside a hidden file", async () => {
  const body = 'test "$(sum 2 1)$(git status -s)" = 3 || { echo "assertion failed"; exit 1; }';
  const finding = { ...shell.bug("It subtracts", "adds", body), suggestion: "echo $(($1 + $2))" };
  const project = shell.pullRequest({ ".env": "TOKEN=1\n", ".gitignore": "junit.xml\n" });
  const confirm = ["--confirm-findings", "HEAD^", "--max-repairs", "0", "--prove", CLEAN];
  const { result } = await review(
    project,
    [report({ findings: [finding] })],
    [...confirm, ...shell.flags],
  );
  expect(result.findings).toMatchObject([{ evidence: "confirmed", tried: true }]);
});

test("a command can commit the patch in its copy, though no rule allows git", async () => {
  const policy = 'version: 1\nextends: [inspect]\nallow:\n  - write: "**"\n';
  const commits = ["--prove", `git commit -qam Patch --allow-empty; ${CLEAN}`];
  const { ending, project } = await run([fix], commits, { files: { "ci.yaml": policy } });
  expect([ending, project.git("status", "-s")]).toEqual([[0, "completed"], " M src/sum.sh\n"]);
});

test("a submodule's own git lists its new file", async () => {
  const lists = ["--prove", "git -C sub ls-files --error-unmatch new.sh", "--max-repairs", "0"];
  const { code } = await run([bash("echo true > sub/new.sh")], lists, { project: withSubmodule() });
  expect(code).toBe(0);
});

test("a new file in a submodule does not keep the others from being checked", async () => {
  const steps = [bash("echo true > sub/new.sh; echo 'if (' > src/new.sh")];
  const { ending, result } = await run(steps, flags, { project: withSubmodule() });
  expect(ending).toEqual([1, "unproven"]);
  expect(result.gates[0].detail).toContain("src/new.sh");
});

test("a branch fixes nothing by deleting a file in a submodule", async () => {
  const project = withSubmodule();
  project.git("-C", "sub", "rm", "-q", "old.sh");
  const { reason, proof } = await proveBranch(project, { requireFix: true });
  expect([reason, proof.before, proof.after]).toEqual(["no_fix", "passed", "passed"]);
});

test.each([
  ["itself", "echo 'if (' > $'src/a\\n create mode 100644 b.sh'", "b.sh"],
  ["another", "echo 'if (' > src/old.sh; touch a $'a\\n delete mode 100644 src/old.sh'", "old.sh"],
])("a name that reads like git's summary hides no file: %s", async (_, command, name) => {
  const { ending, result } = await run([bash(command)], flags, { files });
  expect(ending).toEqual([1, "unproven"]);
  expect(result.gates[0].detail).toContain(`${name}: `);
});

test("an index that is a link does not fail the proof", async () => {
  const project = repository(files);
  project.write("src/new.sh", "true\n");
  project.git("add", "--all");
  const [index, moved] = [join(project.dir, ".git/index"), join(folder().dir, "index")];
  renameSync(index, moved);
  symlinkSync(moved, index);
  const { proof } = await proveBranch(project, { prove: ["true"] });
  expect([proof.before, proof.after]).toEqual(["passed", "passed"]);
});

test("a trial leaves the checkout's git folder as it was", async () => {
  const project = repository(SUM);
  rmSync(project.path(".git/hooks"), { recursive: true, force: true });
  const { code } = await run([fix], ["--prove", "git add -A"], { project });
  expect([code, existsSync(project.path(".git/hooks"))]).toEqual([0, false]);
});

test("git works in the copy of a workspace that is a submodule", async () => {
  const { proof } = await proveBranch({ dir: withSubmodule().path("sub") }, { prove: ["git log"] });
  expect(proof.after).toBe("passed");
});

test("with no sandbox, git works in the copy of a linked worktree with a submodule", async () => {
  const project = withSubmodule();
  commit(project, { "ci.yaml": UNSANDBOXED });
  const { dir, path } = inWorktree(project);
  project.git("-C", dir, "-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init");
  const prove = ["git status", "git -C sub rm old.sh; test ! -e sub/old.sh"];
  const { exit_code } = await proveBranch({ dir }, { prove, policy: path("ci.yaml") });
  expect([exit_code, project.git("-C", dir, "status", "-s")]).toEqual([0, ""]);
});
