/** Patches whose verdict depends on how a real runner names, merges or excuses its tests. */
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { prove } from "../../../src/run.js";
import { environment } from "../../support/agent.js";
import { repository } from "../../support/project.js";
import { crate, env, goTests, testWithProgram } from "./native.js";
import { TOOLS } from "./support.js";

const PATH = `${TOOLS}/runners-js/node_modules/.bin:${TOOLS}/runners-python/bin:${env.PATH}`;
const KNOWN = { allowKnownFailures: true };
const UPDATES = { allowTestUpdates: true };

/** `changes` has each file's new text, or null to delete it. */
function proveChange(command, files, changes, options = {}) {
  const project = repository({ ".gitignore": "target\nCargo.lock\n__pycache__\n", ...files });
  for (const [path, text] of Object.entries(changes)) {
    if (text === null) rmSync(project.path(path));
    else project.write(path, text);
  }
  project.git("add", "--all");
  const variables = environment({ ...env, PATH, CI: "" });
  return prove({ cwd: project.dir, base: "HEAD", prove: [command], env: variables, ...options });
}

describe("Rust's doc tests", () => {
  const test = testWithProgram("cargo");
  const cargo = (files, changes, options) =>
    proveChange("cargo test --doc", { "Cargo.toml": crate("m"), ...files }, changes, options);
  const ONE = "pub fn one() -> i32 { 1 }\n";
  const library = (mark) => ({
    "src/lib.rs": `/// \`\`\`${mark}\n/// assert_eq!(m::one(), 1);\n/// \`\`\`\n${ONE}`,
  });

  test("one that is now only compiled is lost, and one that now runs is not", async () => {
    const { reason, proof } = await cargo(library(""), library("no_run"), UPDATES);
    expect([reason, proof.lost_tests]).toEqual(["tests_changed", ["one (doc test 1)"]]);
    expect((await cargo(library("no_run"), library(""))).reason).toBe("completed");
  });

  test("a new one that is only compiled may stand above one that runs", async () => {
    const above = `/// \`\`\`no_run\n/// m::one();\n/// \`\`\`\n${library("")["src/lib.rs"]}`;
    expect((await cargo(library(""), { "src/lib.rs": above }, UPDATES)).reason).toBe("completed");
  });

  test("one in an included README must pass unedited", async () => {
    const readme = (want) => ({ "README.md": `\`\`\`\nassert_eq!(m::one(), ${want});\n\`\`\`\n` });
    const files = { "src/lib.rs": `#![doc = include_str!("../README.md")]\n${ONE}`, ...readme(2) };
    expect((await cargo(files, readme(1))).reason).toBe("tests_changed");
  });
});

describe("python -m doctest", () => {
  const module = (example, divisor = 2) => ({
    "m.py": `def half(a):\n    """\n    ${example}\n    """\n    return a // ${divisor}\n`,
    "n.txt": ">>> 1\n1\n",
  });
  const [THREE, TWO] = [">>> half(6)\n    3", ">>> half(6)\n    2"];

  test.each([
    ["a fix", module(THREE), "completed", ["m.half"]],
    ["an edited example", module(TWO, 3), "tests_changed", []],
    ["a deleted example", module("", 3), "tests_changed", []],
  ])("%s", async (_, changes, ...expected) => {
    const command = "python -m doctest n.txt m.py";
    const { reason, proof } = await proveChange(command, module(THREE, 3), changes);
    expect([reason, proof.fixed_tests]).toEqual(expected);
  });
});

