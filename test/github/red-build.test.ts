/** A failed workflow run: when it starts a repair, and what people hear of it. */
import { describe, expect, test } from "vitest";
import { workflowEnded } from "../support/fake-github/events.js";
import { fakeGitHub } from "../support/fake-github.js";
import { actions, ask, published, runOf } from "./support.js";

const bot = (name) => ({ login: `${name}[bot]`, type: "Bot" });
const FIX = { "a.txt": "new\n" };
const FAILED = { status: "failed", exit_code: 1, proof: null };
const NO_MODEL = { turns: 0, cost_usd: 0 };
const FLAKY = { ...FAILED, ...NO_MODEL, reason: "flaky", cause: "flaky", text: null };

/** Pushes a commit, on which the build then ends. */
function build(hub, branch = "main", fields = {}) {
  const id = Object.keys(hub.runs).length + 1;
  const head_sha = hub.push(branch, { "log.txt": `${id}` });
  return workflowEnded(hub, { id, head_sha, head_branch: branch, ...fields });
}

/** Publishes as the workflow that this event started. */
function publishOn(hub, { event, payload }, run, as, options = {}) {
  run.write("event.json", JSON.stringify(payload));
  Object.assign(hub.env, { GITHUB_EVENT_NAME: event, GITHUB_EVENT_PATH: run.path("event.json") });
  return published(hub, run, as, { number: undefined, ...options });
}

describe("agent context", () => {
  test("gives the last green commit of our own branch, and the steps that failed", async () => {
    const hub = await fakeGitHub();
    const green = build(hub, "main", { conclusion: "success" }).payload.workflow_run.head_sha;
    build(hub, "main", { conclusion: "success", head_repository: { full_name: "stranger/app" } });
    build(hub, "main", { conclusion: "success", workflow_id: 3 });
    const red = build(hub);
    workflowEnded(hub, { id: 5, conclusion: "success" });
    const script =
      "\x1b[36;1mnpm ci\x1b[0m\n\x1b[36;1mnpm run lint\x1b[0m\nshell: /bin/bash -e {0}";
    const job = { run_id: 4, name: "lint", conclusion: "failure" };
    hub.jobs.push({ ...job, id: 1, log: `##[group]Run npm ci\n${script}\n##[error]Exit 1` });
    hub.jobs.push({ ...job, id: 2, log: "##[group]Run acme/scan@v1\nwith:\n##[error]Found" });
    expect(JSON.parse((await ask(hub, red)).read("inputs.json"))).toEqual({
      "last-good": green,
      "failed-step": "npm ci; npm run lint\nacme/scan@v1",
    });
  });

  test("starts no run for a failure that a newer commit has mended", async () => {
    const hub = await fakeGitHub();
    const red = build(hub);
    build(hub, "main", { conclusion: "success" });
    expect(await ask(hub, red)).toMatchObject({ run: false, reason: "mended" });
  });

  test("starts for a push by the merge queue or Renovate, and by no other bot", async () => {
    const hub = await fakeGitHub();
    const reasons = [];
    for (const name of ["github-merge-queue", "renovate", "other"]) {
      reasons.push((await ask(hub, workflowEnded(hub, { actor: bot(name) }))).reason);
    }
    expect(reasons).toEqual(["requested", "requested", "bot"]);
  });

  test("takes no pull request from the default branch for the one that failed", async () => {
    const hub = await fakeGitHub();
    hub.push("release", { "b.txt": "" });
    hub.open({ branch: "main", base: "release" });
    const pull_requests = [{ number: 99, base: { sha: "1".repeat(40) } }];
    const result = await ask(hub, workflowEnded(hub, { pull_requests }));
    expect(result).toMatchObject({ run: true, number: null, diff: false });
  });

  test.each([
    ["dependabot/npm/left-pad", "dependabot"],
    ["renovate/left-pad", "renovate"],
    ["checkrein/0123", "our-app"],
  ])("repairs the pull request from %s twice in a row", async (branch, author) => {
    const hub = await fakeGitHub();
    const first = build(hub, branch, { actor: bot(author) });
    const { number } = hub.open({ branch, by: `${author}[bot]`, body: "RELEASE NOTES" });
    hub.review(number, { body: "A REVIEW" }, "maintainer");
    const result = await ask(hub, first);
    expect(result).toMatchObject({ run: true, number, head_ref: branch, fix_branch: undefined });
    expect(result.task).toMatch(/^A workflow failed/);
    expect(result.context + result.diff).toMatch(/RELEASE NOTES.*A REVIEW.*log\.txt/s);

    const next = async (fields) =>
      (await ask(hub, build(hub, branch, { actor: bot("our-app"), ...fields }))).reason;
    expect([await next(), await next()]).toEqual(["requested", "still_failing"]);
    expect((await ask(hub, first)).reason).toBe("outdated");
    expect([await next({ conclusion: "success" }), await next()]).toEqual([
      "not_failed",
      "requested",
    ]);
  });

  test("gives one failure one pull request, and what outlasts the fix another", async () => {
    const hub = await fakeGitHub();
    const propose = async (event) => {
      const { reason, fix_branch: branch } = await ask(hub, event);
      if (branch) await publishOn(hub, event, runOf(hub, FIX), "pull-request", { branch });
      return [reason, hub.pulls().length];
    };
    expect(await propose(build(hub))).toEqual(["requested", 1]);
    const second = build(hub);
    expect(await propose(second)).toEqual(["proposed", 1]);
    Object.assign(hub.pulls()[0], { state: "closed", merged_at: hub.now() });
    expect(await propose(second)).toEqual(["proposed", 1]);
    expect(await propose(build(hub))).toEqual(["requested", 2]);
    build(hub, "main", { conclusion: "success" });
    expect(await propose(build(hub))).toEqual(["requested", 3]);
  });

  test("--daily-runs counts the runs of the last day that went to work", async () => {
    const hub = await fakeGitHub();
    const ran = (run_id, hoursAgo, ...conclusions) => {
      hub.runs[run_id] = { created_at: new Date(Date.now() - hoursAgo * 3_600_000).toISOString() };
      hub.jobs.push(...conclusions.map((conclusion) => ({ run_id, conclusion })));
    };
    ran(30, 25, "success", "success");
    ran(31, 23, "success", "failure");
    ran(32, 2, "success", "skipped");
    ran(33, 1, "success", null);
    ran(42, 0, null);
    const reason = async (dailyRuns) => (await ask(hub, workflowEnded(hub), { dailyRuns })).reason;
    expect([await reason(2), await reason(3)]).toEqual(["daily_runs", "requested"]);
  });
});

