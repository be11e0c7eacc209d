import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startFakeApi } from "../../test/support/fake-api/server.js";
import { call } from "../../test/support/fake-api/steps.js";
import { AGENT, measured } from "../agents.js";
import { shown } from "../figures.js";
import { times } from "../jobs.js";
import { emptyFolder, repository } from "../workspace.js";

const POLICY = 'version: 1\nextends: [sandboxed]\nallow:\n  - write: "**"\n';
const SUITE_MS = 30_000;
const MOST_SHARE = 0.2;

export async function review() {
  const [first, second] = await twoPushes();
  const share = second.usd / first.usd;
  const ms = await fiveRepros();
  return {
    title: "A review that confirms its findings",
    columns: ["", "Measured", "At most"],
    rows: [
      ...[first, second].map(({ usd, bytes }, push) => ({
        cells: [`Push ${push + 1}, with a diff of ${shown(bytes)} bytes, USD`, usd.toFixed(4), ""],
      })),
      { cells: ["Ratio", share.toFixed(3), MOST_SHARE], holds: share <= MOST_SHARE },
      {
        cells: ["A run with five repros, ms", shown(Math.round(ms)), shown(SUITE_MS)],
        holds: ms <= SUITE_MS,
      },
    ],
  };
}

/** The model reports at once, so the fixed part of the prompt weighs as much as it can. */
async function twoPushes() {
  const dir = repository({ "ci.yaml": POLICY });
  const base = git(dir, "rev-parse", "HEAD");
  const source = (file, edited) =>
    times(100, (n) => `export const rate${file}x${n} = ${n < edited ? 2000 : 1000};\n`).join("");
  const hub = await gitHub(dir, base);
  const reviews = [];
  const pushes = [times(44, (file) => [file, 0]), [[0, 20]]];
  for (const push of pushes) {
    commit(
      dir,
      Object.fromEntries(push.map(([file, edited]) => [`${file}.js`, source(file, edited)])),
    );
    const out = emptyFolder();
    const event = { action: "synchronize", sender: { login: "a" }, pull_request: hub.pull() };
    writeFileSync(join(out, "event.json"), JSON.stringify(event));
    const env = { ...hub.env, GITHUB_EVENT_NAME: "pull_request", GITHUB_EVENT_PATH: "event.json" };
    await measured([...AGENT, "context", "--out", "."], { cwd: out, env });
    const attached = ["context.md", "pr.diff"].flatMap((name) => ["--attach", join(out, name)]);
    const findings = [{ path: "1.js", line: 1, severity: "note", message: "The rate is fixed." }];
    const run = await reviewed(
      dir,
      findings,
      ["--task-file", join(out, "task.txt"), ...attached],
      base,
    );
    writeFileSync(join(out, "events"), run.stdout);
    const target = ["--number", "1", "--head", hub.pull().head.sha];
    await measured([...AGENT, "publish", "events", "--as", "review", ...target], { cwd: out, env });
    const bytes = statSync(join(out, "pr.diff")).size;
    reviews.push({ usd: run.result.cost_usd, bytes });
  }
  hub.close();
  return reviews;
}

async function fiveRepros() {
  const test = (body) => `require("node:test")("it", async () => { ${body} });\n`;
  const dir = repository({
    "ci.yaml": POLICY,
    "sum.js": "module.exports = (a, b) => a + b;\n",
    "test/slow.test.js": test(`await require("timers/promises").setTimeout(${SUITE_MS})`),
  });
  commit(dir, { "sum.js": "module.exports = (a, b) => a - b;\n" });
  const findings = times(5, (n) => {
    const path = `test/${n}.test.js`;
    const content = test(`require("assert").equal(require("../sum.js")(${n}, 1), ${n + 1})`);
    const repro = { files: [{ path, content }], command: `node --test ${path}` };
    return { path: "sum.js", line: 1, severity: "error", message: `Wrong for ${n}`, repro };
  });
  const { ms, result } = await reviewed(
    dir,
    findings,
    ["--task", "Review", "--prove", "node --test"],
    "HEAD^",
  );
  assert.deepEqual(
    result.findings.map(({ evidence }) => evidence),
    Array(5).fill("confirmed"),
  );
  return ms;
}

async function reviewed(dir, findings, flags, base) {
  const api = await startFakeApi([call("Report", { outcome: "pass", summary: "Read", findings })]);
  const env = { ANTHROPIC_API_KEY: "sk-ant-fake-bench", ANTHROPIC_BASE_URL: api.url };
  const command = [...AGENT, "run", "--policy", "ci.yaml", "--confirm-findings", base, ...flags];
  const run = await measured(command, { cwd: dir, env });
  await api.close();
  return { ...run, result: JSON.parse(run.stdout.trimEnd().split("\n").at(-1)) };
}

function git(cwd, ...args) {
  const author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
  return execFileSync("git", [...author, ...args], { cwd, encoding: "utf8" }).trim();
}

function commit(dir, files) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  git(dir, "add", "-A");
  git(dir, "commit", "-qm", "Change");
}

/** As much of GitHub as a review needs. The strict fake runs only inside a test. */
async function gitHub(dir, base) {
  const reviews = [];
  const repo = { full_name: "acme/app" };
  const pull = () => ({
    ...{ number: 1, title: "Add rates", state: "open", base: { sha: base, ref: "main" } },
    head: { sha: git(dir, "rev-parse", "HEAD"), ref: "rates", repo },
  });
  const files = (range) =>
    git(dir, "diff", range)
      .split(/^diff --git a\//m)
      .slice(1)
      .map((part) => ({ filename: part.split(" ")[0], patch: /^@@.*/ms.exec(part)[0].trimEnd() }));
  const none = { totalCount: 0, nodes: [], pageInfo: {} };
  const item = { bodyHTML: "", comments: none, reviews: none, reviewThreads: none };
  const data = {
    viewer: { login: "bot" },
    repository: { issueOrPullRequest: item, pullRequest: item },
  };
  const server = createServer(async (request, response) => {
    const [path, body] = [request.url.split("?")[0], await text(request)];
    if (/reviews$/.test(path) && body)
      reviews.push({ id: 1, user: data.viewer, ...JSON.parse(body) });
    const last = decodeURIComponent(path.split("/").at(-1));
    const answers = {
      graphql: () => ({ data }),
      permission: () => ({ permission: "write" }),
      files: () => files(`${base}...HEAD`),
      reviews: () => (body ? reviews.at(-1) : reviews),
      1: pull,
    };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(answers[last]?.() ?? { behind_by: 0, files: files(last) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { GITHUB_TOKEN: "fake", GITHUB_REPOSITORY: repo.full_name, GITHUB_API_URL: url };
  return {
    pull,
    env: { ...env, GITHUB_GRAPHQL_URL: `${url}/graphql` },
    close: () => server.close(),
  };
}
