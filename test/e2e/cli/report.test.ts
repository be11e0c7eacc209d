import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import sarifSchema from "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json";
import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { FORMATS } from "../../../src/cli/report-flags.js";
import {
  finding,
  HOSTILE,
  LIVE_COMMAND,
  liveParts,
  PROOF,
  render,
  result,
  resultFullOf,
} from "../../output/support.js";
import { API_KEY, agent, runAgent } from "../../support/agent.js";
import { fakeApi, say } from "../../support/fake-api.js";
import { agentInProcess } from "../../support/in-process.js";
import { testWith } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { cutAt, FIRST_RELEASE } from "../reports/support.js";

const lines = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
const begun = (repo_prefix = "") => ({ type: "run_start", schema_version: 1, repo_prefix });
const log = (fields = {}, prefix = "") => lines(begun(prefix), result(fields));
const FAILED = { status: "failed", reason: "verify", exit_code: 1 };

async function report(logs, format, { extra = {}, args = [] } = {}) {
  const cwd = folder({ ...logs, ...extra }).dir;
  const run = await agentInProcess(["report", ...Object.keys(logs), "--format", format, ...args], {
    cwd,
  });
  expect(run.stdout + run.stderr).not.toMatch(LIVE_COMMAND);
  return { ...run, json: run.stdout.startsWith("{") ? JSON.parse(run.stdout) : undefined };
}

describe("reading logs", () => {
  test("a version 1 log, which must never be edited, still opens", async () => {
    const file = "test/output/fixtures/events-v1.ndjson";
    const { code, stdout } = await agentInProcess(["report", file, "--format", "json"]);
    expect(code).toBe(0);
    expect(JSON.parse(stdout).runs).toMatchObject([
      {
        repo_prefix: "api/",
        cost_usd: 0.0044278,
        output: { port: 8080 },
        findings: [{ path: "src/port.txt", line: 1, severity: "warning" }],
        denials: [{ name: "Bash" }],
        warnings: [{ code: "denials" }],
        started_at: "2026-12-25T17:11:30.486Z",
        actor: null,
        proof: null,
      },
    ]);
  });

  test("no log that is empty, cut, damaged or failed is a pass", async () => {
    const { code, json } = await report(
      {
        empty: "\n",
        cut: lines(begun()),
        torn: log().slice(0, -20),
        goesOn: log() + lines(begun()),
        restarted: lines(begun()) + log(),
        mixed: `progress\n${log()}`,
        bare: lines({ type: "result", status: "success" }),
        newer: log({ schema_version: 2 }),
        failed: log(FAILED),
        atOdds: log({ exit_code: 1 }),
      },
      "json",
    );
    expect([code, json.passed, json.totals.passed]).toEqual([1, false, 2]);
    expect(json.runs.map((run) => `${run.file} ${run.reason}`)).toEqual([
      "empty empty",
      "cut cut",
      "torn damaged",
      "goesOn completed",
      "goesOn (run 2) cut",
      "restarted cut",
      "restarted (run 2) completed",
      "mixed damaged",
      "bare damaged",
      "newer damaged",
      "failed verify",
      "atOdds completed",
    ]);
    expect(json.runs[9].error.message).toContain("Line 2 has schema version 2");
    expect(json.totals).toMatchObject({ cost_usd: null, known_cost_usd: 1.25 });
  });

  test("logs as Windows saves them, and as later releases write them, read the same", async () => {
    const text = `${"é".repeat(70_000)}\u2028好`;
    const windows = `\ufeff${log({ text }).replaceAll("\n", "\r\n\r\n")}`;
    const { code, json } = await report(
      {
        windows,
        powershell: Buffer.from(windows, "utf16le"),
        resultOnly: lines(result({ text })).trimEnd(),
        later: lines(begun(), { type: "new_kind" }, result({ text, new_field: 1 })),
      },
      "json",
    );
    expect(code).toBe(0);
    expect(json.runs.map((run) => run.text === text)).toEqual([true, true, true, true]);
  });

  test("stdin is a log; a missing file is exit 2, and the others are still reported", async () => {
    const { code, stdout, stderr } = await agent(["report", "-", "gone.ndjson"], { input: log() });
    expect(code).toBe(2);
    expect(stdout).toContain("1 of 2 runs passed · at least \\$0.2500");
    expect(stdout.match(/tokens in/g)).toHaveLength(1);
    expect(stderr).toContain("gone.ndjson: incomplete (unreadable). ENOENT");
  });

  test("a run's log says who asked for what, and its other files are named as such", async () => {
    const project = repository({ "a.txt": "" });
    const files = ["--session", "session.jsonl", "--debug-log", "debug.ndjson"];
    const run = await runAgent(["--task", `Look at ${API_KEY}.`, ...files], {
      api: await fakeApi([say("Done.")]),
      cwd: project.dir,
      env: { GITHUB_REPOSITORY: "acme/shop", GITHUB_ACTOR: "octocat" },
    });
    const [session, debug] = [project.read(files[1]), project.read(files[3])];
    const { code, json } = await report({ log: run.stdout, session, debug }, "json");
    expect(code).toBe(2);
    expect(json.runs).toMatchObject([
      {
        task: "Look at ***.",
        repository: "acme/shop",
        actor: "octocat",
        commit: project.git("rev-parse", "HEAD").trim(),
        started_at: run.events[0].ts,
      },
      { error: { message: expect.stringContaining("a session file, not an event log") } },
      { error: { message: expect.stringContaining("a debug log, not an event log") } },
    ]);
  });

  test("hundreds of runs add up, and the failures come first", async () => {
    const logs = Array.from({ length: 300 }, (_, n) => [`${n}|.log`, log(n === 200 ? FAILED : {})]);
    const { code, stdout } = await report(Object.fromEntries(logs), "markdown");
    expect(code).toBe(1);
    expect(stdout).toContain("❌ 299 of 300 runs passed · \\$75.00");
    expect(render(stdout)).toMatch(
      /<tbody>\n<tr>\n<td><code>200\|.log<\/code><\/td>\n<td>❌ failed/,
    );
  });
});

