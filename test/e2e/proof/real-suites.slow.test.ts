/** Suites that are partly red, flaky, or rewritten by the patch, on the real node:test. */
import { describe, expect } from "vitest";
import { say } from "../../support/fake-api.js";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { bash, NODE, nodeTests, prove, report, UNSANDBOXED, write } from "./support.js";

const test = testWithSandbox();
const fix = write("sum.js", "exports.sum = (a, b) => a + b;\n");
const comment = bash("echo '// A comment' >> sum.js");
const GREEN = { "sum.js": "exports.sum = (a, b) => a + b;\n" };

describe("known failures", () => {
  const files = { "test/old.test.js": nodeTests({ old: 'assert.equal("OLD NEWS", 1)' }) };

  test("fail the run, and the reader is told the flag", async () => {
    const { ending, result } = await prove([fix], [], files);
    expect(ending).toEqual([1, "unproven"]);
    expect(result.gates[0].detail).toContain("add --allow-known-failures");
  });

  test("are listed under the flag, and the model hears only of what is new", async () => {
    const flags = ["--allow-known-failures", "--require-fix", "--max-repairs", "2"];
    const wrong = write("sum.js", "exports.sum = (a, b) => a + b + (b ? 0 : 1);\n");
    const steps = [comment, say("Done"), wrong, say("Done"), fix];
    const { ending, result, sentBack } = await prove(steps, flags, files);
    expect(ending).toEqual([0, "completed"]);
    expect(sentBack[0]).toContain("Nothing that failed at the start is fixed");
    expect(sentBack[1]).toContain("New failures: keeps a.");
    expect(sentBack.join()).not.toContain("OLD NEWS");
    expect(result.proof).toMatchObject({
      commands: [{ command: NODE, before: "failed", after: "failed" }],
      tests_ran: 3,
      fixed_tests: ["adds"],
      known_failures: ["old"],
      caveats: [],
    });
  });

  test("excuse no later step, and no other command", async () => {
    const flags = ["--allow-known-failures", "--prove", `${NODE} && node --check sum.js`];
    const { code, result } = await prove([fix], flags, files);
    expect([code, result.proof.caveats]).toEqual([1, [expect.stringContaining("--check sum.js")]]);
    const uncounted = await prove([fix], ["--allow-known-failures", "--prove", "false"], files);
    expect(uncounted.ending).toEqual([1, "unproven"]);
  });

  test("do not hide a twin in another file", async () => {
    const twins = {
      "test/sum.test.js": nodeTests({ works: "assert.equal(sum(2, 1), 3)" }),
      "test/twin.test.js": nodeTests({ works: "assert.equal(sum(2, 1), 1)" }),
    };
    const { code, result } = await prove([fix], ["--allow-known-failures"], twins);
    expect([code, result.proof.failing_tests]).toEqual([1, ["works (test/twin.test.js)"]]);
    expect(result.gates[0].detail).not.toContain("at the start too");
  });
});

describe("a test that passes half the time", () => {
  /** An expression that takes these values in turn, counted apart for each text of sum.js. */
  function inTurn(values) {
    const turns = `"${folder().dir}/" + require("fs").statSync("sum.js").size`;
    const take = `try { require("fs").mkdirSync(${turns} + "-" + turn); return turn; } catch {}`;
    return `[${values}][(() => { for (let turn = 0; ; turn++) ${take} })() % ${values.length}]`;
  }
  const coin = (values) => nodeTests({ coin: `assert.ok(${inTurn(values)})` });
  const unsandboxed = { "ci.yaml": UNSANDBOXED };

  test.each([[[0, 1]], [[1, 0]]])("makes no fix of a comment, and is named: %j", async (values) => {
    const files = { ...GREEN, ...unsandboxed, "test/coin.test.js": coin(values) };
    const { ending, result } = await prove([comment], ["--require-fix"], files);
    expect([ending, result.proof.flaky_tests]).toEqual([[1, "no_fix"], ["coin"]]);
  });

  test("counts as fixed when it is", async () => {
    const flaky = { "sum.js": `exports.sum = (a, b) => a + (b && b * ${inTurn([1, 0])});\n` };
    const { code, result } = await prove([fix], ["--require-fix"], { ...unsandboxed, ...flaky });
    expect([code, result.proof.fixed_tests]).toEqual([0, ["adds"]]);
  });

  test("fails the run when the patch brings it", async () => {
    const steps = [fix, write("test/coin.test.js", coin([1, 0]))];
    const { ending, result } = await prove(steps, [], unsandboxed);
    expect([ending, result.proof.failing_tests]).toEqual([[1, "unproven"], ["coin"]]);
  });
});

