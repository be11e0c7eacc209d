/** What a proof costs on a slow suite, on many tests, and on a large patch in a large repository. */
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { calls, say } from "../../test/support/fake-api/steps.js";
import { AGENT, measured, OURS } from "../agents.js";
import { shown } from "../figures.js";
import { times } from "../jobs.js";
import { POLICY, repository } from "../workspace.js";

const SUITE = "node --test --test-concurrency=1";
const HEAD = `const { test } = require("node:test");\nconst assert = require("node:assert");\nconst { sum } = require("../src/sum.js");\n`;
const sum = (sign) => `exports.sum = (a, b) => a ${sign} b;\n`;
const resultOf = ({ stdout }) => JSON.parse(stdout.trimEnd().split("\n").at(-1));
const atMost = (name, value, most, digits = 2) => ({
  cells: [name, value.toFixed(digits), most],
  holds: value <= most,
});

export async function slowSuite() {
  const slow = `${HEAD}test("waits", () => new Promise((done) => setTimeout(done, 930)));\n`;
  const dir = repository({
    ...Object.fromEntries(times(30, (i) => [`test/${i}.test.js`, slow])),
    "ci.yaml": `${POLICY}  - write: test/**\n`,
    "src/sum.js": sum("-"),
  });
  const suiteMs = (await measured(SUITE.split(" "), { cwd: dir })).ms;
  const adds = `${slow}test("adds", () => assert.equal(sum(2, 1), 3));\n`;
  const edits = calls(
    ["Write", { file_path: "src/sum.js", content: sum("+") }],
    ["Write", { file_path: "test/0.test.js", content: adds }],
  );
  const api = await startFakeApi([{ ...edits, delayMs: suiteMs }, say("Done")], { strict: false });
  const env = { ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url };
  const flags = ["--require-fix", "--allow-known-failures", "--allow-test-updates"];
  const run = await measured([...OURS.command, "--prove", SUITE, ...flags], { cwd: dir, env });
  await api.close();
  const { fixed_tests, unneeded_changes } = resultOf(run).proof;
  assert.deepEqual([fixed_tests, unneeded_changes], [["adds"], []]);
  return {
    title: "A fix with a new test, on a slow suite, while the model thinks for as long",
    columns: ["", "Measured", "At most"],
    rows: [
      { cells: ["The suite, ms", shown(Math.round(suiteMs)), ""] },
      atMost("The run's wait, in suites", (run.ms - suiteMs) / suiteMs, 1.5),
    ],
  };
}

export async function largeProof() {
  const many = `${HEAD}for (let n = 0; n < 2000; n++) test("adds " + n, () => assert.equal(sum(n, 1), n + 1));\n`;
  const dir = repository({
    ...Object.fromEntries(times(10, (i) => [`test/${i}.test.js`, many])),
    "src/sum.js": sum("-"),
  });
  writeFileSync(join(dir, "src/sum.js"), sum("+"));
  const peak = join(dir, ".git/peak");
  // `time` would report the test runner's memory, which is larger than ours.
  const record = `process.on("exit", () => fs.writeFileSync(${JSON.stringify(peak)}, String(process.resourceUsage().maxRSS)))`;
  writeFileSync(`${peak}.cjs`, `const fs = require("fs"); ${record}`);
  const prove = ["prove", "--base", "HEAD", "--timeout", "1h", "--prove"];
  const command = [AGENT[0], "--require", `${peak}.cjs`, AGENT[1], ...prove];
  const run = await measured([...command, "node --test --test-reporter=dot"], { cwd: dir });
  assert.equal(resultOf(run).proof.counts.fixed_tests, 20_000);
  const ownMb = Number(readFileSync(peak, "utf8")) / 1024;

  const grown = async (files, added) => {
    const project = repository(
      Object.fromEntries(times(files, (i) => [`src/${i % 100}/${i}.js`, ""])),
    );
    for (let i = 0; i < added; i++)
      writeFileSync(
        join(project, `src/${i}.test.js`),
        `test("t${i}", () => expect(${i}).toBe(${i}));\n`,
      );
    execFileSync("git", ["add", "--all"], { cwd: project });
    return (await measured([...AGENT, ...prove, "true"], { cwd: project })).ms;
  };
  const [patchMs, repositoryMs, bothMs] = [
    await grown(100, 1000),
    await grown(10_000, 10),
    await grown(10_000, 1000),
  ];
  return {
    title: "A proof of 20,000 fixed tests, and of 1,000 new test files among 10,000 files",
    columns: ["", "Measured", "At most"],
    rows: [
      atMost("20,000 tests: peak memory, MB", ownMb, 200, 0),
      atMost("The result line, KB", JSON.stringify(resultOf(run)).length / 1024, 256, 0),
      { cells: ["The large patch in the large repository, ms", shown(Math.round(bothMs)), ""] },
      atMost("Against the two apart", bothMs / (patchMs + repositoryMs), 1.5),
    ],
  };
}
