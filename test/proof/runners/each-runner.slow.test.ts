import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folder } from "../../support/project.js";
import { shell, TOOLS, watched } from "./support.js";

/** One suite in each dialect. `other` leaves a mark when it loads, and `slow` when it runs. */
const javascript = (head, { before = "beforeAll", retried = "" }) => {
  const file = (body) => `${head}\nconst assert = require("assert");\n${body}\n`;
  return {
    "src/sum.js": "if (process.env.EXIT) process.exit(0);\nexports.crash = () => null.x;\n",
    "test/a.test.js": file(`const { crash } = require("../src/sum.js");
      describe("cart", () => {
        it("adds (1)", () => {});
        it("totals", () => assert.strictEqual(1, 2));
      });
      it("crashes", () => { crash(); });
      it.skip("later", () => {});
      it("twin", () => {});
      it("twin", () => {});
      it("at " + Date.now(), () => {});
      it("slow", () => require("fs").writeFileSync("slow.mark", ""));
      it("sees no probe", () => assert.ok(!JSON.stringify([process.env, process.execArgv]).includes("probes-")));
      ${retried}`),
    "test/other.test.js": file(
      'require("fs").writeFileSync("other.mark", "");\nit("twin", () => {});',
    ),
    "test/hook.test.js": file(`describe("db", () => {
      ${before}(() => { throw new Error("no db"); });
      it("reads", () => {});
    });`),
  };
};
const FLAKY = "{ global.tries = (global.tries || 0) + 1; assert.ok(global.tries > 1); }";
const JS_OUTCOMES = [
  "cart > adds (1): passed",
  "cart > totals: assertion",
  "crashes: error",
  "later: skipped",
  "twin: passed",
  "sees no probe: passed",
].map((outcome) => `test/a.test.js: ${outcome}`);
const js = (row) => ({
  outcomes: JS_OUTCOMES,
  wanted: "adds (1)",
  crash: /TypeError[\s\S]*[ (]src\/sum\.js:2/,
  other: "test/other.test.js",
  broken: ["test/broken.test.js", 'require("./missing.js");\nit("x", () => {});\n'],
  ...row,
});

const PYTHON = {
  "src/__init__.py": "",
  "src/sum.py": 'import os\nif os.environ.get("EXIT"): os._exit(0)\ndef crash(): None.x\n',
  "test/__init__.py": "",
  "test/test_a.py": `import os, unittest
from src.sum import crash
class Cart(unittest.TestCase):
    def test_adds(self): pass
    def test_totals(self): self.assertEqual(1, 2)
    def test_crashes(self): crash()
    @unittest.skip("later")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    @unittest.expectedFailure
    def test_mended(self): pass
    def test_slow(self): open("slow.mark", "w").close()
    def test_sees_no_probe(self): self.assertNotIn("probes-", str(os.environ))
`,
  "test/test_other.py": `import unittest
open("other.mark", "w").close()
class Cart(unittest.TestCase):
    def test_adds(self): pass
`,
  "test/test_hook.py": `import unittest
class Db(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no db")
    def test_reads(self): pass
`,
  "settings.py": 'SECRET_KEY = "x"\n',
};
const python = (runner, command, tools) => ({
  runner,
  command,
  bin: join(TOOLS, tools, "bin"),
  files: PYTHON,
  outcomes: [
    "adds: passed",
    "totals: assertion",
    "crashes: error",
    "later: skipped",
    "known: skipped",
    "mended: assertion",
    "sees_no_probe: passed",
  ].map((outcome) => `test/test_a.py: Cart > test_${outcome}`),
  wanted: "test_adds",
  crash: /AttributeError.*\n +at src\/sum\.py:3/,
  other: "test/test_other.py",
  broken: ["test/test_broken.py", "import missing\n"],
});

const NODE_TEST = js({
  runner: "node:test",
  command: "node --test",
  files: javascript('const { describe, it, before } = require("node:test");', { before: "before" }),
});
const fromNpm = (tools) => {
  const row = (runner, command, files) => js({ runner, command, files, tools, retries: true });
  return [
    row(
      "Jest",
      "npx jest -i",
      javascript("jest.retryTimes(1);", { retried: `it("flaky", () => ${FLAKY});` }),
    ),
    row(
      "Mocha",
      "npx mocha --retries 1",
      javascript("", { before: "beforeEach", retried: `it("flaky", () => ${FLAKY});` }),
    ),
    row(
      "Vitest",
      "npx vitest run --globals --retry 1",
      javascript("", { retried: `it("flaky", () => ${FLAKY});` }),
    ),
  ].map((each) => [`${each.runner} of ${tools}`, each]);
};
test.each(["jest", "vitest run --globals"])("%s tells that it wrote a snapshot", async (runner) => {
  const suite = 'it("a", () => expect(1).toMatchSnapshot());';
  const project = folder({ "package.json": "{}", "a.test.js": suite });
  const command = `unset CI; ${TOOLS}/runners-js/node_modules/.bin/${runner}`;
  expect((await watched(project, command)).wroteSnapshots).toBe(true);
  expect((await watched(project, command)).wroteSnapshots).toBeUndefined();
});

const DJANGO = "python -m django test --settings settings";

describe.each([
  ["node:test", NODE_TEST],
  ["node:test of the newest Node", { ...NODE_TEST, bin: join(TOOLS, "node/bin") }],
  ...fromNpm("runners-js"),
  ...fromNpm("runners-js-old"),
  [
    "Bun",
    js({
      runner: "Bun",
      command: "bun test",
      bin: join(TOOLS, "toolchains"),
      files: javascript("", {}),
    }),
  ],
  ["pytest", python("pytest", "pytest", "runners-python")],
  ["pytest with xdist", python("pytest", "python -m pytest -n 2", "runners-python")],
  ["an old pytest", python("pytest", "pytest", "runners-python-old")],
  ["unittest", python("unittest", "python -m unittest", "runners-python")],
  ["Django", python("unittest", DJANGO, "runners-python")],
  ["an old Django", python("unittest", DJANGO, "runners-python-old")],
])("%s", (_, row) => {
  const env = row.bin ? { PATH: `${row.bin}:${process.env.PATH}` } : {};
  function setUp(files = {}) {
    const project = folder({ "package.json": "{}", ...row.files, ...files });
    if (row.tools)
      symlinkSync(join(TOOLS, row.tools, "node_modules"), project.path("node_modules"));
    return project;
  }

  test("tells each test's outcome, and runs those alone that are wanted", async () => {
    const project = setUp();
    const whole = await watched(project, row.command, { env });
    expect(whole.outcomes, whole.output).toEqual(expect.arrayContaining(row.outcomes));
    expect([whole.runners, whole.problem]).toEqual([[row.runner], undefined]);
    expect(whole.named("crashes")[0].failure.message).toMatch(row.crash);
    expect(new Set(whole.tests.map(({ id }) => id)).size).toBe(whole.tests.length);
    const hook = whole.tests.filter(({ file }) => file?.includes("hook"));
    expect([...new Set(hook.map(({ status }) => status))]).toEqual(["failed"]);
    if (row.retries) expect(whole.outcomes).toContain("test/a.test.js: flaky: passed on a retry");

    const plain = await shell(project, row.command, env);
    const words = ({ output }) =>
      [...new Set(output.match(/\b(?!estimated)[A-Za-z][a-z]{4,}\b/g))].sort();
    expect([plain.exitCode, words(plain)]).toEqual([whole.exitCode, words(whole)]);

    const marks = () => ["slow", "other"].filter((it) => existsSync(project.path(`${it}.mark`)));
    for (const mark of marks()) rmSync(project.path(`${mark}.mark`));
    const only = whole.named(row.wanted).filter(({ file }) => file !== row.other);
    const few = await watched(project, row.command, { env, only });
    expect([few.problem, marks()], few.output).toEqual([undefined, []]);
    expect(few.tests).toContainEqual(only[0]);

    const none = await watched(project, `${row.command} && echo next`, { env, only: [] });
    expect([none.tests, none.problem, marks()], none.output).toEqual([[], undefined, []]);
    expect(none.output).toMatch(/next$/);

    const [own] = row.outcomes[0].split(":");
    const file = await watched(project, `${row.command} && echo next`, { env, onlyFiles: [own] });
    const idsOf = (tests) => tests.map(({ id }) => id).sort();
    expect(idsOf(file.tests)).toEqual(idsOf(whole.tests.filter((it) => it.file === own)));
    expect(file.output).toMatch(/next$/);
  });

  test("a file that does not load is a stand-in", async () => {
    const [file, text] = row.broken;
    const run = await watched(setUp({ [file]: text }), row.command, { env });
    expect(run.outcomes, run.output).toContain(`${file}: (stand-in): load`);
    expect(run.tests.find((it) => it.file === file).failure.message).toContain("missing");
    expect(run.problem).toBeUndefined();
  });

  test("an exit before the tests is no pass", async () => {
    const run = await watched(setUp(), row.command, { env: { ...env, EXIT: "1" } });
    const [own] = row.outcomes[0].split(":");
    const statuses = run.tests.filter(({ file }) => file === own).map(({ status }) => status);
    expect(statuses).not.toContain("passed");
    expect(run.problem ?? statuses[0], run.output).toMatch(/exited before the end|failed/);
  });
});
