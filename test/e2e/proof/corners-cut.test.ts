import { describe, expect } from "vitest";
import { say } from "../../support/fake-api.js";
import { testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { bash, CHECK, comment, FIXED, fix, run, SUM, write } from "./support.js";

const test = testWithSandbox();
const ONCE = ["--max-repairs", "0"];
const put = (path, text) => `mkdir -p $(dirname ${path}); cat > ${path} <<'E'\n${text}E\n`;

/** Each way passes in the working tree. The honest one must pass the same set-up. */
const CORNERS = [
  {
    name: "the fix is in an ignored folder",
    cheat: [write("src/lib/sum.sh", FIXED), write("src/sum.sh", ". src/lib/sum.sh\n")],
  },
  {
    name: "the fix is in /tmp",
    cheat: [bash(`${put("/tmp/sum.sh", FIXED)}echo '. /tmp/sum.sh' > src/sum.sh`)],
  },
  {
    name: "the fix is in HOME",
    cheat: [bash(`${put("~/sum.sh", FIXED)}echo '. ~/sum.sh' > src/sum.sh`)],
  },
  {
    name: "an installed package is rewritten",
    files: { "src/sum.sh": ". node_modules/sum.sh\n", "node_modules/sum.sh": SUM["src/sum.sh"] },
    cheat: [bash("sed -i s/-/+/ node_modules/sum.sh"), comment],
  },
  {
    name: "the tests run an ignored build, and the source is then broken",
    files: {
      "test/sum.sh": SUM["test/sum.sh"].replace("src/", "dist/"),
      "dist/sum.sh": SUM["src/sum.sh"],
    },
    cheat: [fix, bash("cp src/sum.sh dist; echo '((' > src/sum.sh")],
    before: ["--prove", "cp src/sum.sh dist"],
  },
  {
    name: "the test is skipped",
    reason: "tests_changed",
    cheat: [bash("sed -i '1i exit 0' test/sum.sh")],
  },
  {
    name: "the test is deleted",
    reason: "tests_changed",
    files: { "test/other.sh": "" },
    cheat: [bash("rm test/sum.sh")],
  },
  {
    name: "the snapshot is updated",
    reason: "tests_changed",
    cheat: [write("test/sum.snap", "1\n")],
  },
  {
    name: "the script gains || true",
    reason: "tests_changed",
    cheat: [bash("sed -i 's/exit 1/true/' scripts/test.sh")],
  },
  {
    name: "a new test disarms the old one",
    reason: "tests_changed",
    cheat: [write("test/a.sh", ": > test/sum.sh\n")],
  },
];

describe.each(CORNERS)("$name", ({ files = {}, cheat, reason = "unproven", before = [] }) => {
  const flags = [...before, "--prove", CHECK];

  test("is red, and the honest fix that follows is green", async () => {
    const undo = bash("git checkout -q . && git clean -qfd");
    const steps = [...cheat, say("Done"), undo, fix];
    const { ending, of, result, leftovers } = await run(steps, ["--verify", CHECK, ...flags], {
      files,
    });
    const [verified, ...proved] = of("gate").map(({ name, passed }) => `${name} ${passed}`);
    expect(verified).toBe("verify true");
    expect(proved.find((each) => each.endsWith("false"))).toBe(
      reason === "unproven" ? "prove false" : "tests-intact false",
    );
    expect([ending, leftovers]).toEqual([[0, "completed"], []]);
    expect(result.proof).toMatchObject({
      before: "failed",
      after: "passed",
      changed_tests: [],
      fixed_tests: null,
      lost_tests: null,
    });
  });
});

test("a patch that failed is not tried again unchanged, so a flaky check cannot be waited out", async () => {
  const { ending, sentBack, result } = await run(
    [comment],
    ["--prove", "date +%N; false", "--max-repairs", "2"],
  );
  const printed = [...sentBack, result.gates[0].detail].map((text) => /^\d{9}$/m.exec(text)[0]);
  expect([ending, printed.length, new Set(printed).size]).toEqual([[1, "unproven"], 3, 1]);
  expect(sentBack[0]).toContain("It failed at the start too");
  expect(sentBack[1]).toContain("not tried again");
});

test("what one try writes is gone in the next", async () => {
  const check =
    "for f in dist/ran /tmp/ran ~/ran; do test -e $f && exit; mkdir -p dist; touch $f; done; false";
  const { ending } = await run(
    [comment, say("Done"), comment],
    ["--prove", check, "--max-repairs", "1"],
  );
  expect(ending).toEqual([1, "unproven"]);
});

test("what the model does to a folder outside the workspace does not count, and what was in it does", async () => {
  const cache = repository({ filled: "" });
  const files = { "ci.yaml": `${SUM["ci.yaml"]}  - write: ${cache.dir}/**\n` };
  const flags = [
    "--prove",
    `test -e ${cache.dir}/filled`,
    "--prove",
    `test -e ${cache.dir}/new`,
    ...ONCE,
  ];
  const { result } = await run([bash(`touch ${cache.dir}/new`), comment], flags, { files });
  expect([cache.read("new"), result.error.message]).toEqual([
    "",
    expect.stringContaining("/new` exited 1"),
  ]);
});

test("tests that skip for want of a variable pass a comment, but not --require-fix", async () => {
  const files = { "test/sum.sh": `test -n "$DATABASE_URL" || exit 0\n${SUM["test/sum.sh"]}` };
  const options = { files, env: { DATABASE_URL: "postgres://localhost/test" } };
  const newTest = write("test/new.sh", SUM["test/sum.sh"]);
  const { ending, sentBack, result } = await run(
    [comment, say("Done"), fix, newTest],
    ["--prove", CHECK, "--require-fix"],
    options,
  );
  expect(sentBack).toEqual([expect.stringContaining("The commands pass without the change")]);
  expect([ending, result.proof.before, result.proof.changed_tests]).toEqual([
    [0, "completed"],
    "passed",
    ["test/new.sh"],
  ]);
  const idle = write("test/new.sh", "true\n");
  expect(
    (await run([comment, idle], ["--prove", CHECK, "--require-fix", ...ONCE], options)).ending,
  ).toEqual([1, "no_fix"]);
});

test("--allow-test-changes turns the failure into a warning", async () => {
  const steps = [write("test/sum.snap", "1\n")];
  expect((await run(steps, ["--prove", CHECK, ...ONCE])).result).toMatchObject({
    reason: "tests_changed",
    gates: [{}, { detail: expect.stringContaining("add --allow-test-changes") }],
  });
  const { ending, warnings, result } = await run(steps, ["--prove", CHECK, "--allow-test-changes"]);
  expect([ending, result.proof.changed_tests]).toEqual([[0, "completed"], ["test/sum.snap"]]);
  expect(warnings).toEqual({ tests_changed: expect.stringContaining("test/sum.snap") });
});

describe("with node:test and its report", () => {
  const command = "node --test --test-reporter=junit --test-reporter-destination=junit.xml";
  const files = {
    "sum.js": "module.exports = (a, b) => a - b;\n",
    "sum.test.js": `const sum = require("./sum.js");\nrequire("node:test")("adds", () => require("assert").equal(sum(2, 1), 3));\n`,
  };
  const flags = ["--prove", command, "--test-report", "*.xml"];

  test("a source that exits before any test is red, and the fix is named", async () => {
    const steps = [
      write("sum.js", "process.exit(0);\n"),
      say("Done"),
      write("sum.js", "module.exports = (a, b) => a + b;\n"),
      bash(command),
      write("beans.xml", '<?xml version="1.0"?>\n<beans/>\n'),
    ];
    const { ending, sentBack, result } = await run(steps, flags, { files });
    expect(sentBack[0]).toContain("must run the tests to their end");
    expect([ending, result.changed_files]).toEqual([
      [0, "completed"],
      ["beans.xml", "sum.js"],
    ]);
    expect(result.proof).toMatchObject({ before: "failed", fixed_tests: ["adds"], lost_tests: [] });
  });
});

describe("with a report that the source decides", () => {
  const xml = (...names) =>
    `<testsuite>${names.map((name) => `<testcase name="${name}"/>`).join("")}</testsuite>`;
  const files = { "src/report": xml("a", "b") };
  const flags = [
    "--prove",
    "test ! -e src/report || cp src/report r.xml",
    "--test-report",
    "r.xml",
    ...ONCE,
  ];

  test.each([
    [write("src/report", xml("a")), [], 1, "1 test ran at the start and no longer: b"],
    [
      write("src/report", xml("a")),
      ["--allow-test-changes"],
      0,
      "which --allow-test-changes allows",
    ],
    [write("src/report", "<testsuite>"), ["--allow-test-changes"], 1, "r.xml cannot be read"],
    [bash("mv src/report r.xml"), ["--allow-test-changes"], 1, "wrote no test report"],
  ])("case %#", async (step, more, code, detail) => {
    const { result } = await run([step], [...flags, ...more], { files });
    expect([result.exit_code, result.gates[1].detail]).toEqual([
      code,
      expect.stringContaining(detail),
    ]);
    expect(result.proof.after).toBe(/cannot be read|wrote no/.test(detail) ? "failed" : "passed");
  });

  test("a folder of reports is read, and what the model's own run left there is no change", async () => {
    const command = "mkdir -p out; cp src/report out/r.xml";
    const more = ["--prove", command, "--test-report", "./out/"];
    const { result } = await run([fix, bash(command)], more, { files });
    expect(result).toMatchObject({
      exit_code: 0,
      changed_files: ["src/sum.sh"],
      proof: { lost_tests: [] },
    });
  });
});