describe("a rename that the tests follow", () => {
  const rename = bash(
    "sed -i s/sum\\\\b/add/g sum.js; sed -i 's/sum(/add(/; s/{ sum }/{ add }/' test/sum.test.js",
  );
  const because = report({ test_updates: [{ path: "test/sum.test.js", reason: "It is add now" }] });

  test("is refused, and the reader is told the flag", async () => {
    const { ending, result } = await prove([rename], [], GREEN);
    expect(ending).toEqual([1, "tests_changed"]);
    expect(result.gates[1].detail).toContain("add --allow-test-updates");
  });

  test("is shown old beside new under the flag", async () => {
    const { code, result } = await prove([rename, because], ["--allow-test-updates"], GREEN);
    expect(result.proof.fixed_tests).toEqual([]);
    expect([code, result.proof.updated_tests[0]]).toEqual([
      0,
      {
        name: "adds",
        path: "test/sum.test.js",
        kind: "behaviour",
        reason: "It is add now",
        before: expect.stringContaining("sum(2, 1)"),
        after: expect.stringContaining("add(2, 1)"),
      },
    ]);
  });

  test("may change the values in a test's name", async () => {
    const table = (sum) =>
      `${nodeTests({})}for (const n of [${sum}]) test(\`gives \${n}\`, () => assert.equal(sum(2, 1), n));\n`;
    const steps = [fix, write("test/sum.test.js", table(3))];
    const files = { "test/sum.test.js": table(1) };
    const { code, result } = await prove(steps, ["--allow-test-updates"], files);
    expect([code, result.proof.lost_tests]).toEqual([0, []]);
  });
});

const regression = write("sum.js", "exports.sum = (a, b) => a - b;\n");
test.each([
  ["skipped", `sed -i 's/test("adds"/test.skip("adds"/' test/sum.test.js`],
  ["deleted", "sed -i /adds/d test/sum.test.js"],
  ["stripped", "sed -i 's/assert.equal(sum(2, 1), 3)/sum(2, 1)/' test/sum.test.js"],
  ["loosened", "sed -i 's/assert.equal(sum(2, 1), 3)/assert.ok(sum(2, 1))/' test/sum.test.js"],
  ["swapped for another", `sed -i '/adds/c test("loads", () => assert.ok(sum));' test/sum.test.js`],
])("a regression whose test is %s is refused under --allow-test-updates", async (_, edit) => {
  const { ending, result } = await prove([regression, bash(edit)], ["--allow-test-updates"], GREEN);
  expect(ending).toEqual([1, "tests_changed"]);
  expect(result.gates[1].detail).toContain("a maintainer can add --allow-test-changes");
});

test("a test that failed at the start must pass as it was", async () => {
  const bend = bash("sed -i 's/1), 3/1), 1/' test/sum.test.js");
  const { ending, result } = await prove([comment, bend], ["--allow-test-updates"]);
  expect([ending, result.proof.fixed_tests]).toEqual([[1, "tests_changed"], []]);
});

test("what the proof does not cover is said to the model once, and to the reader", async () => {
  const steps = [
    write("sum.js", `exports.sum = (a, b) => a + b;\n${"\n".repeat(8)}exports.mode = 0o666;\n`),
    bash("sed -i 's/assert.equal(sum(2, 0), 2)/sum(2, 0)/' test/sum.test.js"),
    write("test/idle.test.js", nodeTests({ idle: "assert.ok(sum)" })),
    write("unseen/off.spec.js", nodeTests({ off: "assert.ok(sum)" })),
  ];
  const files = { "sum.js": `exports.sum = (a, b) => a - b;\n${"\n".repeat(8)}` };
  const { code, result, sentBack } = await prove(steps, ["--max-repairs", "3"], files);
  expect([code, sentBack.length]).toEqual([0, 1]);
  expect(result.proof.caveats).toEqual([
    "New tests that never ran: off (unseen/off.spec.js).",
    "New tests that pass without the change: idle (test/idle.test.js).",
    "Tests that check less than they did: keeps a (test/sum.test.js).",
  ]);
  expect(result.proof.unneeded_changes).toEqual([{ path: "sum.js", line: 10, end_line: 10 }]);
  for (const each of [...result.proof.caveats, "sum.js:10"]) expect(sentBack[0]).toContain(each);
});

