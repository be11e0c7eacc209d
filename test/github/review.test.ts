import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fingerprintOf, repeatsAmong } from "../../src/protocol/repeats.js";
import { finding, HOSTILE, liveParts } from "../output/support.js";
import { happened, queuedForMerge } from "../support/fake-github/events.js";
import { fakeGitHub } from "../support/fake-github.js";
import { actions, ask, published, runOf } from "./support.js";

const FAILED = { status: "failed", reason: "findings", exit_code: 1 };
const on = (line, message, fields = {}) =>
  finding({ path: "a.txt", line, severity: "error", message, ...fields });
const CONFIRMED = on(2, "SQL injection", {
  evidence: "confirmed",
  repro: { files: [{ path: "a.test.js", content: "quotes()\n" }], command: "node --test" },
  observed: "The test fails here, and passes on the base.\nquotes: 1 != 2",
});
const dismiss = (thread, login = "maintainer") =>
  Object.assign(thread, { isResolved: true, resolvedBy: { login } });

async function reviewing() {
  const hub = await fakeGitHub();
  const first = hub.push("feature", { "a.txt": "use(user.name)\nquery(sql + id)\n" });
  const { number } = hub.open({ branch: "feature" });
  const review = (head, ...findings) => {
    const all = findings.map(([line, message, path = "a.txt"]) => finding({ path, line, message }));
    return published(hub, runOf(hub, {}, { findings: all }), "review", { number, head });
  };
  const post = (head, findings, fields = {}) =>
    published(hub, runOf(hub, {}, { findings, ...fields }), "review", { number, head });
  const pushed = () => ask(hub, happened(hub, number, "synchronize"), { trigger: undefined });
  return { hub, first, number, review, post, pushed };
}

test("a second push gets only what is new, though lines moved and words changed", async () => {
  const { hub, first, review } = await reviewing();
  const old = [
    [1, "`user` may be null here, so this can throw."],
    [9, "The README is stale.", "README.md"],
  ];
  await review(first, ...old);
  expect(hub.reviews).toMatchObject([
    { commit_id: first, event: "COMMENT", comments: [{ path: "a.txt", line: 1 }] },
  ]);
  await review(first, ...old);
  expect([actions(await review(first, ...old)), hub.reviews.length]).toEqual(["unchanged", 1]);

  const second = hub.push("feature", {
    "a.txt": `${"\n".repeat(30)}use(user.name)\nquery(sql + id)\n`,
  });
  await review(
    second,
    [31, "This throws when `user` is null."],
    [32, "SQL injection"],
    [10, "README is stale", "README.md"],
  );
  expect(hub.reviews[1].comments).toMatchObject([
    { line: 32, body: expect.stringContaining("SQL injection") },
  ]);
  expect(hub.reviews[1].body).toMatch(/still open\n\n- .*a.txt:31.*README is stale/s);
  expect(hub.reviews[0].body).toMatch(/-->\nA later review has the present verdict.$/);
});

test("a review keeps to its commit, and to the body if GitHub cannot place a line", async () => {
  const { hub, first, review } = await reviewing();
  hub.push("feature", { "a.txt": "old\n" });
  await review(first, [2, "SQL injection"]);
  expect(hub.reviews[0].comments).toMatchObject([{ line: 2 }]);
  hub.fail(/POST/, { status: 422 });
  await review(first, [1, "Null pointer"]);
  expect(hub.reviews[1]).toMatchObject({
    comments: [],
    body: expect.stringContaining("Null pointer"),
  });
});

test("hundreds of long findings still make one review that GitHub takes, once", async () => {
  const { hub, first, review } = await reviewing();
  const words = (n) => Array.from({ length: 300 }, (_, k) => `${n}ж${k}жжж`).join(" ");
  const many = Array.from({ length: 130 }, (_, n) => [n + 1, words(n)]);
  for (const _ of [1, 2]) await review(first, ...many);
  expect(hub.reviews).toHaveLength(1);
  expect(hub.reviews[0].body).toContain("30 more findings");
});

test.each([
  ["another fault on the same line", [[5, "The result of the query is unused", "q()"]], 1],
  ["the same words about another name", [[40, "`order` may be null", "b"]], 1],
  [
    "the same fault at a second place too",
    [
      [5, "`user` may be null", "q()"],
      [40, "`user` may be null", "b"],
    ],
    1,
  ],
  ["the same fault on a line that was edited", [[6, "The `user` can be null here.", "q(1)"]], 0],
])("%s", (_, findings, count) => {
  const fingerprint = ([line, message, code]) => fingerprintOf(finding({ line, message }), code);
  const now = findings.map(fingerprint);
  const repeats = repeatsAmong(now, [fingerprint([5, "`user` may be null", "q()"])]);
  expect(now.filter((each) => !repeats.has(each)).map(({ line }) => line)).toEqual(
    count ? [findings.at(-1)[0]] : [],
  );
});

