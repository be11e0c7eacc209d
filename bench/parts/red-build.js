import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { call } from "../../test/support/fake-api/steps.js";
import { measured, OURS } from "../agents.js";
import { POLICY, repository } from "../workspace.js";

const SUITE_MS = 30_000;
const [COMMITS, CULPRIT] = [64, 23];

/** The test `coin` asks a server how to end, so that a flake is the same in every run. */
const suite = (port) => `const { test } = require("node:test");
const assert = require("node:assert");
test("slow", () => new Promise((done) => setTimeout(done, ${SUITE_MS})));
test("value", () => assert.ok(require("../src/value.js") < ${CULPRIT}));
test("coin", async () => {
  const answer = await new Promise((got) => require("http").get("http://127.0.0.1:${port}", got));
  assert.equal(answer.resume().statusCode, 200);
});
`;

export async function redBuild() {
  const rows = [];
  for (const [name, most, scenario] of [
    ["A green start", 1.5, { cause: "not_reproduced" }],
    [
      "A test that fails every other time",
      1.5,
      { cause: "flaky", fails: (time) => time % 2 === 0 },
    ],
    // Only a second whole run tells this from a test that fails whenever the others run with it.
    ["A test that fails once", undefined, { cause: "flaky", fails: (time) => time === 0 }],
    [`The culprit among ${COMMITS} commits`, 2, { cause: "unclear", commits: COMMITS }],
  ]) {
    const { ms, calls } = await diagnosed(scenario);
    const suites = ms / SUITE_MS;
    const holds = most && { holds: suites <= most };
    rows.push({ cells: [name, calls, suites.toFixed(2), most ?? ""], ...holds });
  }
  return {
    title: `\`--only-if-failing\` with a suite of ${SUITE_MS / 1000} s, one run each`,
    columns: ["", "Model calls", "Time, in suites", "At most"],
    rows,
  };
}

async function diagnosed({ cause, fails = () => false, commits = 0 }) {
  let asked = 0;
  const server = createServer((_, response) =>
    response.writeHead(fails(asked++) ? 503 : 200).end(),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const dir = repository({
    "ci.yaml": `${POLICY}network: ["localhost:${port}"]\n`,
    "test/all.test.js": suite(port),
    "src/value.js": "module.exports = 0;\n",
  });
  const author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
  const git = (...args) => String(execFileSync("git", [...author, ...args], { cwd: dir })).trim();
  for (let value = 1; value <= commits; value++) {
    writeFileSync(join(dir, "src/value.js"), `module.exports = ${value};\n`);
    git("commit", "-qam", `${value}`);
  }
  const stop = call("Report", { outcome: "fail", summary: "Stopped", cause: "unclear" });
  const api = await startFakeApi([stop], { strict: false });
  const env = { ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url };
  const flags = ["--prove", "node --test", "--only-if-failing", "--last-good", `HEAD~${commits}`];
  const anyExit = ["sh", "-c", '"$@"; true', "sh"];
  const { ms, stdout } = await measured([...anyExit, ...OURS.command, ...flags], { cwd: dir, env });
  await api.close();
  server.close().closeAllConnections();
  const result = JSON.parse(stdout.trimEnd().split("\n").at(-1));
  const culprit = commits > 0 ? git("rev-parse", `HEAD~${commits - CULPRIT}`) : null;
  assert.deepEqual(
    [result.cause, result.culprit, result.turns],
    [cause, culprit, Math.sign(commits)],
  );
  return { ms, calls: result.turns };
}
