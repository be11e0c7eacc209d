import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { commented } from "../support/fake-github/events.js";
import { fakeGitHub } from "../support/fake-github.js";
import { actions, ask, published, runOf } from "./support.js";

const FIX = { "a.txt": "new\n" };
const BOTH = "pull-request comment";

test("the workflow's branch and sign-off, the template and the titles' style, and the issue closed", async () => {
  const hub = await fakeGitHub();
  const template = "## Why\n<!-- Say why -->\n\n## Checklist\n\n- [ ] I ran the tests\n";
  hub.push("main", { ".github/pull_request_template.md": template }, "docs: add a template");
  const { task, context } = await ask(hub, commented(hub, 1, "/agent fix it"));
  expect(task).toMatch(/style of the recent ones.*fill in the attached pull request template/);
  expect(context).toMatch(/docs: add a template\n.*<!-- Say why -->/s);

  const title = "fix(deps): bump `@types/node` to 22.1.0";
  const run = runOf(hub, FIX, { text: `${title}\n\n## Why\n\nIt was old.` });
  for (const sign of [false, true]) {
    const options = { branch: sign ? "signed" : "fix/", signoff: true, ready: true, sign };
    const [{ branch }] = await published(hub, run, "pull-request", options);
    expect(branch).toMatch(sign ? /^signed$/ : /^fix\/\w{12}$/);
    expect(hub.origin.git("log", "-1", "--format=%s%n%(trailers)", branch)).toBe(
      `${title}\nSigned-off-by: github-actions[bot] <41898282+github-actions[bot]@users.noreply.127.0.0.1>\n\n`,
    );
  }
  const [{ body, ...pull }] = hub.pulls();
  expect(pull).toMatchObject({ title, draft: false });
  expect(body).toMatch(
    /\nCloses #1\.\n.*## Why\n\nIt was old\.\n\n## Checklist\n\n- \[ \] I ran the tests\n/s,
  );
  expect(body.match(/## Why|22\.1\.0/g)).toEqual(["## Why"]);
});

test("each later commit adds its evidence to our description, once, and to no other", async () => {
  const hub = await fakeGitHub();
  const [first] = await published(hub, runOf(hub, FIX), "pull-request");
  hub.item(2).body += "\nA person's note.";
  const theirs = hub.open({ branch: "theirs", body: "Mine" });
  for (const { number, branch } of hub.pulls()) {
    const head = hub.push(branch, { "b.txt": "b\n" });
    const run = runOf(hub, { "c.txt": "c\n" }, { text: "Add c", proof: null });
    for (const action of ["created", "unchanged"])
      expect(actions(await published(hub, run, "push", { number, head }))).toBe(action);
  }
  const [before, ...later] = hub.item(2).body.split("### Commit ");
  expect(before).toMatch(new RegExp(`${first.commit}:\n\n✅.*A person's note`, "s"));
  expect(later).toEqual([expect.stringContaining(`${hub.tip(first.branch)}: Add c\n\nNot proved`)]);
  expect(theirs.body).toBe("Mine");
});

test("a token that may read neither the code nor the issue does without the house rules", async () => {
  const hub = await fakeGitHub();
  for (const route of [/commits/, /issues\/\{issue_number\}$/]) hub.fail(route, { status: 403 });
  expect((await ask(hub, commented(hub, 1, "/agent fix it"))).run).toBe(true);
  await published(hub, runOf(hub, FIX), "pull-request");
  expect(hub.pulls()[0].body).toContain("\nFor #1.\n");
});

test("a branch that the workflow names is never one that holds other work", async () => {
  const hub = await fakeGitHub();
  const outcomes = await published(hub, runOf(hub, FIX), "pull-request", { branch: "main" });
  expect([outcomes[0].message, hub.writes()]).toEqual([
    expect.stringContaining("holds other work"),
    [],
  ]);
});

test("the same patch after its pull request was closed, or merged, gets the truth", async () => {
  const hub = await fakeGitHub();
  const run = runOf(hub, FIX);
  const [{ branch, commit }] = await published(hub, run, "pull-request");
  Object.assign(hub.item(2), { state: "closed", lastCommit: commit });
  hub.origin.git("branch", "-qD", branch);
  expect(actions(await published(hub, run, BOTH))).toBe("refused created");
  expect(hub.comments[0].body).toMatch(/❌.*Pull request 2 had this very change, and was closed/);
  hub.item(2).merged_at = hub.now();
  await published(hub, run, BOTH);
  expect(hub.comments[0].body).toMatch(/✅.*in #2.*merged before/);
});

test.each([false, true])(
  "two publishes at once make one pull request and one comment (sign: %s)",
  async (sign) => {
    const hub = await fakeGitHub();
    const run = runOf(hub, FIX);
    // Each step of the first waits until the second has come as far.
    const meet = (pattern) => {
      let release;
      const both = new Promise((resolve) => (release = resolve));
      hub.fail(pattern, { before: () => both });
      hub.fail(pattern, { before: () => release() });
    };
    for (const step of [/^GET \/pulls$/, /^POST \/pulls$/, /^POST \/issues/]) meet(step);
    const outcomes = await Promise.all([1, 2].map(() => published(hub, run, BOTH, { sign })));
    expect(outcomes.map(actions).join()).not.toMatch(/refused|Error/);
    expect([hub.pulls().length, hub.comments.length]).toEqual([1, 1]);
    expect(hub.comments[0].body).toContain("The change is in #2");
  },
);

test("a run whose only edit git ignores says that nothing changed", async () => {
  const hub = await fakeGitHub();
  const ignored = { type: "warning", code: "outside_patch", message: "The model wrote dist/a.js" };
  await published(hub, runOf(hub, {}, { text: "Fixed. All tests pass." }, [ignored]), BOTH);
  expect(hub.comments[0].body).toMatch(/No file was changed.*⚠️ The model wrote dist\/a\.js/s);
});

test("a run that the policy kept from its change, or that could not reach the model, says what to do", async () => {
  const hub = await fakeGitHub();
  await ask(hub, commented(hub, 1, "/agent fix it"), { progress: true });
  await published(hub, runOf(hub, {}, { status: "api_error", reason: "auth", exit_code: 5 }), BOTH);
  expect(hub.comments[1].body).toMatch(/log says why.*Once the cause is fixed.*\/agent continue/s);
  const denial = { id: "1", name: "Write", input: {}, reason: "", rule: null, suggestion: null };
  await published(hub, runOf(hub, {}, { denials: [denial] }), BOTH);
  expect(hub.comments[1].body).toMatch(/No file was changed.*The policy denied 1 call/);
});

test("what a set-up step left behind is named, and does not stop the pull request", async () => {
  const hub = await fakeGitHub();
  const dirty = { type: "warning", code: "dirty_start", message: "It began with a.egg-info" };
  expect(actions(await published(hub, runOf(hub, FIX, {}, [dirty]), "pull-request"))).toBe(
    "created",
  );
  expect(hub.pulls()[0].body).toContain("⚠️ It began with a.egg-info");
});

test.each([
  [
    "GH013: Commits must have verified signatures",
    /A rule .*verified signatures.*the workflow's `sign`/,
  ],
  [
    "refusing to allow a GitHub App to create or update workflow",
    /workflow files differ.*start a new run/,
  ],
])("a push that GitHub rejects with %j gets the cause and the way out", async (said, told) => {
  const hub = await fakeGitHub();
  hub.origin.write("hooks/pre-receive", `#!/bin/sh\necho "${said}"; exit 1\n`);
  chmodSync(hub.origin.path("hooks/pre-receive"), 0o755);
  expect(actions(await published(hub, runOf(hub, FIX), BOTH))).toBe("refused created");
  expect(hub.comments[0].body).toMatch(told);
  expect(hub.comments[0].body).toContain("\n+new\n");
});

test("neither a branch called checkrein nor a repository without drafts stops the pull request", async () => {
  const hub = await fakeGitHub();
  hub.origin.git("branch", "checkrein", "main");
  hub.fail(/POST \/pulls/, {
    status: 422,
    message: "Draft pull requests are not supported in this repository.",
  });
  await published(hub, runOf(hub, FIX), BOTH);
  expect(hub.pulls()).toMatchObject([
    { branch: expect.stringMatching(/^checkrein-\w{12}$/), draft: false },
  ]);
  expect(hub.comments[0].body).toMatch(/✅.*cannot have drafts/);
});

test("a merge is published with both parents, if it is of the base and holds nothing unexplained", async () => {
  const hub = await fakeGitHub();
  const other = hub.push("other", { "c.txt": "c\n" });
  const head = hub.push("feature", { "a.txt": "feature\n" });
  const merged = hub.push("main", { "a.txt": "main\n", "b.txt": "b\n" });
  const { number } = hub.open({ branch: "feature" });
  hub.project.git("switch", "-q", "feature");
  const push = async (changes, fields, sign) => {
    const run = runOf(hub, changes, { changed_files: ["a.txt"], merged, ...fields });
    const [{ action, message }] = await published(hub, run, "push", { number, head, sign });
    return message ?? action;
  };
  const resolved = { "a.txt": "both\n", "b.txt": "b\n" };
  expect(await push({ ...resolved, "b.txt": "not the base's\n" })).toMatch(/explain b\.txt/);
  expect(await push({ "c.txt": "c\n" }, { merged: other })).toMatch(/not on the base branch main/);
  for (const sign of [false, true]) {
    hub.origin.git("branch", "-f", "feature", head);
    expect([await push(resolved, {}, sign), await push(resolved)]).toEqual([
      "created",
      "unchanged",
    ]);
    expect(hub.origin.git("log", "-1", "--format=%P %an", "feature")).toBe(
      `${head} ${merged} ${sign ? "GitHub" : "github-actions[bot]"}\n`,
    );
  }
  expect(hub.origin.git("diff", "--name-only", "main...feature")).toBe("a.txt\n");
});
