/** What a run keeps and claims when a limit ends it, and what the next run makes of that. */
import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { bash, CHECK, comment, FIXED, fix, POLICY, run, SUM, write } from "./support.js";

const test = testWithSandbox();
const PROVE = ["--prove", CHECK];
const verdicts = ({ result }) => result.gates.map(({ name, passed }) => `${name} ${passed}`);

test.each([
  ["breaks the code", write("src/sum.sh", "(\n"), ["verify false"]],
  ["changes nothing", fix, ["verify true", "verify false", "prove true", "tests-intact true"]],
])("a gate's pass stands only for its own patch, when a repair %s", async (_, repair, expected) => {
  const flags = [...PROVE, "--verify", CHECK, "--verify", "test -e doc", "--max-turns", "3"];
  const ran = await run([fix, say("Done"), repair], flags);
  expect([ran.result.reason, verdicts(ran)]).toEqual(["max_turns", expected]);
});

test("outside git, a check's pass does not outlive a write", async () => {
  const flags = ["--verify", CHECK, "--verify", "test -e doc", "--max-turns", "3"];
  const project = folder(SUM);
  const api = await fakeApi([fix, say("Done"), write("src/sum.sh", "(\n")]);
  const args = ["--task", "Fix it", "--policy", "ci.yaml", ...flags];
  expect(verdicts(await runInProcess(args, { api, cwd: project.dir }))).toEqual(["verify false"]);
});

const COMMIT = "git -c user.name=T -c user.email=t@example.com commit -qam Work";

/** A first run that its limit ends after these steps, and a way to resume it in the same checkout. */
async function begun(steps, project = repository(SUM)) {
  const session = folder().path("session.jsonl");
  const flags = ["--session", session, "--max-turns", String(steps.length)];
  const first = await run(steps, flags, { project });
  const resume = (more = [], further = []) =>
    run(more, ["--resume", session, "--max-repairs", "0", ...PROVE, ...further], { project });
  return { project, session, first, resume };
}

test.each([
  ["an edit", [write("test/sum.snap", "1\n")]],
  ["a commit", [write("test/sum.snap", "1\n"), bash(COMMIT)]],
])("a resumed run is judged on %s of the earlier run", async (_, steps) => {
  const { resume } = await begun(steps);
  expect((await resume()).ending).toEqual([1, "tests_changed"]);
  expect((await resume()).ending).toEqual([1, "tests_changed"]);
});

test("a resumed run delivers the session's work, and not the user's", async () => {
  const project = repository({ ...SUM, mine: "1\n" });
  project.write("before", "");
  const { first, resume } = await begun([fix, write("src/new", "x\n")], project);
  project.write("mine", "2\n");
  for (const flags of [[], ["--apply", first.patchFile]]) {
    const again = await resume([], ["--require-fix", ...flags]);
    expect([again.code, again.patch()]).toEqual([0, first.patch()]);
  }
  expect((await resume([], ["--apply", first.patchFile, "--escalate", "hihg"])).code).toBe(2);
  expect((await resume([bash("rm src/new")])).result.changed_files).toEqual(["src/sum.sh"]);
});

test("a resumed run leaves out what the user has committed since", async () => {
  const { project, resume } = await begun([fix]);
  project.git("commit", "-qam", "Fix");
  expect((await resume()).result).toMatchObject({ exit_code: 0, changed_files: [] });
});

test("a violation is still one after a resume", async () => {
  const project = repository({ ...SUM, "ci.yaml": POLICY.replace("**", "src/**"), lock: "1" });
  const { resume } = await begun([fix, bash("sh -c 'cp $0 lock' test/sum.snap")], project);
  expect((await resume()).result).toMatchObject({ exit_code: 3, violations: ["lock"] });
});

test("a session that does not list its changes, as after a kill, takes what is uncommitted", async () => {
  const { session, first, resume } = await begun([fix]);
  writeFileSync(session, readFileSync(session, "utf8").replace(/.*"type":"changes".*\n/, ""));
  const again = await resume();
  expect([again.code, again.patch()]).toEqual([0, first.patch()]);
  expect(again.warnings.work_mixed).toContain("to src/sum.sh ");
});

const NARROW = { ...SUM, "ci.yaml": POLICY.replace("**", "src/**"), notes: "1\n" };
const STRAY = bash("sh -c 'cat src/sum.sh >> $0' notes");
const REVERT = [
  say("Done"),
  call("Report", { outcome: "pass", summary: "Done", revert: ["notes"] }),
];

test("a file that the user has committed and edited since is the user's", async () => {
  const { project, resume } = await begun([fix]);
  project.git("commit", "-qam", "Fix");
  project.write("src/sum.sh", `${FIXED}# Mine\n`);
  expect((await resume([], ["--require-clean"])).code).toBe(2);
  const again = await resume();
  expect([again.patch(), again.warnings.dirty_start]).toEqual([
    "",
    expect.stringContaining("sum.sh"),
  ]);
});