test.each(["json", "junit", "sarif", "html", "atif"])("%s says what was proved", async (format) => {
  const { stdout } = await report({ a: log({ proof: PROOF }) }, format);
  expect(stdout).toMatch(/Failed before, exits 0 after.*1 test fixed.*sum adds/s);
});

test("--patch shows the run's own patch, and refuses any other", async () => {
  const patch = "diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-old\n+<b>```\n";
  const logs = { a: log({ patch_sha256: createHash("sha256").update(patch).digest("hex") }) };
  const shown = (format, text) =>
    report(logs, format, { extra: { p: text }, args: ["--patch", "p"] });
  const [markdown, html, other, json] = await Promise.all([
    shown("markdown", patch),
    shown("html", patch),
    shown("html", `${patch}+more\n`),
    shown("json", patch),
  ]);
  expect(markdown.stdout).toContain("`a.js`\n\n````diff\n@@ -1 +1 @@\n-old\n+<b>```\n````");
  expect(html.stdout).toContain("<del>-old\n</del><ins>+&#60;b&#62;```\n</ins>");
  expect([other.code, other.stdout, json.code]).toEqual([2, "", 2]);
  expect(other.stderr).toContain("is not the patch that the log names");
});

test("a cut log of the first release gives each format, and is exit 1", async () => {
  const cut = cutAt(FIRST_RELEASE, ({ name }) => name === "Edit");
  for (const format of FORMATS) {
    const args = format === "github-review" ? ["--diff", "diff"] : [];
    const { code, stdout, stderr } = await report({ cut }, format, { extra: { diff: "" }, args });
    expect([code, stderr], format).toEqual([1, expect.stringContaining("incomplete (cut)")]);
    expect(stdout, format).toMatch(/incomplete/i);
  }
});

test("a killed run counts with what its log shows that it spent", async () => {
  const logs = { cut: cutAt(FIRST_RELEASE, ({ name }) => name === "Bash"), whole: FIRST_RELEASE };
  expect((await report(logs, "json")).json).toMatchObject({
    totals: { cost_usd: null, known_cost_usd: 0.0070478 },
    runs: [{ cost_usd: null, known_cost_usd: 0.00262 }, { known_cost_usd: 0.0044278 }],
  });
});

test("Markdown keeps hostile text as text", async () => {
  const { stdout } = await report({ a: lines(resultFullOf(HOSTILE)), b: log() }, "markdown");
  expect(liveParts(stdout)).toEqual([]);
  expect(render(stdout)).toContain("&lt;img src=x onerror=alert(1)&gt;");
});

testWith("xmllint", "--version")("JUnit is read back by xmllint", async () => {
  const gates = Array(2).fill({ name: "verify", passed: true, detail: "ok" });
  const logs = { 'a&"b': lines(resultFullOf(HOSTILE)), good: log({ gates }), empty: "" };
  const { stdout: input } = await report(logs, "junit");
  const read = (path) =>
    execFileSync("xmllint", ["--xpath", `string(${path})`, "-"], { input })
      .toString()
      .trim();
  expect(["tests", "failures", "errors"].map((name) => read(`/*/@${name}`))).toEqual([
    "6",
    "2",
    "1",
  ]);
  expect(["testcase", "failure", "error"].map((tag) => read(`count(//${tag})`))).toEqual([
    "6",
    "2",
    "1",
  ]);
  expect(read("//system-out")).toContain("\nsrc/a.ts:3: error: <img");
  expect(read("//testsuite/@name")).toBe('a&"b');
  expect(read("//testsuite[2]/testcase[3]/@name")).toBe("gate: verify 2");
  expect(read("//failure")).toContain("  ::add-mask::live ##[error]live\n```\n</details> ]]>");
});

