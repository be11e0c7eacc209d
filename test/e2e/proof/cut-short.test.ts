/** What a run keeps and claims when a limit ends it, and what the next run makes of that. */
import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { fakeApi, say } from "../../support/fake-api.js";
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
  const { result } = await run(steps, ["--max-turns", "2"], { project });
  expect([result.changed_files, project.read("lock")]).toEqual([["src/sum.sh"], "1"]);
});

test("a model that stops with its fix in a stash is told so", async () => {
  const ran = await run([fix, bash("git stash -q"), say("Done"), bash("git stash pop")], []);
  expect(ran.sentBack).toEqual([expect.stringContaining("You left a stash")]);
  expect([ran.code, ran.result.changed_files, ran.warnings]).toEqual([0, ["src/sum.sh"], {}]);
});