test("the user's edit in place of a violation is none", async () => {
  const { project, resume } = await begun([fix, STRAY], repository(NARROW));
  project.write("notes", "mine\n");
  const { result, warnings } = await resume();
  expect(result).toMatchObject({ exit_code: 0, changed_files: ["src/sum.sh"] });
  expect(warnings.work_left_out).toContain("to notes ");
});

test("a file that the user included is no violation of the resumed run", async () => {
  const [project, session] = [repository(NARROW), folder().path("session.jsonl")];
  project.write("notes", "mine\n");
  await run([fix], ["--session", session, "--include-uncommitted"], { project });
  const { code, warnings } = await run([], ["--resume", session], { project });
  expect([code, warnings.dirty_start]).toEqual([0, expect.stringContaining("to notes. ")]);
});

test.each([
  ["modified", NARROW],
  ["untracked", { ...SUM, "ci.yaml": NARROW["ci.yaml"] }],
])(
  "a file that was %s before the session changed it is named, and not reverted",
  async (_, files) => {
    const project = repository(files);
    project.write("notes", "mine\n");
    const { resume } = await begun([fix, STRAY], project);
    expect((await resume()).warnings.work_mixed).toContain("to notes ");
    const { result } = await resume(REVERT, ["--max-repairs", "1"]);
    expect([result.violations, project.read("notes")]).toEqual([["notes"], `mine\n${FIXED}`]);
  },
);

test("a resumed run delivers the session's work in a submodule", async () => {
  const project = repository(SUM);
  const add = ["submodule", "-q", "add", repository({ old: "1\n" }).dir, "sub"];
  project.gitSteps(["-c", "protocol.file.allow=always", ...add], ["commit", "-qm", "Add"]);
  const steps = [fix, write("sub/old", "2\n"), write("sub/new", "x\n")];
  const { first, resume } = await begun(steps, project);
  expect(first.result.changed_files).toEqual(["src/sum.sh", "sub/new", "sub/old"]);
  const again = await resume();
  expect([again.patch(), again.warnings]).toEqual([first.patch(), {}]);
});

test("a resumed run names the session's commit that lies below one of the user's", async () => {
  const { project, resume } = await begun([fix, bash(COMMIT)]);
  project.git("commit", "-qm", "Mine", "--allow-empty");
  expect((await resume()).warnings.work_left_out).toContain("to src/sum.sh ");
});

test("a stash gives back what the user had staged, also without a write rule", async () => {
  const project = repository({ ...NARROW, gone: "1\n" });
  for (const name of ["notes", "new"]) project.write(name, "mine\n");
  project.gitSteps(["rm", "-q", "gone"], ["add", "-A"]);
  const ran = await run([fix, bash("git stash -q")], ["--max-turns", "2"], { project });
  expect(project.git("status", "--short")).toBe(" D gone\n M notes\n M src/sum.sh\n?? new\n");
  expect(ran.result).toMatchObject({ changed_files: ["src/sum.sh"], violations: [] });
});

test("a limit between `git stash` and its pop loses neither the fix nor the user's edits", async () => {
  const policy = POLICY.replace("**", "src/**");
  const project = repository({ ...SUM, "ci.yaml": policy, notes: "1\n", "src/old": "1\n" });
  project.write("src/old", "2\n");
  project.git("stash", "-q");
  project.write("notes", "2\n");
  const steps = [fix, write("src/new", "x\n"), bash("git stash -qu")];
  const ran = await run(steps, ["--max-turns", "3"], { project });
  expect(ran.result).toMatchObject({ changed_files: ["src/new", "src/sum.sh"], violations: [] });
  expect(["src/sum.sh", "notes", "src/old"].map(project.read)).toEqual([FIXED, "2\n", "1\n"]);
  expect(ran.warnings.stash_left).toContain("were put back");
});

test.each([
  ["goes on in the same file", [comment], "3"],
  ["finishes", [], "9"],
])("a stash stays as it is, and is named, when the model %s", async (_, steps, turns) => {
  const ran = await run([fix, bash("git stash -q"), ...steps], ["--max-turns", turns]);
  expect(ran.project.read("src/sum.sh")).toContain("$1 - $2");
  expect(ran.warnings.stash_left).toContain("git stash pop");
});

test("a stash puts back no file that the policy keeps from the run", async () => {
  const project = repository({ ...SUM, "ci.yaml": POLICY.replace("**", "src/**"), lock: "1" });
  const steps = [fix, bash("sh -c 'cp $0 lock' test/sum.snap; git stash -q")];
  const { result, warnings } = await run(steps, ["--max-turns", "2"], { project });
  expect(warnings.stash_left).toContain("Only the stash has its changes to lock,");
  expect([result.changed_files, project.read("lock")]).toEqual([["src/sum.sh"], "1"]);
});

test("a model that stops with its fix in a stash is told so", async () => {
  const ran = await run([fix, bash("git stash -q"), say("Done"), bash("git stash pop")], []);
  expect(ran.sentBack).toEqual([expect.stringContaining("You left a stash")]);
  expect([ran.code, ran.result.changed_files, ran.warnings]).toEqual([0, ["src/sum.sh"], {}]);
});
