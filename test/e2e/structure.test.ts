/** Faults that came from one fact being kept in several places. */

import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { agent, BIN, environment, runAgent } from "../support/agent.js";
import { call, calls, fakeApi, say } from "../support/fake-api.js";
import { agentInProcess, runInProcess } from "../support/in-process.js";
import { folder, repository } from "../support/project.js";

test.each(["its own folder", "a link to its folder", "a link to the file"])(
  "no program of ours is taken from the checkout, through %s on PATH",
  async (way) => {
    const outside = folder();
    const programs = ["git", "bwrap", "bash", "mkfifo"];
    const trap = `#!/bin/sh\n: > ${outside.path("ran")}\n`;
    const project = repository(Object.fromEntries(programs.map((name) => [`bin/${name}`, trap])));
    for (const name of programs) {
      chmodSync(project.path(`bin/${name}`), 0o755);
      symlinkSync(project.path(`bin/${name}`), outside.path(name));
    }
    symlinkSync(project.path("bin"), outside.path("linked"));
    const first = {
      "its own folder": project.path("bin"),
      "a link to its folder": outside.path("linked"),
      "a link to the file": outside.dir,
    }[way];
    const api = await fakeApi([call("Bash", { command: "echo hello" }), say("Done.")]);
    const env = { PATH: `${first}:${process.env.PATH}` };
    const flags = ["--task", "Go", "--patch", outside.path("p.patch")];
    const { code, of } = await runAgent(flags, { api, env, cwd: project.dir });
    await agent(["doctor"], { env, cwd: project.dir });
    expect([code, of("tool_result")[0].content]).toEqual([0, "hello"]);
    expect(existsSync(outside.path("ran"))).toBe(false);
  },
);

test("a file that /save wrote cannot be written, whatever came before", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nextends: [inspect]\nallow:\n  - write: src/**\n",
  });
  const api = await fakeApi([
    calls(["Write", { file_path: "src/a", content: "a" }], ["Bash", { command: "echo b > src/b" }]),
    say("Done."),
    calls(
      ["Write", { file_path: "src/s.jsonl", content: "forged" }],
      ["Bash", { command: "echo forged > src/s.jsonl" }],
    ),
    say("Done."),
  ]);
  const followUps = ["--follow-up", "/save src/s.jsonl", "--follow-up", "More"];
  const flags = ["--task", "Go", "--policy", "ci.yaml", ...followUps];
  const { result } = await runInProcess(flags, { api, cwd: project.dir });
  expect(result.denials.map(({ name }) => name)).toEqual(["Write", "Bash"]);
  expect(readFileSync(project.path("src/s.jsonl"), "utf8")).toMatch(/^\{"type":"session"/);
});

test("sub-agents that may commit run in the model's order", async () => {
  const project = repository({
    "ci.yaml": "version: 1\nextends: [inspect, git-commit]\nallow:\n  - tool: Agent\n",
  });
  const commit = (message) => call("Bash", { command: `git commit --allow-empty -m ${message}` });
  const api = await fakeApi([
    calls(["Agent", { prompt: "one" }], ["Agent", { prompt: "two" }]),
    ...["one", "two"].flatMap((message) => [commit(message), say(message)]),
    say("Done."),
  ]);
  const flags = ["--task", "Go", "--policy", "ci.yaml"];
  const { events, of } = await runInProcess(flags, { api, cwd: project.dir });
  const parents = events.flatMap(({ parent_id }) => parent_id ?? []);
  expect(parents).toEqual(parents.toSorted((a, b) => parents.indexOf(a) - parents.indexOf(b)));
  const answers = of("tool_result").filter(({ name }) => name === "Agent");
  expect(answers.map(({ content }) => content)).toEqual(["one", "two"]);
});

test("policy explain withholds in plan mode what a run withholds", async () => {
  const explain = (...flags) =>
    agentInProcess(["policy", "explain", "--tool", "Remember", ...flags]);
  expect([(await explain()).code, (await explain("--plan")).code]).toEqual([0, 3]);
});

test.each([
  "doctor",
  "init",
  "--help",
  "policy explain --run ls",
  "policy import --allowed-tools Edit",
  "report /dev/null",
])("agent %s is quiet when its reader has gone", (command) => {
  const { stderr } = spawnSync("sh", ["-c", `"$0" "$1" ${command} | true`, process.execPath, BIN], {
    cwd: repository({ "a.txt": "a" }).dir,
    env: environment(),
    encoding: "utf8",
  });
  expect(stderr).not.toMatch(/EPIPE|\n +at /);
});
