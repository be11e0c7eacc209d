import { once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { runOf } from "../../github/support.js";
import { agent, parseLines, runAgent } from "../../support/agent.js";
import { call, fakeApi, say } from "../../support/fake-api.js";
import { commented } from "../../support/fake-github/events.js";
import { fakeGitHub, TOKEN } from "../../support/fake-github.js";
import { agentInProcess } from "../../support/in-process.js";
import { folder } from "../../support/project.js";

function eventFiles({ event, payload }) {
  const files = folder({ event: `\ufeff${JSON.stringify(payload)}` });
  const env = {
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: files.path("event"),
    GITHUB_OUTPUT: files.path("output"),
  };
  return { files, env };
}

test("from a comment to a pull request, with nothing of the checkout run", async () => {
  const hub = await fakeGitHub({
    "a.txt": "old\n",
    "package-lock.json": "{}\n",
    "ci.yaml": "version: 1\nallow:\n  - write: a.txt\n",
  });
  const { project } = hub;
  const { files, env } = eventFiles(commented(hub, 1, "/agent make it new"));
  const start = hub.tip("main");
  const options = { cwd: project.dir, env: { ...hub.env, ...env, GITHUB_SHA: start } };

  const asked = await agent(["context", "--out", files.dir, "--trigger", "/agent"], options);
  expect([asked.code, ...parseLines(asked.stdout)], asked.stderr).toEqual([
    0,
    { run: true, reason: "requested", number: 1, head_sha: start, head_ref: null, base_sha: start },
  ]);
  expect(files.read("output")).toContain(
    `run=true\nreason=requested\nnumber=1\nhead_sha=${start}\nhead_ref=\n`,
  );

  const leftBySetUp = ["a.egg-info/PKG-INFO", "gha-creds-1.json", "package-lock.json"];
  for (const name of leftBySetUp) project.write(name, "{ }\n");
  const api = await fakeApi([
    call("Read", { file_path: "a.txt" }),
    call("Write", { file_path: "a.txt", content: "new\n" }),
    say("Made it new."),
  ]);
  const flags = [
    "--task-file",
    files.path("task.txt"),
    "--policy",
    "ci.yaml",
    "--patch",
    files.path("patch"),
  ];
  files.write("events", (await runAgent(flags, { api, cwd: project.dir })).stdout);

  const trap = `#!/bin/sh\ntouch ${files.path("ran")}\n`;
  for (const name of [".git/hooks/pre-push", ".git/hooks/reference-transaction", "tools/git"]) {
    project.write(name, trap);
    chmodSync(project.path(name), 0o755);
  }
  project.git("config", "core.fsmonitor", project.path("tools/git"));
  options.env.PATH = `${project.path("tools")}:${process.env.PATH}`;
  const publish = [
    "publish",
    files.path("events"),
    "--as",
    "pull-request",
    "--patch",
    files.path("patch"),
  ];
  const { code, stdout, stderr } = await agent(publish, options);
  expect([code, existsSync(files.path("ran"))], stderr).toEqual([0, false]);
  const [{ branch, url }] = parseLines(stdout);
  expect([hub.origin.git("show", `${branch}:a.txt`), hub.pulls()[0].title]).toEqual([
    "new\n",
    "Made it new",
  ]);
  expect(hub.pulls()[0].body).toMatch(/Not proved.*⚠️ .*a\.egg-info.*gha-creds.*package-lock/s);
  expect(hub.origin.git("diff", "--name-only", "main", branch)).toBe("a.txt\n");
  expect(files.read("output")).toContain(`pull_request_url=${url}\n`);
});

test("bad input has its exit code and names its cause, and changes nothing", async () => {
  const hub = await fakeGitHub();
  const { files, env } = eventFiles(commented(hub, 1, "Fix it"));
  const run = runOf(hub, { "a.txt": "new\n" });
  run.write("changed", `${run.read("patch")}\n`);
  run.write("cut", run.read("events").slice(0, -30));
  const context = ["context", "--out", files.path("out")];
  const comment = ["--as", "comment", "--number", "1"];
  const cases = [
    [2, /event push holds no request.*issue_comment/, context, { GITHUB_EVENT_NAME: "push" }],
    [2, /no workflow_run event/, context, { GITHUB_EVENT_NAME: "workflow_run" }],
    [2, /Set GITHUB_TOKEN or GH_TOKEN/, context, { GITHUB_TOKEN: "" }],
    [5, /Bad credentials.*Check the token/, context, { GITHUB_TOKEN: "", GH_TOKEN: "expired" }],
    [2, /Line 2 is not a whole event/, ["publish", "cut", ...comment]],
    [
      2,
      /--as push needs --head/,
      ["publish", "events", "--as", "push", "--number", "1", "--patch", "patch"],
    ],
    [2, /one of comment, review/, ["publish", "events", "--as", "merge"]],
    [
      3,
      /^refused: .*SHA-256/,
      ["publish", "events", ...comment, "--as", "pull-request", "--patch", "changed"],
    ],
    [
      5,
      /issues\/9\/comments.*Not Found/,
      ["publish", "events", "--as", "comment", "--number", "9"],
    ],
  ];
  for (const [exit, message, args, extra] of cases) {
    const { code, stdout, stderr } = await agentInProcess(args, {
      cwd: run.dir,
      env: { ...hub.env, ...env, ...extra },
    });
    const printed = exit === 3 ? expect.stringContaining('"action":"refused"') : "";
    expect([code, stdout, stderr]).toEqual([exit, printed, expect.stringMatching(message)]);
    expect(stderr).not.toContain(TOKEN);
  }
  expect([hub.writes(), existsSync(files.path("out"))]).toEqual([[], false]);
});

test("an answer that the command cannot foresee is one line and exit 70, not a failed check", async () => {
  const server = createServer((_, response) =>
    response.setHeader("content-type", "application/json").end("null"),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const hub = await fakeGitHub();
  const GITHUB_API_URL = `http://127.0.0.1:${server.address().port}`;
  const { code, stderr } = await agentInProcess(
    ["publish", "events", "--as", "pull-request", "--patch", "patch"],
    { cwd: runOf(hub, { "a.txt": "new\n" }).dir, env: { ...hub.env, GITHUB_API_URL } },
  );
  expect([code, stderr]).toEqual([70, expect.stringMatching(/^error: This is a bug.*\n$/)]);
});
