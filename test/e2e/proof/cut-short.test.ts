/** What a run keeps and claims when a limit ends it, and what the next run makes of that. */
import { expect } from "vitest";
import { fakeApi, say } from "../../support/fake-api.js";
import { runInProcess } from "../../support/in-process.js";
import { testWithSandbox } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { CHECK, fix, run, SUM, write } from "./support.js";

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