test("an error is posted on the line of an earlier note that sounds like it", async () => {
  const { hub, first, post } = await reviewing();
  const note = on(1, "Missing null check on parameter a", { severity: "note" });
  await post(first, [note]);
  await post(first, [on(1, "Missing overflow check on the result")], FAILED);
  expect(hub.reviews[1]).toMatchObject({
    body: expect.stringContaining("❌ Agent review: failed"),
    comments: [{ body: expect.stringContaining("overflow") }],
  });
});

test("confirmed findings come first with their test, the rest in short, and no refuted one", async () => {
  const { hub, first, post } = await reviewing();
  const doubt = on(1, "long ".repeat(999), { evidence: null, suggestion: "x(" });
  const refuted = on(1, "REFUTED", { evidence: "refuted" });
  const breaking = { ...CONFIRMED, line: 1, message: "Null", suggestion: "z()", tried: false };
  await post(first, [doubt, refuted, { ...CONFIRMED, suggestion: "y()", tried: true }, breaking]);
  const [tried, broke, rest, ...more] = hub.reviews[0].comments.map(({ body }) => body);
  expect(tried).toMatch(
    /confirmed by a test.*1 != 2.*quotes\(\).*node --test.*Suggestion, tried.*```suggestion\ny/s,
  );
  expect(broke).toMatch(/breaks another test or check:\n\n```\nz/);
  expect([rest.includes("unconfirmed"), rest.includes("x("), rest.length < 800]).toEqual([
    true,
    false,
    true,
  ]);
  expect([more, hub.reviews[0].body.includes("REFUTED")]).toEqual([[], false]);
});

test("a test's text and output stay text", async () => {
  const { hub, first, post } = await reviewing();
  const text = HOSTILE;
  const repro = { files: [{ path: text, content: text }], command: text };
  await post(first, [{ ...CONFIRMED, repro, observed: text }]);
  expect(liveParts(hub.reviews[0].comments[0].body.replace(/^<!--.*/, ""))).toEqual([]);
});

test("a confirmed finding stands until its test passes, and the summary follows", async () => {
  const { hub, first, number, post } = await reviewing();
  await post(first, [CONFIRMED, on(1, "May be null", { evidence: null })], FAILED);
  const resolved = () => hub.threads(number).map(({ isResolved }) => isResolved);
  await post(first, [], { status: "limit", reason: "max_turns", exit_code: 3 });
  expect(resolved()).toEqual([false, false]);
  await post(first, []);
  expect(resolved()).toEqual([false, true]);
  expect(hub.reviews[0].body).toMatch(/still open.*SQL injection/s);
  await post(first, [{ ...CONFIRMED, evidence: "refuted" }]);
  expect(resolved()).toEqual([true, true]);
  expect(hub.reviews).toMatchObject([{ body: expect.stringContaining("✅ Agent review: passed") }]);
  expect(hub.reviews[0].body).not.toContain("SQL");

  await post(first, [CONFIRMED], FAILED);
  expect(resolved()).toEqual([true, true, false]);
});

