/** A check that asks git for its files sees those that the copy has. */
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { prove } from "../../../src/run.js";
import { environment } from "../../support/agent.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { bash, POLICY, run, SUM, UNSANDBOXED } from "./support.js";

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

test.each([
  ["in the sandbox", {}],
  ["with no sandbox", { "ci.yaml": UNSANDBOXED }],
  ["where git may write", { "ci.yaml": POLICY.replace("sandboxed", "sandboxed, git-commit") }],
  ["beside a hidden file", { ".env": "TOKEN=1\n" }],
  ["in a linked worktree", {}, inWorktree],
  ["with a split index", {}, withSplitIndex],
])("a new file is checked, and a deleted one is not: %s", async (_, more, place = (it) => it) => {
  const project = place(repository({ ...files, ...more }));
  const steps = [bash("rm src/old.sh; echo 'if (' > 'src/né w*.sh'")];
  const { ending, result } = await run(steps, flags, { project });
  expect(ending).toEqual([1, "unproven"]);
  expect(result.gates[0].detail).toContain("src/né w*.sh");
  expect(result.gates[0].detail).not.toContain("old.sh");
});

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
