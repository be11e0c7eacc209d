import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder } from "../../support/project.js";
import { TOOLS, watched } from "./support.js";

const BINS = ["runners-python/bin", "python/bin", "toolchains"].map((bin) => join(TOOLS, bin));
const env = { PATH: [...BINS, process.env.PATH].join(":") };

function project(files) {
  const made = folder({ "package.json": "{}", ...files });
  symlinkSync(join(TOOLS, "runners-js/node_modules"), made.path("node_modules"));
  return made;
}
const script = (test) => ({ "package.json": JSON.stringify({ scripts: { test } }) });
const JS = { "test/a.test.js": 'it("a", () => {});' };
const ON_NODE = { "test/a.test.js": 'require("node:test")("a", () => {});' };
const JS_PASSED = ["test/a.test.js: a: passed"];
const PY = { "test_a.py": "def test_a(): pass" };
const PY_PASSED = ["test_a.py: test_a: passed"];
const IN_SRC = { "src/shop.py": "", "test_a.py": "import shop\ndef test_a(): pass" };
const CASE = "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n";

test.each([
  [
    "npm test, with its own NODE_OPTIONS",
    "npm test",
    { ...JS, ...script("NODE_OPTIONS=--no-warnings jest") },
    JS_PASSED,
  ],
  [
    "pnpm",
    "pnpm --config.verify-deps-before-run=false test",
    { ...JS, ...script("mocha") },
    JS_PASSED,
  ],
  ["bun run", "bun run test", { ...JS, ...script("bun test") }, JS_PASSED],
  [
    "Bun with a report of its own",
    "bun test --reporter=junit --reporter-outfile=r.xml && test -s r.xml",
    JS,
    JS_PASSED,
  ],
  ["Mocha with flags for Node", "npx mocha --no-warnings --expose-gc", JS, JS_PASSED],
  [
    "node:test with all files in one process",
    `${TOOLS}/node/bin/node --test --test-isolation=none`,
    ON_NODE,
    JS_PASSED,
  ],
  [
    "a script that calls node:test's run()",
    "node all.js",
    { ...ON_NODE, "all.js": 'require("node:test").run({ files: ["test/a.test.js"] }).resume();' },
    JS_PASSED,
  ],
  ["Mocha in parallel", "npx mocha -p -j 2", JS, JS_PASSED],
  ["Vitest in random order", "npx vitest run --globals --sequence.shuffle", JS, JS_PASSED],
  [
    "a reporter that the project set",
    "npx vitest run --globals && test -s r.json",
    {
      ...JS,
      "vitest.config.mjs": 'export default { test: { reporters: "json", outputFile: "r.json" } };',
    },
    JS_PASSED,
  ],
  [
    "workspaces",
    "npm test --workspaces",
    {
      "package.json": '{"workspaces": ["x", "y"]}',
      "x/package.json": '{"name": "x", "scripts": {"test": "vitest run --globals"}}',
      "y/package.json": '{"name": "y", "scripts": {"test": "vitest run --globals"}}',
      "x/a.test.js": 'it("a", () => {});',
      "y/a.test.js": 'it("a", () => {});',
    },
    ["x/a.test.js: a: passed", "y/a.test.js: a: passed"],
  ],
  [
    "two runners behind make",
    "make test",
    { ...JS, ...IN_SRC, Makefile: ".PHONY: test\ntest:\n\tnpx mocha\n\tPYTHONPATH=src pytest\n" },
    [...JS_PASSED, ...PY_PASSED],
  ],
  ["uv run", "PYTHONPATH=src uv run --offline --no-project pytest", IN_SRC, PY_PASSED],
  [
    "tox",
    "tox",
    {
      ...IN_SRC,
      "tox.ini":
        "[tox]\nenv_list = a, b\n[testenv]\nskip_install = true\nallowlist_externals = pytest\nset_env = PYTHONPATH = src\ncommands = pytest\n",
    },
    PY_PASSED,
  ],
  [
    "the project's own sitecustomize",
    "PYTHONPATH=$PYTHONPATH:src pytest",
    {
      "src/sitecustomize.py": "import builtins\nbuiltins.IS_SET_UP = True",
      "test_a.py":
        "import os\ndef test_a(): assert IS_SET_UP and os.environ['PYTHONPATH'] == ':src'",
    },
    PY_PASSED,
  ],
  [
    "tests that start runners",
    "pytest test_a.py",
    {
      ...JS,
      "test_inner.py": `${CASE}def test_inner(): assert False`,
      "test_a.py": `import pytest, subprocess, unittest
def test_a():
    assert pytest.main(["test_inner.py"]) == 1
    unittest.main("test_inner", argv=["x"], exit=False)
    subprocess.run("pytest test_inner.py; npx mocha; bun test", shell=True)`,
    },
    PY_PASSED,
  ],
  [
    "Django in parallel",
    "python -m django test --settings settings --parallel 2",
    { "settings.py": "SECRET_KEY = 'x'", "test_a.py": CASE, "test_b.py": CASE },
    ["test_a.py: A > test_a: passed", "test_b.py: A > test_a: passed"],
  ],
  [
    "unittest.main()",
    "python test_a.py",
    { "test_a.py": `${CASE}unittest.main()` },
    ["test_a.py: A > test_a: passed"],
  ],
])("counts under %s", async (_, command, files, outcomes) => {
  const made = project(files);
  const run = await watched(made, command, { env });
  expect([run.outcomes, run.problem, run.exitCode], run.output).toEqual([outcomes, undefined, 0]);
  const only = run.tests.slice(-1);
  const again = await watched(made, command, { env, only });
  expect([again.tests, again.problem], again.output).toEqual([only, undefined]);
});

