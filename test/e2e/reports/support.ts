import { readFileSync } from "node:fs";
import { call, calls, fakeApi, httpError, say } from "../../support/fake-api.js";
import { agentInProcess, runInProcess } from "../../support/in-process.js";
import { folder, repository } from "../../support/project.js";
import { textsOf } from "../../support/requests.js";

export const TASK = "Use port 8080.";
export const FIRST_RELEASE = readFileSync("test/output/fixtures/events-v1.ndjson", "utf8");

const POLICY = `version: 1
extends: [inspect]
sandbox: off
allow:
  - write: src/**
  - tool: Agent
`;

const edit = (old_string, new_string) =>
  call("Edit", { file_path: "src/app.conf", old_string, new_string });

/** A real run with a retry, a denial, a sub-agent, and an edit that a gate sends back. */
export async function eventfulRun({ flags = [], env = {} } = {}) {
  const project = repository({ "ci.yaml": POLICY, "src/app.conf": "host a\nport 80\n" });
  const scripts = {
    main: [
      httpError(529, { headers: { "retry-after-ms": "1" } }),
      calls(["Bash", { command: "git push" }], ["Agent", { prompt: "Find the port." }]),
      edit("host a\nport 80", "host a\nport 88"),
      say("Done."),
      edit("port 88", "port 8080"),
      say("The port is now 8080."),
    ],
    sub: [call("Read", { file_path: "src/app.conf" }), say("It is in app.conf.")],
  };
  const api = await fakeApi((body) =>
    scripts[textsOf(body).includes("Find the port.") ? "sub" : "main"].shift(),
  );
  const args = ["--task", TASK, "--policy", "ci.yaml", "--verify", "grep -q 8080 src/app.conf"];
  return { project, ...(await runInProcess([...args, ...flags], { api, env, cwd: project.dir })) };
}

/** The log as a killed run leaves it: up to the first event that `isLast` accepts. */
export function cutAt(log, isLast) {
  const lines = log.split("\n");
  return `${lines.slice(0, lines.findIndex((line) => isLast(JSON.parse(line))) + 1).join("\n")}\n`;
}

/** `logs` maps the name of each file to its text. */
export function reportOf(logs, format, env = {}) {
  const args = ["report", ...Object.keys(logs), "--format", format];
  return agentInProcess(args, { cwd: folder(logs).dir, env });
}
