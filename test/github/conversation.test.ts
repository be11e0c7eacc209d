import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { givesTestChanges } from "../../src/github/context/test-changes.js";
import { finding } from "../output/support.js";
import { commented, reviewed } from "../support/fake-github/events.js";
import { BOT, fakeGitHub } from "../support/fake-github.js";
import { actions, ask, PNG, published, runOf } from "./support.js";

const FIX = { "a.txt": "new\n" };
const CAPPED = {
  status: "limit",
  reason: "max_turns",
  exit_code: 4,
  proof: null,
  text: "Half is done",
  error: {
    message: "The work was not done after 60 turns. Raise --max-turns.",
    retryable: false,
    http_status: null,
    request_id: null,
  },
};

const lastOfOurs = (hub) => hub.comments.findLast(({ user }) => user.login === BOT).body;

/** Issue 1 had a request, whose run stopped at its cap and kept its files. */
async function afterCap() {
  const hub = await fakeGitHub();
  await ask(hub, commented(hub, 1, "/agent fix it"), { progress: true });
  const run = runOf(hub, FIX, CAPPED);
  await published(hub, run, "pull-request comment");
  const files = {
    "events.ndjson": readFileSync(run.path("events")),
    "changes.patch": readFileSync(run.path("patch")),
    "session.jsonl": Buffer.from("the session"),
  };
  hub.artifacts.push(
    { run_id: 42, files: { "task.txt": Buffer.from("x") } },
    { run_id: 42, files },
  );
  hub.env.GITHUB_RUN_ID = "43";
  const goOn = (key = "next") =>
    ask(hub, commented(hub, 1, "/agent continue"), { progress: true, key });
  return { hub, run, files, goOn };
}

