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

/** Both commands, as the example has them. Gives the reason, and how many pull requests there are. */
async function repair(hub, event) {
  const { reason, fix_branch: branch } = await ask(hub, event);
  if (branch) await publishOn(hub, event, runOf(hub, FIX), "pull-request", { branch });
  return [reason, hub.pulls().length];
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

  test("starts for a failure although an older commit has since passed", async () => {
    const hub = await fakeGitHub();
    const head_sha = hub.tip("main");
    const red = build(hub);
    workflowEnded(hub, { id: 99, head_sha, conclusion: "success" });
    expect(await ask(hub, red)).toMatchObject({ run: true });
  });

  test("starts no run for a failure that passed when it was run again", async () => {
    const hub = await fakeGitHub();
    const red = workflowEnded(hub);
    hub.runs[7].conclusion = "success";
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
    const propose = (event) => repair(hub, event);
    expect(await propose(build(hub))).toEqual(["requested", 1]);
    const second = build(hub);
    expect(await propose(second)).toEqual(["proposed", 1]);
    Object.assign(hub.pulls()[0], { state: "closed", merged_at: hub.now() });
    expect(await propose(second)).toEqual(["proposed", 1]);
    expect(await propose(build(hub))).toEqual(["requested", 2]);
    build(hub, "main", { conclusion: "success" });
    expect(await propose(build(hub))).toEqual(["requested", 3]);
  });

  test("starts for a commit that has the fix, though its run is older than the merge", async () => {
    const hub = await fakeGitHub();
    await repair(hub, build(hub));
    const next = build(hub);
    const merge_commit_sha = hub.tip("main");
    Object.assign(hub.pulls()[0], { state: "closed", merged_at: hub.now(), merge_commit_sha });
    expect(await repair(hub, next)).toEqual(["requested", 2]);
  });

  test("gives two workflows that fail on one commit one pull request", async () => {
    const hub = await fakeGitHub();
    build(hub, "main", { conclusion: "success", workflow_id: 3 });
    build(hub, "main", { conclusion: "success" });
    const tests = build(hub);
    const lint = workflowEnded(hub, { id: 4, workflow_id: 3 });
    workflowEnded(hub, { id: 5, workflow_id: 4, conclusion: "success" });
    const { fix_branch: branch } = await ask(hub, lint);
    expect(await repair(hub, tests)).toEqual(["requested", 1]);
    const other = runOf(hub, { "a.txt": "newer\n" });
    const outcomes = await publishOn(hub, lint, other, "pull-request issue", { branch });
    expect(actions(outcomes)).toBe("skipped skipped");
    expect(await repair(hub, lint)).toEqual(["proposed", 1]);
    expect(await repair(hub, build(hub, "main", { workflow_id: 4 }))).toEqual(["requested", 2]);
  });

  test("knows a failure again after more than a page of red runs", async () => {
    const hub = await fakeGitHub();
    build(hub, "main", { conclusion: "success" });
    const { fix_branch } = await ask(hub, build(hub));
    for (let id = 100; id < 200; id++) workflowEnded(hub, { id });
    expect(await ask(hub, build(hub, "main", { id: 200 }))).toMatchObject({ fix_branch });
  });

  test("passes over a branch of ours whose pull request GitHub refused", async () => {
    const hub = await fakeGitHub();
    hub.fail(/^POST \/pulls$/, { status: 403 });
    expect(await repair(hub, build(hub))).toEqual(["requested", 0]);
    expect(await repair(hub, build(hub))).toEqual(["requested", 1]);
    expect(await repair(hub, build(hub))).toEqual(["proposed", 1]);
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

    // Of this run's earlier attempts, one is too old and one was declined.
    const attempt = (run_id, run_attempt, conclusion, started_at) => {
      hub.runs[run_id].run_attempt = run_attempt + (run_id === 42 ? 1 : 0);
      const job = { run_id, run_attempt, started_at };
      hub.jobs.push({ ...job, conclusion: "success" }, { ...job, conclusion });
    };
    hub.jobs.pop();
    attempt(31, 2, "failure");
    attempt(42, 1, "failure", "2020-01-01T00:00:00Z");
    attempt(42, 2, "skipped");
    attempt(42, 3, "failure");
    expect([await reason(4), await reason(5)]).toEqual(["daily_runs", "requested"]);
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
    expect(hub.item(3).body).toContain("Closes #2.");
    expect(hub.item(3).body).toContain(`begins with commit ${culprit}`);
    hub.item(2).state = "closed";
    expect(await send(runOf(hub, FIX))).toBe("unchanged skipped skipped");
  });

  test("does nothing for a build that has gone green, if the token can tell", async () => {
    const hub = await fakeGitHub();
    const [red, fix, flaky] = [build(hub), runOf(hub, FIX), runOf(hub, {}, FLAKY)];
    build(hub, "main", { conclusion: "success" });
    for (const run of [fix, flaky]) {
      const outcomes = await publishOn(hub, red, run, "pull-request rerun issue");
      expect([actions(outcomes), hub.writes()]).toEqual(["skipped skipped skipped", []]);
    }
    hub.fail(/actions/, { status: 403 });
    expect(actions(await publishOn(hub, red, fix, "pull-request"))).toBe("created");
  });

  test("pushes no fix for a build that passed when it was run again, but finds its own", async () => {
    const hub = await fakeGitHub();
    const red = build(hub, "renovate/a");
    const target = {
      head: hub.tip("renovate/a"),
      number: hub.open({ branch: "renovate/a" }).number,
    };
    const run = runOf(hub, FIX);
    const push = async () => actions(await publishOn(hub, red, run, "push", target));
    hub.runs[1].conclusion = "success";
    expect(await push()).toBe("skipped");
    hub.runs[1].conclusion = "failure";
    expect(await push()).toBe("created");
    build(hub, "renovate/a", { conclusion: "success" });
    expect(await push()).toBe("unchanged");
  });

  test("does not run a superseded commit again, and names the commit", async () => {
    const hub = await fakeGitHub();
    const [red, commit, run] = [build(hub), hub.tip("main"), runOf(hub, {}, FLAKY)];
    build(hub, "main", { conclusion: null });
    const outcomes = await publishOn(hub, red, run, "rerun comment", { number: 1 });
    expect(actions(outcomes)).toBe("skipped created");
    expect(hub.comments[0].body).toMatch(new RegExp(`at commit ${commit}.*a newer commit`, "s"));
  });

  test("keeps the newest diagnosis of each workflow and branch", async () => {
    const hub = await fakeGitHub();
    const [old, red] = [build(hub), build(hub)];
    const lint = build(hub, "main", { workflow_id: 3, name: "Lint" });
    const run = runOf(hub, {}, FLAKY);
    const outcomes = [];
    for (const event of [red, old, lint, build(hub, "renovate/a"), build(hub)]) {
      const [{ action, number }] = await publishOn(hub, event, run, "issue");
      outcomes.push(`${action} ${number ?? ""}`);
    }
    expect(outcomes).toEqual(["created 2", "skipped ", "created 3", "created 4", "updated 2"]);
    expect(hub.item(3).title).toBe("Lint on main: the latest diagnosis");
    expect(hub.item(4).body).toMatch(/`CI` \[failed\]\(\S+\/runs\/4\) on `renovate\/a`/);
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