describe("a known failure does not hide a new one in the same test", () => {
  const python = [
    `import unittest
from m import limit
class T(unittest.TestCase):
    def test_ok(self): pass
    def test_parts(self):
        for a in (1, 5):
            with self.subTest(a=a): self.assertLess(a, limit)\n`,
    (limit) => ({ "m.py": `limit = ${limit}\n` }),
  ];
  const go = [
    goTests(
      "m",
      [],
      `func TestOk(t *testing.T) {}
func TestParts(t *testing.T) {
  t.Run("red", func(t *testing.T) { t.Error("old") })
  if limit == 3 { t.Log("three") }
  if limit < 1 { t.Error("new") }
}`,
    ),
    (limit) => ({ "go.mod": "module m\ngo 1.22\n", "m.go": `package m\nvar limit = ${limit}\n` }),
  ];
  const node = [
    `const { test } = require("node:test");
test("ok", () => {});
test("parts", async (t) => {
  await t.test("red", () => { throw new Error("old"); });
  if (require("./m.js") < 1) throw new Error("new");
});\n`,
    (limit) => ({ "m.js": `module.exports = ${limit};\n` }),
  ];

  test.each([
    ["python -m unittest", "test_m.py", ...python],
    ["pytest", "test_m.py", ...python],
    ["go test", "m_test.go", ...go],
    ["node m.test.js", "m.test.js", ...node],
  ])("%s", async (command, path, text, source) => {
    const withLimit = (limit) =>
      proveChange(command, { [path]: text, ...source(2) }, source(limit), KNOWN);
    const { reason, proof } = await withLimit(0);
    expect([reason, proof.failing_tests]).toEqual(["unproven", [expect.stringMatching(/parts$/i)]]);
    expect((await withLimit(3)).reason).toBe("completed");
  });
});

describe("a runner's retries", () => {
  const code = (passes) => ({
    "m.py": `import random\ncalls = []\ndef ok():\n    calls.append(1)\n    return ${passes}\n`,
  });
  const [LATE, AT_TIMES] = [code("len(calls) > 1"), code("calls[1:] or random.random() < 0.5")];
  const tests = { "test_m.py": "import m\ndef test_m(): assert m.ok()\ndef test_n(): pass\n" };
  const RETRY = { "pytest.ini": "[pytest]\naddopts = --reruns 1\n" };

  test.each([
    ["are no fix", LATE, RETRY, {}, "unproven"],
    ["are an edit of a known failure", LATE, RETRY, KNOWN, "tests_changed"],
    ["hide no new failure", { ...code("True"), ...RETRY }, LATE, {}, "unproven"],
    ["may be needed on both sides", { ...LATE, ...RETRY }, { a: "" }, {}, "completed"],
    ["may serve a flaky test", { ...AT_TIMES, ...RETRY }, { a: "" }, {}, "completed"],
  ])("%s", async (_, start, changes, options, expected) => {
    const { reason, error } = await proveChange("pytest", { ...tests, ...start }, changes, options);
    expect(reason, error?.message).toBe(expected);
  });
});

describe("Jest", () => {
  const source = (body) => ({ "package.json": "{}", "m.js": `exports.f = ${body};\n` });
  const SNAP = "__snapshots__/m.test.js.snap";
  const entry = (name, value) => `exports[\`${name} 1\`] = \`${value}\`;`;
  const snapshot = (value) => ({
    [SNAP]: `// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n${entry("a", 0)}\n\n${entry("b", value)}\n`,
  });
  const files = {
    ...source("() => 1"),
    ...snapshot(1),
    "m.test.js": `test("a", () => expect(0).toMatchSnapshot());
test("b", () => expect(require("./m").f()).toMatchSnapshot());\n`,
  };
  const update = (changes) =>
    proveChange("jest --ci=false", files, { ...source("() => 2"), ...changes }, UPDATES);

  test("an updated snapshot is shown, old beside new", async () => {
    const { reason, proof } = await update(snapshot(2));
    expect([reason, proof.updated_tests]).toMatchObject([
      "completed",
      [{ name: "b", path: SNAP, before: entry("b", 1), after: entry("b", 2) }],
    ]);
  });

  test("a deleted snapshot, which the runner writes anew, is no update", async () => {
    const moved = { "m.test.js": null, "n.test.js": files["m.test.js"] };
    const { reason, error } = await update({ [SNAP]: null, ...moved });
    expect([reason, error?.message]).toEqual(["tests_changed", expect.stringContaining("lacks")]);
  });

  test("a known failure does not hide a coverage threshold that is newly missed", async () => {
    const command = `jest --coverage --coverageThreshold '{"global":{"functions":100}}'`;
    const tests = `test("ok", require("./m").f);\ntest("red", () => expect(1).toBe(2));\n`;
    const start = { ...source("() => {}"), "m.test.js": tests };
    const changes = source("() => {};\nexports.g = () => {}");
    const { reason, error } = await proveChange(command, start, changes, KNOWN);
    expect([reason, error?.message]).toEqual(["unproven", expect.stringContaining("threshold")]);
  });
});

