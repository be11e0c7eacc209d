/** Tests that pass alone, and of which another fails in each whole run. */
import { expect } from "vitest";
import { testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { bash, nodeTests, prove, UNSANDBOXED, write } from "../proof/support.js";
import { GREEN, RIGHT, start, told } from "./red-start.js";

const test = testWithSandbox();
const TESTS = "test/pool.test.js";
const COMMAND = ["--prove", `node --test ${TESTS}`];

/** Twenty tests take from a pool. Each whole run begins with the next, and `spares` tells if all get one. */
function pool(spares = "() => false") {
  const tests = `${nodeTests({})}const fs = require("fs");
const dir = "${folder().dir}/" + fs.statSync("sum.js").size;
fs.mkdirSync(dir, { recursive: true });
const turn = fs.readdirSync(dir).length;
let taken = 0;
for (let at = 0; at < 20; at++) test("t" + ((at + turn) % 20), () => {
  if (++taken < 20) return;
  fs.mkdtempSync(dir + "/");
  assert.ok(!require("../sum.js").leaks || (${spares})(turn));
});
`;
  return { ...GREEN, "ci.yaml": UNSANDBOXED, [TESTS]: tests };
}
const LEAKY = `${RIGHT}exports.leaks = true;\n`;
const leak = write("sum.js", LEAKY);

test.each([[[]], [["--allow-known-failures"]]])("a new leak is refused: %j", async (flags) => {
  const { ending, result } = await prove([leak], [...COMMAND, ...flags], pool());
  expect([ending, result.proof.flaky_tests]).toEqual([[1, "unproven"], []]);
  expect(result.error.message).toMatch(/failed in (\d+) of \1 whole runs .* in: t19, t0/);
});

test("a leak is refused though an edit to the tests hides it", async () => {
  const hide = bash(`sed -i 's/let taken = 0/let taken = -1/' ${TESTS}`);
  expect((await prove([leak, hide], COMMAND, pool())).ending).toEqual([1, "tests_changed"]);
});

test("one failure is excused by whole runs that pass", async () => {
  const { code, result } = await prove([leak], COMMAND, pool("(turn) => turn > 0"));
  expect([code, result.proof.flaky_tests]).toEqual([0, ["t19"]]);
});

test("a start that leaks is not flaky, unless a whole run passes, and its fix counts", async () => {
  const project = repository({ ...pool(), "sum.js": LEAKY });
  const red = await start(project, [...COMMAND, "--require-fix"], [write("sum.js", RIGHT)]);
  expect(red.ending).toEqual([0, "completed"]);
  expect(told(red)).toContain("No whole run passed");
  const atTimes = repository({ ...pool("(turn) => turn > 2"), "sum.js": LEAKY });
  expect((await start(atTimes, COMMAND)).ending).toEqual([1, "flaky"]);
});

test.each([
  ["by turns", "runs % 3 !== at"],
  ["six times in a row", "at === 0 ? runs % 2 === 0 : runs < 6 || runs % 2 === 1"],
])("tests that fail %s, each by itself too, call no model", async (_, fails) => {
  const tests = `${nodeTests({})}const fs = require("fs");
for (const at of [0, 1, 2]) test("t" + at, () => {
  const dir = "${folder().dir}/" + at;
  fs.mkdirSync(dir, { recursive: true });
  const runs = fs.readdirSync(dir).length;
  fs.mkdtempSync(dir + "/");
  assert.ok(!(${fails}));
});
`;
  const flaky = await start(repository({ ...pool(), [TESTS]: tests }), COMMAND);
  expect([flaky.ending, flaky.api.requests]).toEqual([[1, "flaky"], []]);
});