test("pytest lists a test once, whatever its reruns and phases", async () => {
  const made = project({
    "test_a.py": `import pytest
tries = []
@pytest.fixture
def db():
    yield
    raise OSError("no db")
def test_flaky(): tries.append(1); assert len(tries) > 1
def test_both(db): assert False
def test_skips(db): pytest.skip()
@pytest.mark.xfail(strict=True)
def test_mended(): pass
@pytest.mark.parametrize("n", ["a::b", 2])
def test_each(n): pass
`,
  });
  const run = await watched(made, "pytest --reruns 1 --junitxml r.xml", {
    env,
    testReport: "r.xml",
  });
  expect(run.outcomes.map((it) => it.replace("test_a.py: test_", ""))).toEqual([
    "both: assertion",
    "each[2]: passed",
    "each[a::b]: passed",
    "flaky: passed on a retry",
    "mended: assertion",
    "skips: error",
  ]);
});

test("Jest's workers tell an expectation from an error, and afterAll is a stand-in", async () => {
  const made = project({
    "a.test.js":
      'it("a", () => expect(1).toBe(2)); it("b", () => null.x); it.failing("c", () => null.x);',
    "b.test.js": 'afterAll(() => null.x); it("a", () => {});',
  });
  expect((await watched(made, "npx jest -w 2 --no-cache")).outcomes).toEqual([
    "a.test.js: a: assertion",
    "a.test.js: b: error",
    "a.test.js: c: skipped",
    "b.test.js: (stand-in): error",
    "b.test.js: a: passed",
  ]);
});

test.each([
  "npx jest --bail",
  "npx mocha --bail",
  "npx vitest run --globals --bail 1",
  "bun test --bail",
  "pytest -x",
  "pytest -x -n 1",
  "python -m unittest -f",
  "python -m doctest a.txt b.txt",
])("`%s` goes on after a failure, and still fails", async (command) => {
  const made = project({
    "test/a.test.js": 'it("a", () => null.x); it("b", () => {});',
    "test_a.py": `${CASE.replace("pass", "None.x")}  def test_b(self): pass`,
    "a.txt": ">>> 1\n2\n",
    "b.txt": ">>> 1\n1\n",
  });
  const run = await watched(made, command, { env });
  expect([run.exitCode, run.bailed, run.problem], run.output).toEqual([1, undefined, undefined]);
  expect(run.tests.map(({ status }) => status)).toEqual(["failed", "passed"]);
});

test.each([
  ["pytest", { ...PY, "conftest.py": "raise SystemExit(0)" }],
  ["pytest", { "test_a.py": "import pytest\ndef test_a(): pytest.exit('done', 0)" }],
  ["python -m unittest test_a", { "test_a.py": "raise SystemExit(0)" }],
  ["npx mocha", { "test/a.js": 'it("a", () => {}); it("b", () => process.exit(0));' }],
  ["bun test", { "a.test.js": 'it("a", () => {}); it("b", () => process.exit(0));' }],
])("`%s` that exits 0 early is a problem: %j", async (command, files) => {
  const run = await watched(project(files), command, { env });
  expect([run.exitCode, run.problem]).toEqual([
    0,
    expect.stringContaining("exited before the end"),
  ]);
});

test.each([
  "pytest --version",
  "pytest --collect-only",
  "npx jest --listTests",
  "npx mocha --version",
  "npx vitest --version",
])("`%s` runs no tests", async (command) => {
  const run = await watched(project({ ...JS, ...PY }), command, { env });
  expect([run.exitCode, run.runners]).toEqual([0, []]);
});