describe("a known failure stays known", () => {
  const file = (...bodies) =>
    `it("ok", () => {});\n${bodies.map((body) => `it("twin", () => { ${body} });\n`).join("")}`;
  const [RED, GREEN] = ["throw new Error()", "require('./m.js')"];
  const mocha = (start, changes) =>
    proveChange("mocha *.test.js", { "m.js": "", ...start }, changes, { ...KNOWN, ...UPDATES });

  test.each([
    ["below a new test of its name", { "a.test.js": file(GREEN, RED) }, ["twin"]],
    ["in a file that has moved", { "a.test.js": null, "b.test.js": file(RED) }, []],
  ])("%s", async (_, changes, added) => {
    const { reason, proof, error } = await mocha({ "a.test.js": file(RED) }, changes);
    const lists = [proof.known_failures, proof.fixed_tests, proof.lost_tests];
    expect(proof.new_tests).toEqual(added);
    expect([reason, ...lists.map(({ length }) => length)], error?.message).toEqual([
      "completed",
      1,
      0,
      0,
    ]);
  });

  test("but does not excuse its twin that the patch breaks", async () => {
    const changes = { "a.test.js": file("", RED, GREEN), "m.js": RED };
    expect((await mocha({ "a.test.js": file(RED, GREEN) }, changes)).reason).toBe("unproven");
  });
});

describe("a start that does not reach its end", () => {
  const python = (end) => ({
    "calc.py": "OK, CASES = False, 'ab'\n",
    "test_a.py": `import calc, os, time, unittest
class A(unittest.TestCase):
    def test_ok(self): assert calc.OK
    def test_z(self): calc.OK or ${end}
for case in calc.CASES: setattr(A, "test_" + case, lambda self: None)\n`,
  });
  const mocha = {
    "calc.js": 'module.exports = { ok: false, cases: "ab" };',
    "test/a.js": `const { ok, cases } = require("../calc.js");
for (const each of cases) it("test_" + each, () => {});
it("dies", () => ok || process.kill(process.pid, "SIGKILL"));`,
  };
  const lossy = { "calc.py": "OK, CASES = True, 'a'\n" };

  test.each([
    ["pytest -x", python("os.abort()"), lossy],
    ["python -m unittest", python("os.abort()"), lossy],
    ["mocha", mocha, { "calc.js": 'module.exports = { ok: true, cases: "a" };' }],
  ])("under `%s` still shows a test that is lost", async (command, files, changes) => {
    const { reason, proof } = await proveChange(command, files, changes);
    expect([reason, proof.lost_tests]).toEqual(["tests_changed", [expect.stringMatching(/_b$/)]]);
  });

  test("shows the fix of a test that failed before a hang", async () => {
    const fix = { "calc.py": "OK, CASES = True, 'ab'\n" };
    const options = { requireFix: true, toolTimeout: 10_000 };
    const { reason, proof } = await proveChange(
      "pytest -x",
      python("time.sleep(99)"),
      fix,
      options,
    );
    expect([reason, proof.fixed_tests]).toEqual(["completed", ["A > test_ok"]]);
  });
});

testWithProgram("go").each([
  ['panic("x")', "completed"],
  ['t.Run("a", func(*testing.T) { panic("x") })', "unproven"],
])("a known %s in Go's last test ends as %s", async (body, reason) => {
  const tests = `func TestA(t *testing.T) {}\nfunc TestLast(t *testing.T) { ${body} }`;
  const files = { "go.mod": "module x\ngo 1.20\n", "a_test.go": goTests("x", [], tests) };
  const result = await proveChange("go test", files, { "a.go": "package x\n" }, KNOWN);
  expect(result.reason, result.message).toBe(reason);
});