describe("SARIF", () => {
  // The schema names draft 4, and uses nothing that draft 7 reads otherwise.
  const { $schema: _, id: __, ...schema } = sarifSchema;
  const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));

  test("meets the OASIS schema, as one run with paths from the repository's root", async () => {
    const findings = [
      finding({ path: "src/a b#.ts", end_line: 4, message: "See [this](https://example.com)" }),
      finding({ path: null, line: null, severity: "note" }),
    ];
    const logs = { a: log({ findings }, "api/"), b: lines(resultFullOf(HOSTILE)), c: "" };
    const { json } = await report(logs, "sarif");
    expect(ajv.validate(schema, json), ajv.errorsText()).toBe(true);
    expect(json.runs).toHaveLength(1);
    const [{ results, invocations }] = json.runs;
    expect(results.map(({ level }) => level)).toEqual(["error", "error", "error", "note"]);
    expect(results[0].message.text).toBe("See \\[this\\](https://example.com)");
    expect(results[0].locations[0].physicalLocation).toEqual({
      artifactLocation: { uri: "api/src/a%20b%23.ts" },
      region: { startLine: 3, endLine: 4 },
    });
    expect(invocations[0].executionSuccessful).toBe(false);
    expect(invocations[0].toolExecutionNotifications).toHaveLength(2);
  });

  test("keeps the gravest findings within code scanning's limits", async () => {
    const findings = [...Array(25_000).fill(finding({ severity: "note" })), finding()];
    const [run] = (await report({ a: log({ findings }) }, "sarif")).json.runs;
    expect([run.results.length, run.results[0].level]).toEqual([25_000, "error"]);

    const noise = () => finding({ message: randomBytes(2900).toString("base64") });
    const { stdout } = await report(
      { a: log({ findings: Array.from({ length: 3600 }, noise) }) },
      "sarif",
    );
    expect(gzipSync(stdout).length).toBeLessThan(10_000_000);
    expect(stdout).toContain("The 1800 least severe findings are left out");
  });
});

describe("a GitHub review", () => {
  const review = (logs, diff) =>
    report(logs, "github-review", { extra: { diff }, args: ["--diff", "diff"] });

  /** Hunks show lines 7 to 13 and 27 to 33 of `api/é b.ts`, and line 1 of `api/new.ts`. */
  function realDiff() {
    const text = Array.from({ length: 40 }, (_, n) => `line ${n + 1}\n`).join("");
    const project = repository({ "api/é b.ts": text, "api/gone.ts": "x\n" });
    project.write("api/é b.ts", text.replace("line 10", "++ b/x").replace("line 30", "changed"));
    project.write("api/new.ts", "new");
    project.write("api/logo.png", Buffer.from([0, 1, 2]));
    project.git("rm", "-q", "api/gone.ts");
    project.git("add", "-A");
    return project.git("diff", "--cached");
  }

  test("comments lie within one hunk, and the other findings move to the body", async () => {
    const path = "é b.ts";
    const findings = [
      finding({ path, line: 10, end_line: 11, suggestion: "a ``` b" }),
      finding({ path, line: 12, end_line: 28, suggestion: "too wide" }),
      finding({ path: "new.ts", line: 1, message: HOSTILE }),
      finding({ path, line: 14, message: "Between hunks" }),
      finding({ path: "gone.ts", line: 1, message: "Deleted" }),
      finding({ path: "logo.png", line: null, message: "Binary" }),
    ];
    const { code, json } = await review(
      { a: log({ findings, text: HOSTILE }, "api/") },
      realDiff(),
    );
    expect([code, json.event]).toEqual([0, "COMMENT"]);
    const range = { path: "api/é b.ts", side: "RIGHT", start_side: "RIGHT" };
    expect(json.comments.map(({ body: _, ...place }) => place)).toEqual([
      { ...range, start_line: 10, line: 11 },
      { ...range, start_line: 12, line: 13 },
      { path: "api/new.ts", line: 1, side: "RIGHT" },
    ]);
    expect(json.comments[0].body).toContain("````suggestion\na ``` b\n````");
    expect(json.comments[1].body).toContain("```\ntoo wide\n```");
    expect(json.body).toMatch(/`api\/é b.ts:14`\n\nBetween hunks.*Deleted.*Binary/s);
    expect([json, ...json.comments].flatMap(({ body }) => liveParts(body))).toEqual([]);
  });

  test("stays within the size of a body", async () => {
    const findings = Array(60).fill(
      finding({ path: "api/new.ts", line: 1, message: "*".repeat(99_000) }),
    );
    const { json } = await review({ a: log({ findings }) }, realDiff());
    expect(json.comments).toHaveLength(50);
    for (const { body } of [json, ...json.comments])
      expect(body.length).toBeLessThanOrEqual(65_536);
  });

  test("a diff that is missing or is none is exit 2, and an empty one is fine", async () => {
    const refusals = await Promise.all([
      report({ a: log() }, "github-review"),
      review({ a: log() }, '{"message": "Not Found"}'),
      review({ a: log() }, realDiff().split(" line 12")[0]),
    ]);
    for (const { code, stdout, stderr } of refusals) {
      expect([code, stdout, stderr]).toEqual([2, "", expect.stringContaining("--diff")]);
    }
    expect((await review({ a: log() }, "")).code).toBe(0);
  });
});