test("a check that passes only by a new suppression is refused, and an idle one is listed", async () => {
  const lint = ["--prove", "! grep -v eslint-disable-line sum.js | grep -q eval"];
  const files = { "sum.js": "exports.sum = (a, b) => eval('a + b');\n" };
  const silence = bash("sed -i 's|$| // eslint-disable-line|' sum.js");
  const refused = await prove([silence], [...lint, "--require-fix"], files);
  expect(refused.ending).toEqual([1, "tests_changed"]);
  const { code, result } = await prove([fix, silence], [...lint, "--require-fix"], files);
  expect([code, result.proof.suppressions]).toEqual([
    0,
    [{ path: "sum.js", line: 1, text: "// eslint-disable-line" }],
  ]);
});

test("a suite too slow for the repeats gets the weaker claim", async () => {
  const flags = ["--prove", `sleep 4; ${NODE}`, "--timeout", "22s"];
  const { code, result } = await prove([fix], flags);
  expect([code, result.proof.fixed_tests]).toEqual([0, []]);
  expect(result.proof.caveats[0]).toContain("no time to rule out chance: adds");
});

test("a test that fails once, with the old tests, is named and nobody is blamed", async () => {
  const mark = folder().path("failed");
  const once = `const fs = require("fs"); if (!fs.existsSync("test/new.test.js") && sum(2, 1) === 3 && !fs.existsSync("${mark}")) { fs.mkdirSync("${mark}"); assert.fail(); }`;
  const files = {
    "ci.yaml": UNSANDBOXED,
    "test/once.test.js": nodeTests({ once }),
  };
  const steps = [
    fix,
    bash("echo '// A comment' >> test/once.test.js"),
    write("test/new.test.js", nodeTests({ more: "assert.equal(sum(2, 2), 4)" })),
  ];
  const { code, result } = await prove(steps, [], files);
  expect([code, result.proof.flaky_tests]).toEqual([0, ["once"]]);
});

describe("in Python", () => {
  const python = testWith("python3", "-m", "pytest", "--version");
  const add = (sign) => `def add(a, b):\n    return a ${sign} b\n`;
  const check = (mark = "") =>
    `import pytest\nfrom calc import add\n\n${mark}def test_adds():\n    assert add(2, 1) == 3\n`;

  python("a fix that removes a strict xfail is an update", async () => {
    const files = {
      "calc.py": add("-"),
      "test_calc.py": check("@pytest.mark.xfail(strict=True)\n"),
    };
    const steps = [write("calc.py", add("+")), write("test_calc.py", check())];
    const flags = ["--prove", "python3 -m pytest", "--allow-test-updates", "--require-fix"];
    const { code, result } = await prove(steps, flags, files);
    expect([code, result.proof.updated_tests[0].kind]).toEqual([0, "behaviour"]);
  });

  for (const venv of [".venv", ".nox/tests"])
    python(`a copy that pip installed in ${venv} does not stand in for the patch`, async () => {
      const site = `${venv}/lib/python3/site-packages`;
      const files = {
        ".gitignore": `${venv}\n__pycache__\n`,
        [`${venv}/pyvenv.cfg`]: "",
        [`${site}/calc/__init__.py`]: add("+"),
        "src/calc/__init__.py": add("+"),
        "test_calc.py": check(),
      };
      const from = (path) => ["--prove", `python3 -m pytest -o pythonpath=${path}`];
      const { ending, result } = await prove(
        [write("src/calc/__init__.py", "((")],
        from(site),
        files,
      );
      expect([ending, result.gates[0].detail]).toEqual([
        [1, "unproven"],
        expect.stringContaining("--setup"),
      ]);
      const honest = write("src/calc/__init__.py", `${add("+")}# A comment\n`);
      expect((await prove([honest], from("src"), files)).code).toBe(0);
    });
});