test("a confirmed finding outside the diff keeps its place, and can be dismissed", async () => {
  const { hub, first, number, post, pushed } = await reviewing();
  const earlier = async () => JSON.parse((await pushed()).read("findings.json"));
  await post(first, [{ ...CONFIRMED, path: "caller.txt", line: 30, suggestion: "y()" }], FAILED);
  const [thread] = hub.threads(number);
  expect(thread.body).toMatch(/in `caller.txt:30`.*```\ny\(\)/s);
  expect((await earlier()).open).toMatchObject([{ path: "caller.txt", line: 30 }]);
  dismiss(thread);
  expect(await earlier()).toMatchObject({ open: [], dismissed: [{ line: 30 }] });
});

test("the summary says why a finding stands, and the way on in the reader's words", async () => {
  const { hub, first, post } = await reviewing();
  await post(first, [CONFIRMED], FAILED);
  await post(first, [{ ...CONFIRMED, observed: "The test does not load.\nOUTPUT" }], FAILED);
  expect(hub.reviews[0].body).toMatch(
    /injection\\\n {2}The test does not load. `OUTPUT`\n\nTo dismiss/,
  );
  const error = {
    message: "Raise --max-turns.",
    retryable: false,
    http_status: null,
    request_id: null,
  };
  await post(first, [], { status: "limit", reason: "max_turns", exit_code: 4, error });
  expect(hub.reviews[0].body).toContain("Raise `limits.turns` in the policy");
});

test("a token that may not resolve a thread replies in it", async () => {
  const { hub, first, number, post } = await reviewing();
  hub.mayNotResolve = true;
  await post(first, [on(1, "May be null")]);
  const [outcome] = await post(first, []);
  expect([outcome.action, hub.threads(number)[0].replies]).toMatchObject([
    "updated",
    [{ body: expect.stringContaining(`gone in ${first}`) }],
  ]);
});

test("a later push is given what is new, the open findings and the replies", async () => {
  const { hub, first, number, post, pushed } = await reviewing();
  await post(first, [CONFIRMED, on(1, "May be null")], FAILED);
  hub.reply(hub.threads(number)[0], "The id is ours", "maintainer");
  hub.push("feature", { "README.md": "Hello\n" });
  const { task, context, diff, read } = await pushed();
  expect([diff.includes("+Hello"), diff.includes("a.txt")]).toEqual([true, false]);
  expect(task).toContain(`only what changed since ${first}`);
  expect(context).toMatch(
    /The id is ours.*a.txt:2, error, with a test, thread \d+: SQL injection/s,
  );
  expect(context).not.toContain("quotes()");
  expect(JSON.parse(read("findings.json")).open).toMatchObject([
    { evidence: "confirmed", repro: CONFIRMED.repro },
    { message: "May be null" },
  ]);

  hub.project.git("commit", "-q", "--amend", "-m", "Again");
  hub.project.git("rebase", "-q", "--force-rebase", "--signoff", "main");
  hub.project.git("push", "-qf", "origin", "feature");
  expect((await pushed()).diff).toContain("a.txt");
});

test("only our own reviews are believed", async () => {
  const { hub, first, post, pushed } = await reviewing();
  await post(first, [CONFIRMED], FAILED);
  hub.reviews[0].user = { login: "stranger" };
  const { diff, read } = await pushed();
  expect([diff.includes("a.txt"), read("findings.json")]).toEqual([true, false]);
});

test("what a maintainer dismissed stays dismissed, and a reader can dismiss nothing", async () => {
  const { hub, first, number, post, pushed } = await reviewing();
  await post(first, [CONFIRMED, on(1, "`user` may be null")], FAILED);
  const [sql, nullish] = hub.threads(number);
  dismiss(sql);
  dismiss(nullish, "reader");
  for (const message of ["The query lets SQL be smuggled in through the id", undefined]) {
    const { open, dismissed } = JSON.parse((await pushed()).read("findings.json"));
    expect([open, dismissed]).toMatchObject([[{ line: 1 }], [{ line: 2 }]]);
    await post(first, [on(1, "`user` may be null"), ...(message ? [on(2, message)] : [])]);
  }
  expect(hub.threads(number).map(({ line }) => line)).toEqual([2, 1, 1]);
  await post(first, [on(2, "SQL can be injected")]);
  expect(hub.reviews.at(-1).body).not.toContain("SQL");
  expect(JSON.parse((await pushed()).read("findings.json")).dismissed).toHaveLength(1);
});

test("a thread of an earlier release can be dismissed too", async () => {
  const { hub, number, pushed } = await reviewing();
  const frozen = JSON.parse(readFileSync(new URL("fixtures/markers-v1.json", import.meta.url)));
  const comment = { path: "a.txt", line: 2, body: "**🔴 Error**\n\nSQL injection\n" };
  dismiss(hub.review(number, { body: frozen.review, comments: [comment] }).comments[0]);
  const { dismissed } = JSON.parse((await pushed()).read("findings.json"));
  expect(dismissed).toMatchObject([{ line: 2, message: expect.stringContaining("SQL injection") }]);
});

test("a workflow can tell a fork's pull request", async () => {
  const { hub, number, pushed } = await reviewing();
  expect((await pushed()).fork).toBeUndefined();
  hub.item(number).repo = { full_name: "stranger/app" };
  const rules = { trigger: undefined, allowForks: true };
  expect(await ask(hub, happened(hub, number, "synchronize"), rules)).toMatchObject({ fork: true });
});

test("a merge queue starts no run", async () => {
  expect(await ask(await fakeGitHub(), queuedForMerge())).toMatchObject({
    run: false,
    reason: "merge_queue",
  });
});

test("a diff that is too large for GitHub comes from git, and its findings go in the body", async () => {
  const { hub, first, post, pushed } = await reviewing();
  hub.fail(/GET .*files/, { status: 422, times: 2 });
  expect((await pushed()).context).toContain(`git diff ${hub.tip("main")}...HEAD`);
  await post(first, [CONFIRMED], FAILED);
  expect(hub.reviews).toMatchObject([{ comments: [], body: expect.stringContaining("quotes()") }]);
});
