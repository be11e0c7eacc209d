/** What `--allow-known-failures` may excuse under `--last-good`. */
import { expect } from "vitest";
import { testWithSandbox } from "../../support/needs.js";
import { NODE_ONCE, nodeTests, write } from "../proof/support.js";
import { GREEN, history, RIGHT, start, TESTS, told, WRONG } from "./red-start.js";

const test = testWithSandbox();
const adds = "assert.equal(sum(2, 1), 3)";
const old = { passes: "", old: "assert.fail()" };
const suite = (tests) => ({ [TESTS]: nodeTests(tests) });
const broken = { "sum.js": WRONG };

function repair(tests, commits, step) {
  const { project, ids } = history({ ...GREEN, ...suite(tests) }, ...commits);
  const flags = ["--prove", NODE_ONCE, "--allow-known-failures", "--max-repairs", "0"];
  return start(project, [...flags, "--last-good", ids[0]], [step]);
}

test.each([
  ["that the culprit broke", { ...old, adds }, [broken]],
  ["that the culprit added", { passes: "" }, [{ ...broken, ...suite({ passes: "", adds }) }]],
  ["that was renamed since", { passes: "", sums: adds }, [broken, suite({ passes: "", adds })]],
  [
    "that needs another",
    { ...old, sets: "global.one = 1", adds: "assert.equal(sum(2, global.one), 3)" },
    [broken],
  ],
])("a test %s is not excused", async (_, tests, commits) => {
  const left = await repair(tests, commits, write("other.js", ""));
  expect(left.ending).toEqual([1, "unproven"]);
  expect(told(left)).toContain("must pass all the same: adds.");
  const { detail } = left.result.gates.at(-1);
  expect(detail).toContain("not excused: adds.");
  expect(detail).not.toContain("add --allow-known-failures");
});

test("a test that failed at --last-good too may go on failing", async () => {
  const { code, result } = await repair({ ...old, adds }, [broken], write("sum.js", RIGHT));
  expect([code, result.proof.known_failures]).toEqual([0, ["old"]]);
});