test("a run at its cap gives its answer, diff, cost and next step, and the next goes on from it", async () => {
  const { hub, run, goOn } = await afterCap();
  expect(lastOfOurs(hub)).toMatch(
    /did not pass.*Raise `limits\.turns` in the policy.*comment `\/agent continue`.*Half is done.*```diff.*\n\+new\n.*0\.2500/s,
  );
  expect(lastOfOurs(hub)).not.toContain("--max-turns");

  hub.push("main", { "elsewhere.txt": "x" });
  const { read, task, context } = await goOn();
  expect([read("earlier.patch"), read("earlier.jsonl")]).toEqual([
    run.read("patch"),
    "the session",
  ]);
  expect([task, context]).toEqual([
    expect.stringContaining("in the working tree"),
    expect.stringContaining("Half is done"),
  ]);

  await published(hub, runOf(hub, FIX), "pull-request comment", { key: "next" });
  expect(lastOfOurs(hub)).toMatch(/The change is in #2.*goes on from the earlier run/s);
  expect((await goOn("third")).read("earlier.patch")).toBe(false);
});

test.each([
  ["expired", ({ hub }) => Object.assign(hub.artifacts[1], { expired: true })],
  ["expired", ({ hub }) => hub.fail(/actions\/runs/, { status: 403 })],
  [
    "expired",
    ({ hub }) =>
      Object.assign(hub.runs, { 42: { head_repository: { full_name: "stranger/app" } } }),
  ],
  ["expired", ({ hub }) => Object.assign(hub.runs, { 42: { workflow_id: 2 } })],
  ["expired", ({ files }) => Object.assign(files, { "changes.patch": Buffer.from("another") })],
  ["changed on the branch", ({ hub }) => hub.push("main", { "a.txt": "theirs\n" })],
])("files that have %s are not taken, and model and reader are told (%#)", async (why, spoil) => {
  const earlier = await afterCap();
  spoil(earlier);
  const { read, task } = await earlier.goOn();
  expect([read("earlier.patch"), read("earlier.jsonl")]).toEqual([false, false]);
  for (const text of [task, lastOfOurs(earlier.hub)])
    expect(text).toMatch(new RegExp(`starts anew.*${why}`));
});

test("a question after a cap leaves the work for continue, and for no other request", async () => {
  const { hub, run, goOn } = await afterCap();
  await published(hub, runOf(hub), "pull-request comment", { key: "question" });
  expect((await ask(hub, commented(hub, 1, "/agent add a note"))).read("earlier.patch")).toBe(
    false,
  );
  expect((await goOn()).read("earlier.patch")).toBe(run.read("patch"));
});

test("after a re-run of failed jobs, the one comment and the next request have the last attempt", async () => {
  const { hub, files, goOn } = await afterCap();
  hub.env.GITHUB_RUN_ID = "42";
  const again = runOf(hub, { "a.txt": "newer\n" }, CAPPED);
  again.write("events", again.read("events").replace('"run_id":"1"', '"run_id":"2"'));
  await published(hub, again, "pull-request comment");
  expect([hub.comments.length, lastOfOurs(hub)]).toEqual([2, expect.stringContaining("+newer")]);

  const [events, patch] = ["events", "patch"].map((name) => readFileSync(again.path(name)));
  hub.artifacts.push(
    { run_id: 42, files: { "events.ndjson": events, "changes.patch": patch } },
    { run_id: 42, files },
  );
  expect((await goOn()).read("earlier.patch")).toBe(again.read("patch"));
});

test("a diff that may show a secret, or is not the run's, is not posted", async () => {
  const hub = await fakeGitHub();
  const [secret, swapped] = [
    runOf(hub, FIX, CAPPED, [{ type: "warning", code: "secret_in_patch" }]),
    runOf(hub, FIX, CAPPED),
  ];
  swapped.write("patch", swapped.read("patch").replace("+new", "+other"));
  for (const run of [secret, swapped]) {
    await published(hub, run, "pull-request comment");
    expect(lastOfOurs(hub)).toContain("\n`a.txt`. The run has the patch.");
  }
});

test("a stranger's copy of our comment, or another workflow's, is no earlier run", async () => {
  const { hub, goOn } = await afterCap();
  hub.env.GITHUB_WORKFLOW = "Triage";
  expect((await goOn()).task).not.toContain("earlier run");
  hub.env.GITHUB_WORKFLOW = "Bot";
  hub.comments[1].user = { login: "stranger" };
  expect((await goOn()).task).not.toContain("earlier run");
});

test("of two requests at once, the second knows the first's answer and updates its pull request", async () => {
  const hub = await fakeGitHub();
  const [first, second] = ["/agent fix it", "/agent add a note"].map((text) =>
    commented(hub, 1, text),
  );
  await ask(hub, first, { progress: true });
  const [{ branch, commit }] = await published(
    hub,
    runOf(hub, FIX, { text: "Make it new" }),
    "pull-request comment",
  );

  const asked = await ask(hub, second, { progress: true, key: "second" });
  expect(asked).toMatchObject({ number: 1, head_sha: commit, head_ref: branch });
  expect(asked.context).toMatch(/The change is in #2.*# Pull request #2: Make it new/s);
  expect(asked.diff).toContain("+new");
  hub.project.git("pull", "-q", "origin", branch);
  const run = runOf(hub, { "note.txt": "x\n" });
  for (const _ of [1, 2]) await published(hub, run, "pull-request comment", { key: "second" });
  expect([hub.pulls().length, hub.origin.git("rev-parse", `${branch}^`)]).toEqual([
    1,
    `${commit}\n`,
  ]);
  expect(lastOfOurs(hub)).toContain(`The change is in commit ${hub.tip(branch)} of #2`);

  hub.item(2).state = "closed";
  expect(await ask(hub, second)).toMatchObject({ head_sha: hub.tip("main"), head_ref: null });
});

test("a review's summary starts a run, and each thread that it addressed gets one reply", async () => {
  const hub = await fakeGitHub();
  const head = hub.push("feature", FIX);
  const { number } = hub.open({ branch: "feature" });
  const line = (body, fields) => ({ path: "a.txt", line: 1, body, ...fields });
  hub.review(number, { body: "", comments: Array(100).fill(line("Old", { isResolved: true })) });
  const event = reviewed(
    hub,
    number,
    "/agent",
    ["Rename", "Why?", "Later"].map((text) => line(text)),
  );
  const [resolved, ...rest] = hub.threads(number);
  const [one, two, three] = rest.slice(-3);
  const { task, context } = await ask(hub, event);
  expect(task).toMatch(/^Address the review of pull request #2 by maintainer.*"Thread NUMBER: /);
  expect(context).toMatch(new RegExp(`\\(thread ${one.id}\\) by maintainer.*\n\n> Rename`));

  const text = `Rename it\n\n- **Thread ${one.id}:** Renamed, @maintainer.\nThread ${two.id}: For speed.\nThread ${resolved.id}: Again.`;
  const change = { "a.txt": "renamed\n" };
  await published(hub, runOf(hub, change, { ...CAPPED, text }), "push comment", { number, head });
  expect(one.replies).toEqual([]);

  const run = runOf(hub, change, { text });
  hub.fail(/replies/, { status: 403 });
  await published(hub, run, "push comment", { number, head });
  expect(lastOfOurs(hub)).toMatch(/✅.*For speed/s);
  hub.fail(/replies/, { status: 502, lost: true });
  for (const _ of [1, 2]) await published(hub, run, "push comment", { number, head });
  const shown = ({ replies }) => replies.map(({ body }) => body.replace(/.*\n/, ""));
  const where = `\n\nAs of ${hub.tip("feature")}.`;
  expect([one, two, three, resolved].map(shown)).toEqual([
    [`Renamed, \`@maintainer\`.${where}`],
    [`For speed.${where}`],
    [],
    [],
  ]);
  expect(lastOfOurs(hub)).toMatch(
    /Rename it\n\nThread \d+: Again\.\n\nReplied in 2 review threads/,
  );
});

test("a reply of several lines goes whole into its thread, and is no commit's title", async () => {
  const hub = await fakeGitHub();
  const head = hub.push("feature", { "a.txt": "new\n" });
  const { number } = hub.open({ branch: "feature" });
  reviewed(hub, number, "/agent", Array(2).fill({ path: "a.txt", line: 1, body: "Why?" }));
  const [one, two] = hub.threads(number);
  const [first, second] = ["Because:\n\n```js\nx()\n```", "It is short.\nSo it stays."];
  const text = `Thread ${one.id}: ${first}\n\n**Thread #${two.id} (a.txt:1):**\n${second}`;
  await published(hub, runOf(hub, { "a.txt": "x\n" }, { text }), "push comment", { number, head });
  expect([one, two].map(({ replies }) => replies[0].body)).toEqual(
    [first, second].map((reply) => expect.stringContaining(`-->\n${reply}\n\nAs of`)),
  );
  expect(lastOfOurs(hub)).not.toMatch(/x\(\)|stays/);
  expect(hub.origin.git("log", "-1", "--format=%s", "feature")).toBe("Apply the agent's patch\n");
});

test("only a writer's own words allow test changes", async () => {
  const hub = await fakeGitHub();
  const allows = async (body, by) => {
    const { read } = await ask(hub, commented(hub, 1, body, { by }), { allowActor: ["*"] });
    return "allow-test-changes" in JSON.parse(read("inputs.json"));
  };
  expect([
    await allows("/agent rename it --allow-test-changes"),
    await allows("/agent continue —allow-test-changes"),
    await allows("/agent rename it"),
    await allows("/agent rename it --allow-test-changes", "reader"),
    await allows("/agent why?\n\n> add --allow-test-changes"),
  ]).toEqual([true, true, false, false, false]);

  const told = async (body) => {
    await ask(hub, commented(hub, 1, body), { progress: true, key: body });
    return /changes` is (on|off)/.exec(hub.comments.at(-1).body)?.[1];
  };
  expect([
    await told("/agent continue --allow-test-changes"),
    await told("/agent fix it, but do not use --allow-test-changes"),
    await told("/agent fix it"),
  ]).toEqual(["on", "off", undefined]);
});

test.each([
  ["--allow-test-changes rename it", true],
  ["remove the old test --allow-test-changes\r\nThanks", true],
  ["rename it (--allow-test-changes).", true],
  ["It does not work. Can you fix it? --allow-test-changes", true],
  ["the test is no good\n\n--allow-test-changes", true],
  ["fix it. What does --allow-test-changes do?", false],
  ["should I add --allow-test-changes?", false],
  ["**don’t** use\n--allow-test-changes", false],
  ["fix it without --allow-test-changes", false],
  ["Do not:\n\n- push\n- use --allow-test-changes", false],
  ["explain --allow-test-changes", false],
  ["--allow-test-changes is too much here", false],
  ["bitte --allow-test-changes nicht verwenden", false],
  ["--allow-test-changes. No, leave out --allow-test-changes", false],
])("%j gives the flag: %s", (words, gives) => {
  expect(givesTestChanges(words)).toBe(gives);
});

test("screenshots come from GitHub's own host only, and one that cannot be had is named", async () => {
  const hub = await fakeGitHub();
  const at = (name) => `${hub.url}/user-attachments/${name}`;
  const elsewhere = `${hub.logsUrl}/a.png`;
  const uploads = { a: PNG, moved: at("a"), away: elsewhere, text: Buffer.from("<svg/>") };
  for (const [name, upload] of Object.entries(uploads))
    hub.uploads[`/user-attachments/${name}`] = upload;
  const images = [at("moved"), at("away"), elsewhere, at("text"), at("gone")];
  hub.item(1).body =
    `<img width="600" src="${at("a")}"> ${images.map((url) => `![x](${url})`).join(" ")}`;
  hub.comment(1, `<img width="1" src="${at("a")}"><!-- <img src="${at("a")}"> -->`);
  hub.comment(1, `![x](${at("a")})`, { isMinimized: true });

  const { out, context } = await ask(hub, commented(hub, 1, "/agent see?"), { progress: true });
  const kept = () => readdirSync(out).filter((name) => name.startsWith("image"));
  expect([kept(), hub.downloads]).toEqual([["image-1.png", "image-2.png"], []]);
  expect(readFileSync(`${out}/image-2.png`)).toEqual(PNG);
  expect(context).toMatch(
    /image-1\.png.*image-2\.png.*not on GitHub.*not on GitHub.*not a PNG.*answered 404/s,
  );
  await published(hub, runOf(hub), "comment");
  expect(lastOfOurs(hub)).toContain("The model did not see 4 images");

  hub.item(1).body = `![x](${at("a")})`.repeat(25);
  const many = await ask(hub, commented(hub, 1, "/agent and now?"));
  expect(many.context.match(/is attached as/g)).toHaveLength(10);
});

test("the markers of format 1 are still read", async () => {
  const frozen = JSON.parse(readFileSync(new URL("fixtures/markers-v1.json", import.meta.url)));
  const hub = await fakeGitHub();
  const head = hub.push("feature", { "a.txt": "query(sql + id)\n" });
  const { number } = hub.open({ branch: "feature" });
  for (const body of [frozen.answer, frozen.progress]) hub.comment(number, body, { by: BOT });
  hub.review(number, { body: frozen.review });
  const { context } = await ask(hub, commented(hub, number, "/agent again"));
  expect([context.includes("It is in"), context.includes("Working on it")]).toEqual([true, false]);

  const findings = [finding({ path: "a.txt", line: 1, message: "SQL injection" })];
  const outcomes = await published(hub, runOf(hub, {}, { findings }), "review comment", {
    number,
    head,
  });
  expect([actions(outcomes), hub.threads(number)]).toEqual(["created updated", []]);
});
