import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { ndjson } from "../../output/report/logs.js";
import { resultFullOf } from "../../output/support.js";
import { API_KEY, ROOT } from "../../support/agent.js";
import { call, fakeApi, hang, httpError, say } from "../../support/fake-api.js";
import { testWith } from "../../support/needs.js";
import { folder } from "../../support/project.js";
import { textsOf } from "../../support/requests.js";
import { cutAt, eventfulRun, FIRST_RELEASE, reportOf, TASK } from "./support.js";

const PYTHON = process.env.HARBOR_PYTHON ?? "python3";
const PACKAGE = join(ROOT, "integrations/harbor");
const SLOW = 300_000;
const test = testWith(PYTHON, "-c", "import harbor");
const exec = promisify(execFile);

function python(args, cwd, env = {}) {
  const offline = { HARBOR_TELEMETRY: "off", LITELLM_LOCAL_MODEL_COST_MAP: "True" };
  const paths = { PYTHONPATH: `${PACKAGE}:${PACKAGE}/tests`, PYTHONDONTWRITEBYTECODE: "1" };
  return exec(PYTHON, args, { cwd, env: { ...process.env, ...offline, ...paths, ...env } });
}

test(
  "Harbor's validator accepts the trajectory of any log",
  async () => {
    const run = await eventfulRun();
    const logs = {
      whole: run.stdout,
      cut: cutAt(run.stdout, ({ type, parent_id }) => type === "tool_call" && parent_id),
      unanswered: cutAt(run.stdout, ({ type }) => type === "retry"),
      firstRelease: FIRST_RELEASE,
      resultOnly: ndjson([resultFullOf("half a pair: \ud83d")]),
      empty: "",
    };
    const lines = (await reportOf(logs, "atif")).stdout.trimEnd().split("\n");
    const files = Object.fromEntries(
      Object.keys(logs).map((name, i) => [`${name}.json`, lines[i]]),
    );
    const { dir } = folder({
      ...files,
      "wrong.json": lines[0].replace('"step_id":2', '"step_id":3'),
    });
    const validate = (file) => python(["-m", "harbor.utils.trajectory_validator", file], dir);
    for (const file of Object.keys(files)) await validate(file);
    await expect(validate("wrong.json")).rejects.toThrow("step_id");

    const [whole, cut, , firstRelease] = lines.map((line) => JSON.parse(line));
    expect(whole.steps.map(({ source }) => source).join(" ")).toBe(
      "user agent agent agent system agent agent",
    );
    expect(whole.steps[0].message).toBe(TASK);
    const [subAgent] = whole.subagent_trajectories;
    expect(whole.steps[1].observation.results).toMatchObject([
      { extra: { denied: true } },
      { subagent_trajectory_ref: [{ trajectory_id: subAgent.trajectory_id }] },
    ]);
    const costs = [...whole.steps, ...subAgent.steps].map((step) => step.metrics?.cost_usd ?? 0);
    expect(costs.reduce((a, b) => a + b)).toBeCloseTo(whole.final_metrics.total_cost_usd, 8);
    expect(cut.notes).toContain("The log is incomplete");
    expect(cut.steps[1].observation.results[1].extra).toEqual({ missing: "result" });
    expect(firstRelease.steps[0].extra).toEqual({ missing: "task" });
  },
  SLOW,
);

/** A task whose tests pass if `/app/count.txt` holds the number of lines of `/app/words.txt`. */
function task(name, seconds) {
  return {
    [`tasks/${name}/task.toml`]: `version = "1.0"\n[agent]\ntimeout_sec = ${seconds}\n`,
    [`tasks/${name}/instruction.md`]: `/app has words.txt. Count its lines into count.txt. (${name})`,
    [`tasks/${name}/environment/words.txt`]: "one\ntwo\nthree\n",
    [`tasks/${name}/tests/test.sh`]:
      '#!/bin/bash\n[ "$(cat /app/count.txt)" = 3 ]\necho $((1 - $?)) > /logs/verifier/reward.txt\n',
  };
}

test(
  "Harbor installs and runs checkrein, and scores each trial",
  async () => {
    const count = call("Bash", { command: "wc -l < /app/words.txt > /app/count.txt" });
    const scripts = {
      solved: [count, say("Counted.")],
      givenUp: [call("Report", { outcome: "fail", summary: "Too hard." })],
      refused: [httpError(401)],
      late: [hang()],
    };
    const nameOf = (body) => /\((\w+)\)/.exec(textsOf(body).join())[1];
    const api = await fakeApi((body) => scripts[nameOf(body)].shift(), { key: API_KEY });
    const tasks = Object.keys(scripts).map((name) => task(name, name === "late" ? 15 : 120));
    const job = folder(Object.assign({}, ...tasks));
    // What npm pack makes, without the rebuild that would disturb other tests.
    const parts = ["package.json", "bin", "dist/cli", "presets"];
    await exec("tar", ["czf", job.path("c.tgz"), "--transform=s,^,package/,", ...parts]);

    const args = [
      ...["-c", "from harbor.cli.main import app; app()", "run", "--path", "tasks", "-o", "jobs"],
      ...["--job-name", "job", "--env", "bubblewrap_environment:Bubblewrap", "-n", "1"],
      ...["--agent", "checkrein_harbor:Checkrein", "--model", "anthropic/claude-sonnet-5-6"],
      ...["--ak", "package=c.tgz", "--ak", "reasoning_effort=low", "--ak", "flags=--max-turns 7"],
    ];
    const env = { ANTHROPIC_API_KEY: API_KEY, ANTHROPIC_BASE_URL: api.url };
    await python(args, job.dir, { ...env, npm_config_cache: "/tmp/npm" });

    const read = (name, file) => {
      const trial = readdirSync(job.path("jobs/job")).find((it) => it.startsWith(`${name}__`));
      return job.read(`jobs/job/${trial}/${file}`);
    };
    const trials = Object.keys(scripts).map((name) => JSON.parse(read(name, "result.json")));
    const outcomes = trials.map((trial) => [
      trial.verifier_result?.rewards.reward,
      trial.agent_result?.metadata?.reason ?? trial.exception_info,
      trial.exception_info?.exception_type,
    ]);
    expect(outcomes).toEqual([
      [1, "completed", undefined],
      [0, "reported_failure", undefined],
      [0, "auth", "AgentAuthenticationError"],
      [0, "signal", "AgentTimeoutError"],
    ]);

    const events = read("solved", "agent/events.ndjson").trimEnd().split("\n");
    const [start, result] = [events[0], events.at(-1)].map((line) => JSON.parse(line));
    expect(start.limits).toMatchObject({ turns: 7, cost_usd: 20 });
    expect(trials[0].agent_info).toMatchObject({ name: "checkrein", version: start.version });
    expect(trials[0].agent_result).toMatchObject({
      cost_usd: result.cost_usd,
      n_output_tokens: result.usage.output_tokens,
    });
    expect(read("solved", "agent/transcript.html")).toContain("Counted.");
    expect(api.requests[0]).toMatchObject({
      model: "claude-sonnet-5-6",
      output_config: { effort: "low" },
    });
  },
  SLOW,
);
