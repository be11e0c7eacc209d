/** `--only-if-failing` and `--last-good`. */
import { expect } from "vitest";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { failingOnce, NODE_ONCE, nodeTests, POLICY, report, run, write } from "../proof/support.js";
import { GREEN, history, RIGHT, start, TESTS, told, trials, WRONG } from "./red-start.js";

const test = testWithSandbox();

test("a green start calls no model, and names the step that it does not run", async () => {
  const steps = ["--failed-step", "tes", "--failed-step", "npm ci; node --test test/"];
  const green = await start(repository(GREEN), ["--require-fix", ...steps]);
  expect([green.ending, green.api.requests, green.patch()]).toEqual([[0, "completed"], [], ""]);
  expect(green.result).toMatchObject({ cause: "not_reproduced", cost_usd: 0, culprit: null });
  expect(green.of("trial")).toHaveLength(1);
  expect(green.warnings.step_not_proved).toMatch(/^In CI, `tes` failed, which/);
});

test("a flaky start calls no model", async () => {
  const { rule, command } = await failingOnce();
  const coin = `require("child_process").execSync(${JSON.stringify(command)})`;
  const files = { ...GREEN, "ci.yaml": POLICY + rule, [TESTS]: nodeTests({ steady: "", coin }) };
  const flaky = await start(repository(files), ["--prove", NODE_ONCE]);
  expect([flaky.ending, flaky.api.requests]).toEqual([[1, "flaky"], []]);
  expect(flaky.result).toMatchObject({ cause: "flaky", proof: { flaky_tests: ["coin"] } });
});

test("the model starts with the failing test and the commit that broke it", async () => {
  const files = { ...GREEN, "ci.yaml": `${POLICY}deny:\n  - read: private.txt\n` };
  const broke = { "sum.js": WRONG, "private.txt": "HUSH" };
  const { project, ids } = history(files, {}, {}, broke, {}, {}, {});
  const flags = ["--prove", NODE_ONCE, "--last-good", ids[0]];
  const fixed = await start(project, flags, [write("sum.js", RIGHT)]);
  expect(fixed.ending).toEqual([0, "completed"]);
  expect(fixed.result).toMatchObject({ culprit: ids[3], cause: null });
  expect(told(fixed)).toMatch(/in: adds\..*1 == 3.*Step 3.*\+exports\.sum = \(a, b\) => a - b/);
  expect(told(fixed)).not.toMatch(/HUSH|keeps a/);
  expect(trials(fixed, "bisect").length).toBeLessThanOrEqual(5);
});

test("a linter's failure is bisected and proved, and an honest stop gets no repair", async () => {
  const { project, ids } = history(GREEN, {}, { "a.txt": "TODO" }, {});
  const flags = ["--prove", "! grep TODO a.txt", "--last-good", ids[0]];
  const stopped = await start(project, flags, [report({ cause: "test_is_wrong" })]);
  expect([stopped.ending, stopped.sentBack]).toEqual([[1, "unproven"], []]);
  expect(stopped.result).toMatchObject({ culprit: ids[2], cause: "test_is_wrong" });
  expect(told(stopped)).toContain("`! grep TODO a.txt` exited 1\\nTODO");
});

test.each([
  [["--only-if-failing"], /needs --prove/],
  [["--prove", "true", "--only-if-failing", "--include-uncommitted"], /cannot go with/],
  [["--prove", "true", "--last-good", "HEAD"], /need --only-if-failing/],
  [["--prove", "true", "--only-if-failing", "--verify", "false"], /--verify fails. Use --prove/],
])("%j is refused", async (flags, message) => {
  const { ending, result } = await run([], flags);
  expect([ending, result.error.message]).toEqual([[2, "usage"], expect.stringMatching(message)]);
});

test("a step is not run if only its set-up is", async () => {
  const steps = ["--failed-step", ":  ok", "--failed-step", "true && make lint"];
  const green = await start(repository(GREEN), ["--setup", "true", "--prove", ": ok", ...steps]);
  expect(green.warnings.step_not_proved).toMatch(/^In CI, `true && make lint` failed, which/);
});

test("a --setup that fails once is flaky", async () => {
  const { rule, command } = await failingOnce();
  const project = repository({ "ci.yaml": POLICY + rule });
  const flaky = await start(project, ["--setup", command, "--prove", "true"]);
  expect([flaky.ending, flaky.api.requests]).toEqual([[1, "flaky"], []]);
});

test("what fails at --last-good too does not hide the culprit", async () => {
  const { project, ids } = history(GREEN, {}, { "a.txt": "" }, {});
  const flags = ["--prove", "false", "--prove", "! test -e a.txt", "--last-good", ids[0]];
  expect((await start(project, flags)).result.culprit).toBe(ids[2]);
});
