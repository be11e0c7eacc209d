import { expect, test } from "vitest";
import { connect } from "../../src/github/client.js";
import { postProgress } from "../../src/github/comment.js";
import { HOSTILE, liveParts, render } from "../output/support.js";
import { BOT, fakeGitHub } from "../support/fake-github.js";
import { actions, published, runOf } from "./support.js";

const ours = (hub) => hub.comments.filter(({ user }) => user.login === BOT);
const withoutOurLines = (body) => body.replace(/^<!--.*|\[See the run.*/g, "");
const errorOf = (message, http_status = null) => ({
  message,
  retryable: false,
  http_status,
  request_id: null,
});
const saying = (hub, text) => runOf(hub, {}, { text });

test("one comment shows the progress and then the answer, among many and a forged one", async () => {
  const hub = await fakeGitHub();
  for (let n = 0; n < 120; n++) hub.comment(1, "Me too");
  await postProgress(connect(hub.env), { number: 1, key: "k" });
  const forged = { ...hub.comments.at(-1), id: 1, user: { login: "stranger" } };
  hub.comments.unshift(forged);

  const text = `## Result\n\n- **one** [docs](https://docs.example.com/a)\n\n${HOSTILE}`;
  const outcomes = await published(hub, saying(hub, text), "comment", {
    allowHost: ["docs.example.com"],
  });
  expect([actions(outcomes), ours(hub).length]).toEqual(["updated", 1]);
  const body = withoutOurLines(ours(hub)[0].body);
  expect(render(body)).toContain(
    '<h2>Result</h2>\n<ul>\n<li><strong>one</strong> <a href="https://docs.example.com/a">',
  );
  expect(liveParts(body).map(({ type }) => type)).toEqual(["link_open", "link_close"]);
  expect(forged.body).toContain("Working on it");

  expect(actions(await published(hub, saying(hub, "Other"), "comment", { key: "other" }))).toBe(
    "created",
  );
});

test("the comment on a proof with no model is its table", async () => {
  const hub = await fakeGitHub();
  const run = runOf(hub, { "a.js": "new" }, { text: null, turns: 0, cost_usd: 0 });
  run.write("events", run.read("events").replace('"run_id"', '"model":"","run_id"'));
  await published(hub, run, "comment");
  const body = withoutOurLines(ours(hub)[0].body);
  expect(body).toMatch(/the commands exited 0.*\| ✅ Failed before, exits 0 after \|/s);
  expect(body).not.toMatch(/published|turn|\$/);
});

test("an App's token ends the progress that the workflow's own token showed", async () => {
  const hub = await fakeGitHub();
  await postProgress(connect(hub.env), { number: 1, key: "k" });
  hub.viewer = "acme-agent[bot]";
  await published(hub, saying(hub, "The answer"), "comment");
  expect(hub.comments).toMatchObject([{ body: expect.stringContaining("The answer") }]);
});

test("an App that may not edit the workflow's comment posts its own, once", async () => {
  const hub = await fakeGitHub();
  await postProgress(connect(hub.env), { number: 1, key: "k" });
  hub.viewer = "acme-agent[bot]";
  hub.fail(/PATCH/, { status: 403, message: "Resource not accessible by integration" });
  const run = saying(hub, "The answer");
  expect(actions(await published(hub, run, "comment"))).toBe("created");
  expect(actions(await published(hub, run, "comment"))).toBe("unchanged");
  expect(hub.comments).toHaveLength(2);
});

test("a lost answer posts once, and a comment that was just deleted is posted anew", async () => {
  const hub = await fakeGitHub();
  hub.fail(/POST/, { status: 502, lost: true });
  await published(hub, saying(hub, "One"), "comment");
  expect(ours(hub)).toHaveLength(1);
  hub.fail(/PATCH/, { before: () => hub.comments.pop() });
  expect(actions(await published(hub, saying(hub, "Two"), "comment"))).toBe("created");
  expect(ours(hub)).toMatchObject([{ body: expect.stringContaining("Two") }]);
});

test("a short rate limit and a passing fault are waited out, and a long limit is named", async () => {
  const hub = await fakeGitHub();
  const limit = (seconds) => ({
    status: 403,
    message: "You have exceeded a secondary rate limit",
    headers: { "retry-after": seconds },
  });
  hub.fail(/GET/, { status: 503 });
  hub.fail(/POST/, limit(1));
  expect([actions(await published(hub, saying(hub, "One"), "comment")), ours(hub).length]).toEqual([
    "created",
    1,
  ]);
  hub.fail(/GET/, limit(3600));
  expect(await published(hub, saying(hub, "Two"), "comment")).toEqual([
    { error: "GitHubError", message: expect.stringMatching(/rate limit.*again later/) },
  ]);
});

test("an answer past GitHub's size keeps its start, its end and the cost", async () => {
  const hub = await fakeGitHub();
  await published(hub, saying(hub, `START ${"好 $ ".repeat(30_000)}END`), "comment");
  expect(ours(hub)[0].body).toMatch(/START.*left out.*END.*0\.2500/s);
});

test("a failed run says why, and that its change is nowhere", async () => {
  const hub = await fakeGitHub();
  const error = errorOf("npm test failed");
  const run = runOf(
    hub,
    { "a.txt": "x" },
    { status: "failed", reason: "unproven", exit_code: 1, error },
  );
  expect(actions(await published(hub, run, "pull-request comment"))).toBe("refused created");
  expect(ours(hub)[0].body).toMatch(
    /did not pass.*unproven.*No change was published.*npm test failed.*What the model said\n\nDone/s,
  );
});

test.each(["The model reported failure\n", "1 finding. The model reported failure: "])(
  "the model's report is posted once after %j",
  async (start) => {
    const hub = await fakeGitHub();
    const text = "No access.\n\n- the registry";
    const failure = { status: "failed", reason: "reported_failure", exit_code: 1, text };
    await published(hub, runOf(hub, {}, { ...failure, error: errorOf(start + text) }), "comment");
    expect(ours(hub)[0].body.match(/reported failure|No access|```/g)).toEqual([
      "reported failure",
      "No access",
    ]);
  },
);

test("an expired key stays in the job, and a cut log only ends the progress", async () => {
  const hub = await fakeGitHub();
  const error = errorOf("invalid x-api-key", 401);
  const expired = runOf(hub, {}, { status: "api_error", reason: "auth", exit_code: 5, error });
  const cut = saying(hub, "Done");
  cut.write("events", cut.read("events").slice(0, -20));
  const options = { head: hub.tip("main"), label: ["bug"] };
  expect(actions(await published(hub, expired, "review labels comment", options))).toBe(
    "skipped skipped skipped",
  );
  expect(actions(await published(hub, cut, "comment"))).toBe("ConfigError");
  expect(hub.writes()).toEqual([]);

  for (const [index, run] of [expired, cut].entries()) {
    await postProgress(connect(hub.env), { number: 1, key: `${index}` });
    await published(hub, run, "comment", { key: `${index}` });
    expect(ours(hub)[index].body).toMatch(
      /\n❌ \*\*No result was published\.\*\* The job's log says why/,
    );
  }
});

test("labels are those that the workflow allows and the repository has", async () => {
  const hub = await fakeGitHub();
  hub.item(1).labels = ["mine"];
  const run = runOf(hub, {}, { output: { labels: ["BUG", "question", "urgent", 7] } });
  const label = ["bug", "enhancement", "urgent"];
  expect(await published(hub, run, "labels", { label })).toEqual([
    {
      kind: "labels",
      action: "updated",
      labels: ["bug"],
      message: expect.stringContaining("no label urgent"),
    },
  ]);
  expect(actions(await published(hub, run, "labels", { label }))).toBe("unchanged");
  expect(actions(await published(hub, runOf(hub), "labels", { label }))).toBe("skipped");
  expect([hub.item(1).labels, hub.labels.includes("urgent")]).toEqual([["mine", "bug"], false]);
});

test("a pull request has the second opinion's verdict, as text", async () => {
  const hub = await fakeGitHub();
  const detail = "opus accepts the patch: Thanks, @org/all <img src=x>";
  const gates = [{ name: "second-opinion", passed: true, detail }];
  await published(hub, runOf(hub, { "a.js": "new" }, { gates }), "pull-request");
  const [{ body }] = hub.pulls();
  expect(body).toContain("opus accepts the patch");
  expect(render(body)).not.toContain("<img");
});
