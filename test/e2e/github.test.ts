import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { HOSTILE, liveParts } from "../output/support.js";
import { runAgent } from "../support/agent.js";
import { call, fakeApi, say } from "../support/fake-api.js";
import { folder, repository } from "../support/project.js";

const SECRET = "s3cr3t_<value>_0123";

async function underActions(script, flags, extra = {}) {
  const files = folder({ summary: "", output: "" });
  const project = repository({
    "app/a.ts": "a\nb\n",
    // Landlock cannot hide it, and so does not stand in for bubblewrap.
    "app/.env": "",
    "ci.yaml": `version: 1\nextends: [inspect]\n`,
  });
  const env = {
    GITHUB_ACTIONS: "true",
    GITHUB_STEP_SUMMARY: files.path("summary"),
    GITHUB_OUTPUT: files.path("output"),
    DEPLOY_TOKEN: SECRET,
    ...extra,
  };
  const args = ["--task", "Review", "--policy", "ci.yaml", "--cwd", "app", ...flags];
  const run = await runAgent(args, { api: await fakeApi(script), cwd: project.dir, env });
  const commands = run.stderr.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
  return { ...run, commands, summary: files.read("summary"), output: files.read("output") };
}

const text = `${SECRET} ${HOSTILE}`;
const findings = [{ path: "a.ts", line: 2, severity: "error", message: text }];
const REVIEW = [
  call("Bash", { command: "npm test" }),
  call("Report", { outcome: "pass", summary: text, findings, output: { text } }),
];

test("a failed run shows why, with the model's text as text and no secret", async () => {
  const { commands, summary, output } = await underActions(REVIEW, [
    "--fail-on",
    "error",
    "--quiet",
  ]);
  expect(commands.filter((line) => !line.includes("No sandbox"))).toEqual([
    "::error title=Gate failed%3A fail-on::1 finding at or above error",
    expect.stringMatching(/^::error file=app\/a.ts,line=2,/),
    expect.stringMatching(/^::warning title=Denied%3A Bash npm test::.*run: npm test/),
  ]);
  expect(summary).toMatch(/failed \(findings\).*app\/a.ts:2.*To allow it/s);
  expect(liveParts(summary)).toEqual([]);
  expect(output).toContain("status=failed\nreason=findings\nexit_code=1\n");
  expect(commands + summary + output).not.toContain("s3cr3t");
});

test("a bad flag still sets the outputs and annotates the job", async () => {
  const { commands, output } = await underActions([], ["--max-turns", "many"]);
  expect(commands).toEqual([expect.stringMatching(/^::error .*--max-turns/)]);
  expect(output).toContain("status=config_error\n");
});

test("a missing sandbox is an annotation", async () => {
  const tools = folder({ bwrap: "#!/bin/sh\nexit 1" });
  chmodSync(tools.path("bwrap"), 0o755);
  const { code, commands } = await underActions([say("Done")], [], {
    PATH: `${tools.dir}:${process.env.PATH}`,
  });
  expect([code, commands]).toEqual([0, [expect.stringMatching(/^::warning title=No sandbox::/)]]);
});

test("--no-github writes none of it", async () => {
  const run = await underActions(REVIEW, ["--no-github"]);
  expect(run).toMatchObject({ code: 0, commands: [], summary: "", output: "" });
});