describe("agent publish", () => {
  test("runs a flaky build again once, and keeps one issue up to date", async () => {
    const hub = await fakeGitHub();
    const [event, flaky] = [workflowEnded(hub), runOf(hub, {}, FLAKY)];
    const send = async (run, options) =>
      actions(await publishOn(hub, event, run, "pull-request rerun issue", options));
    expect([await send(flaky, { dryRun: true }), hub.writes()]).toEqual([
      "refused created created",
      [],
    ]);
    expect(await send(flaky)).toBe("refused created created");
    expect(hub.item(2).body).toMatch(
      /\*\*Diagnosis\*\*: the failure comes and goes.*started again/s,
    );
    expect(await send(flaky)).toBe("refused unchanged updated");
    expect(await send(flaky)).toBe("refused unchanged unchanged");
    expect([hub.runs[7].run_attempt, hub.items.length]).toEqual([2, 2]);

    const culprit = hub.tip("main");
    expect(await send(runOf(hub, FIX, { culprit }))).toBe("created skipped updated");
    expect(hub.item(2).body).toContain("The change is in #3");
    expect(hub.item(3).body).toContain(`begins with commit ${culprit}`);
    hub.item(2).state = "closed";
    expect(await send(runOf(hub, FIX))).toBe("unchanged skipped skipped");
  });

  test.each([
    [/^POST \/pulls$/, FIX, {}, "No result was published"],
    [/rerun/, {}, FLAKY, "were not started again"],
  ])("posts the diagnosis though GitHub refuses %s", async (route, changes, fields, words) => {
    const hub = await fakeGitHub();
    hub.fail(route, { status: 403 });
    const run = runOf(hub, changes, fields);
    const outcomes = await publishOn(hub, workflowEnded(hub), run, "pull-request rerun issue");
    expect(actions(outcomes)).toMatch(/created GitHubError$/);
    expect(hub.item(2).body).toMatch(new RegExp(`${words}.*Check the job's permissions`));
  });

  test("edits no issue of a stranger's or of another key, and opens one despite a lost answer", async () => {
    const hub = await fakeGitHub();
    const run = runOf(hub, {}, FLAKY);
    await published(hub, run, "issue");
    hub.item(2).user = { login: "stranger" };
    await published(hub, run, "issue", { key: "other" });
    hub.fail(/^POST \/issues$/, { status: 502, lost: true });
    expect(await published(hub, run, "issue")).toMatchObject([{ number: 4 }]);
    expect(hub.items).toHaveLength(4);
  });

  test.each([
    ["environment", "created", "the environment is at fault"],
    ["test_is_wrong", "skipped", "a test is wrong"],
  ])("puts the cause %s on the pull request", async (cause, action, words) => {
    const hub = await fakeGitHub();
    const warning = { type: "warning", code: "step_not_proved", message: "In CI, mypy failed" };
    const run = runOf(hub, {}, { ...FAILED, reason: "unproven", cause, text: "A 503" }, [warning]);
    const outcomes = await publishOn(hub, workflowEnded(hub), run, "rerun comment", { number: 1 });
    expect(actions(outcomes)).toBe(`${action} created`);
    expect(hub.comments[0].body).toMatch(
      new RegExp(`model's diagnosis..: ${words}.*mypy.*A 503`, "s"),
    );
  });
});
