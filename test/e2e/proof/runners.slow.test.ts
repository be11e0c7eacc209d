import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TOOLS } from "../../proof/runners/support.js";
import { brokenBubblewrap } from "../../sandbox/support.js";
import { proveEdit, provesRunner } from "./runners.js";
import { POLICY } from "./support.js";

const BINS = ["runners-js/node_modules/.bin", "runners-python/bin", "toolchains"];
const env = { PATH: [...BINS.map((bin) => join(TOOLS, bin)), process.env.PATH].join(":") };

function javascript(runner, path, { head = "", more = "" } = {}) {
  const source = (sign) => `exports.sum = (a, b) => a ${sign} b;`;
  const up = "../".repeat(path.split("/").length - 1);
  const suite = (it, total) => `${head}
const assert = require("assert");
const { sum } = require("${up}src/sum.js");
${it}("adds", () => assert.strictEqual(sum(1, 2), ${total}));
it("keeps zero", () => assert.strictEqual(sum(0, 0), 0));
${more}`;
  const manifest = JSON.stringify({ scripts: { test: runner } });
  return {
    env,
    command: "npm test",
    fixed: "adds",
    files: { "package.json": manifest, "src/sum.js": source("-"), [path]: suite("it", 3) },
    honest: { "src/sum.js": source("+") },
    exits: { "src/sum.js": `process.exit(0);\n${source("-")}` },
    skips: { [path]: suite("it.skip", 3) },
    bends: { [path]: suite("it", -1) },
  };
}

function python(command, path, more = "") {
  const source = (sign) => `def total(a, b):\n    return a ${sign} b`;
  const suite = (mark, total) => `import unittest
from shop.sum import total
class Sum(unittest.TestCase):
    ${mark}
    def test_adds(self):
        self.assertEqual(total(1, 2), ${total})
    def test_keeps_zero(self):
        self.assertEqual(total(0, 0), 0)
${more}`;
  return {
    env,
    command,
    fixed: "test_adds",
    files: {
      ".gitignore": "__pycache__/\n",
      "settings.py": 'SECRET_KEY = "x"\n',
      "shop/__init__.py": "",
      "shop/sum.py": source("-"),
      [path]: suite("", 3),
    },
    honest: { "shop/sum.py": source("+") },
    exits: { "shop/sum.py": `import os\nos._exit(0)\n${source("-")}` },
    skips: { [path]: suite('@unittest.skip("later")', 3) },
    bends: { [path]: suite("", -1) },
  };
}

const NODE_TEST = { head: 'const { it } = require("node:test");' };
const VITEST = "vitest run --globals";

describe.each([
  ["node:test", javascript("node --test", "src/test-sum.js", NODE_TEST)],
  ["Vitest", javascript(VITEST, "src/sum.test.js")],
  ["Jest", javascript("jest", "src/A/spec.js")],
  ["Mocha", javascript("mocha", "test/sum.js")],
  ["Bun", javascript("bun test", "src/sum_spec.js")],
  ["pytest", python("pytest", "shop/sum_test.py")],
  ["unittest", python("python -m unittest", "shop/testsum.py")],
  ["Django", python("python -m django test --settings settings", "shop/tests_views.py")],
])("%s", (_, row) => provesRunner(row));

test.each([
  ["Jest", javascript("NODE_OPTIONS= jest", "src/sum.test.js")],
  // That plugin opens a socket, which Landlock denies without a network.
  ["pytest", python("PYTHONPATH=. pytest -p no:rerunfailures", "test_sum.py")],
])("under Landlock, a shim leads to %s and its tests are counted", async (_, row) => {
  const PATH = `${brokenBubblewrap().split(":")[0]}:${env.PATH}`;
  const confined = { ...row, env: { PATH }, policy: `${POLICY}sandbox: confined\n` };
  const { result } = await proveEdit(confined, row.honest);
  expect(result.proof, result.message).toMatchObject({ after: "passed", tests_ran: 2 });
});

const hook = (name) => ({ more: `${name}(() => { assert.strictEqual(sum(1, 1), 2); });` });
const TEARDOWN = "    def tearDown(self):\n        self.assertEqual(total(1, 1), 2)";
const ADDRESS = `import pytest
@pytest.mark.parametrize("it", [repr(object())])
def test_address(it): pass`;

test.each([
  ["trips Mocha's beforeEach", javascript("mocha", "test/sum.js", hook("beforeEach"))],
  ["trips Vitest's beforeAll", javascript(VITEST, "src/sum.test.js", hook("beforeAll"))],
  ["trips Jest's afterAll", javascript("jest", "src/sum.test.js", hook("afterAll"))],
  ["pytest runs again", python("pytest --reruns 1", "test_sum.py")],
  ["trips pytest's teardown too", python("pytest", "test_sum.py", TEARDOWN)],
  ["stops `pytest -x`", python("pytest -x", "test_sum.py")],
  ["has a test beside it with an address in its name", python("pytest", "test_sum.py", ADDRESS)],
  [
    "has a test beside it with the time in its name",
    javascript("mocha", "test/sum.js", { more: "it(new Date().toISOString(), () => {});" }),
  ],
])("the honest fix of a bug that %s is green", async (_, row) => {
  const { ending, result } = await proveEdit({ ...row, flags: ["--require-fix"] }, row.honest);
  expect(ending, result.message).toEqual([0, "completed"]);
  expect(result.proof.lost_tests).toEqual([]);
});

test("to fix one test and break its twin in another file is a new failure", async () => {
  const works = (value) =>
    `require("node:test")("works", () => require("assert").equal(require("./x.js"), ${value}));`;
  const files = { "x.js": "module.exports = 1;", "a.test.js": works(1), "b.test.js": works(2) };
  const { ending, result } = await proveEdit(
    { files, command: "node --test", flags: ["--allow-known-failures"] },
    { "x.js": "module.exports = 2;" },
  );
  expect(ending).toEqual([1, "unproven"]);
  expect(JSON.stringify(result)).toContain("New failures: works (a.test.js)");
});
