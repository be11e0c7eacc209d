import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { connect } from "../../src/github/client.js";
import { postProgress } from "../../src/github/comment.js";
import { liveParts } from "../output/support.js";
import { fakeGitHub } from "../support/fake-github.js";
import { actions, published, runOf } from "./support.js";

const FIX = { "a.txt": "new\n" };
const FAILED = { status: "failed", reason: "unproven", exit_code: 1 };

async function withPull(fields = {}) {
  const hub = await fakeGitHub();
  const head = hub.push("feature", { "b.txt": "b\n" });
  const { number } = hub.open({ branch: "feature", ...fields });
  return { hub, target: { number, head }, run: runOf(hub, FIX) };
}

test("a patch becomes one draft pull request, on the commit that it was made on", async () => {
  const hub = await fakeGitHub({ "a.txt": "old\n", "gone.txt": "x" });
  const start = hub.tip("main");
  const text =
    "Fixed `sum` for @org/all [skip ci] Closes #12. More.\n\n![x](https://example.com/x.png)";
  const run = runOf(
    hub,
    (project) => {
      project.write("a.txt", "new \r\n");
      project.write("bin/é x", Buffer.from([0, 255]));
      chmodSync(project.path("bin/é x"), 0o755);
      symlinkSync("a.txt", project.path("link"));
      rmSync(project.path("gone.txt"));
    },
    { text },
  );
  hub.push("main", { "later.txt": "x" });

  const dry = await published(hub, run, "comment pull-request", { dryRun: true });
  expect([actions(dry), hub.writes()]).toEqual(["created created", []]);
  const [{ branch, commit }] = await published(hub, run, "comment pull-request");
  expect(actions(await published(hub, run, "comment pull-request"))).toBe("unchanged unchanged");

  expect([branch, hub.tip(branch)]).toEqual([dry[0].branch, commit]);
  expect(hub.origin.git("diff", "--binary", "--full-index", start, branch)).toBe(run.read("patch"));
  expect(hub.origin.git("log", "-1", "--format=%P %an", branch)).toBe(
    `${start} github-actions[bot]\n`,
  );
  expect(hub.origin.git("log", "-1", "--format=%B", branch)).not.toMatch(/[^`]@|#|\[/);
  expect(hub.pulls()).toMatchObject([
    { branch, base: "main", draft: true, title: "Fixed `sum` for `@org/all` (skip ci) Closes" },
  ]);
  const [{ body }] = hub.pulls();
  expect(body).toMatch(
    /^<!--.*-->\nCloses #1\.\n.*Failed before, exits 0 after.*\\\$0\.2500 · .*actions\/runs\/42\)$/s,
  );
  expect(liveParts(body.replace(/^<!--.*\nCloses #1|\[See the run.*/g, ""))).toEqual([]);
  expect(hub.comments).toMatchObject([{ body: expect.stringContaining("The change is in #2.") }]);
});

test("a pull request that could not be opened is claimed nowhere, and the next attempt opens it", async () => {
  const hub = await fakeGitHub();
  const run = runOf(hub, FIX, { text: "I fixed it" });
  await postProgress(connect(hub.env), { number: 1, key: "k" });
  hub.fail(/POST \/pulls/, {
    status: 403,
    message: "GitHub Actions is not permitted to create or approve pull requests.",
  });
  const outcomes = await published(hub, run, "pull-request comment");
  expect(outcomes.at(-1)).toEqual({
    error: "GitHubError",
    message: expect.stringContaining("pull requests. Turn on"),
  });
  expect(hub.comments[0].body).toMatch(
    /^<!--.*\n❌ \*\*No result was published.*on the branch `checkrein\/\w+`.*Turn on/,
  );

  hub.fail(/POST \/pulls/, { status: 502, lost: true });
  expect(actions(await published(hub, run, "pull-request"))).toBe("unchanged");
  expect([hub.pulls().length, hub.writes().filter((name) => name === "push").length]).toEqual([
    1, 1,
  ]);
});

test("no code is published but the very patch of a successful run on a clean checkout", async () => {
  const hub = await fakeGitHub();
  const refusal = async (run, options) => {
    const [{ action, error, message }] = await published(hub, run, "pull-request", options);
    return `${action ?? error}: ${message}`;
  };
  const changed = runOf(hub, FIX);
  changed.write("patch", changed.read("patch").replace("+new", "+bad"));
  expect(await refusal(changed)).toMatch(/^refused: .*SHA-256/);
  expect(actions(await published(hub, changed, "pull-request comment"))).toBe("refused");
  expect(await refusal(changed, { patch: "/nonexistent" })).toMatch(/^ConfigError: --patch/);
  expect(await refusal(runOf(hub, FIX, FAILED))).toMatch(/^refused: .*failed \(unproven\)/);
  expect(await refusal(runOf(hub, FIX, { patch_sha256: null }))).toMatch(/^refused: .*--patch/);
  expect(await refusal(runOf(hub))).toBe("skipped: The run changed nothing.");
  expect(await refusal(runOf(hub, FIX), { base: "nope" })).toMatch(
    /^refused: There is no branch nope/,
  );
  hub.push("feature", { "b.txt": "b\n" });
  expect(await refusal(runOf(hub, FIX))).toMatch(/^refused: .*not on main/);
  hub.project.git("commit", "--allow-empty", "-qm", "Local");
  expect(await refusal(runOf(hub, FIX))).toMatch(/^refused: .*GitHub does not have/);
  expect(hub.writes()).toEqual([]);
});

test("a second request whose pull request was squashed meanwhile is told to ask again", async () => {
  const hub = await fakeGitHub();
  const [{ branch }] = await published(hub, runOf(hub, FIX), "pull-request comment");
  hub.push(branch, { "b.txt": "b\n" });
  hub.item(2).state = "closed";
  const [{ message }] = await published(hub, runOf(hub, { "c.txt": "c" }), "pull-request");
  expect(message).toMatch(/^Pull request 2 is merged or closed.*Ask again\.$/);
});

test("a push lands once, and is found again under a later commit", async () => {
  const { hub, target, run } = await withPull();
  const [{ commit }] = await published(hub, run, "push comment", target);
  expect(hub.origin.git("rev-parse", "feature", "feature^")).toBe(`${commit}\n${target.head}\n`);
  expect(hub.comments[0].body).toContain(`The change is in commit ${commit}`);
  hub.project.git("fetch", "-q");
  hub.push("feature", { "c.txt": "c" });
  expect(await published(hub, run, "push", target)).toMatchObject([
    { action: "unchanged", commit },
  ]);
});

test("a branch that has moved is left alone, and the comment says so", async () => {
  const { hub, target, run } = await withPull();
  const tip = hub.push("feature", { "c.txt": "c" });
  expect(actions(await published(hub, run, "push review comment", target))).toBe(
    "refused skipped created",
  );
  expect(hub.tip("feature")).toBe(tip);
  expect(hub.comments[0].body).toMatch(
    /No result was published.*has moved.*What the model said\n\nDone.*\n\+new\n.*0\.2500/s,
  );
});

test("a branch that is rewound in the last moment gets no commit back", async () => {
  const { hub, target, run } = await withPull();
  hub.beforePush = () => hub.origin.git("branch", "-f", "feature", "main");
  expect(actions(await published(hub, run, "push", target))).toBe("refused");
  expect(hub.tip("feature")).toBe(hub.tip("main"));
});

test("a push goes to no fork, closed pull request, default branch or other commit", async () => {
  const { hub, target, run } = await withPull();
  for (const [cause, fields, options] of [
    ["fork", { repo: { full_name: "stranger/app" } }],
    ["closed", { state: "closed" }],
    ["default branch", { branch: "main" }],
    ["not on", {}, { head: hub.tip("main") }],
  ]) {
    const { number } = hub.open({ branch: "feature", ...fields });
    const outcomes = await published(hub, run, "push", { ...target, number, ...options });
    expect(outcomes).toMatchObject([
      { action: "refused", message: expect.stringContaining(cause) },
    ]);
  }
  expect(hub.writes()).toEqual([]);
});

test("--sign has GitHub make the same commit, and refuses one that GitHub will not sign", async () => {
  const hub = await fakeGitHub({ "a.txt": "old\n", "gone.txt": "x" });
  const link = runOf(hub, (project) => symlinkSync("a.txt", project.path("link")));
  const plain = runOf(hub, (project) => {
    project.write("b.bin", Buffer.from([0, 255]));
    rmSync(project.path("gone.txt"));
  });
  const options = { sign: true, title: "Tidy up" };
  hub.viewer = "maintainer";
  expect(actions(await published(hub, link, "pull-request", options))).toBe("refused");
  expect(hub.origin.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\n");

  for (const [run, viewer] of [
    [plain, "maintainer"],
    [link, "app[bot]"],
  ]) {
    hub.viewer = viewer;
    const [{ branch }] = await published(hub, run, "pull-request", options);
    expect(hub.origin.git("log", "-1", "--format=%an: %s", branch)).toBe("GitHub: Tidy up\n");
    expect(hub.origin.git("diff", "--binary", "--full-index", "main", branch)).toBe(
      run.read("patch"),
    );
  }
});

test("a signed commit also yields to a branch that moves", async () => {
  const { hub, target, run } = await withPull();
  hub.fail(/mutation/, { before: () => hub.push("feature", { "c.txt": "c" }) });
  const outcomes = await published(hub, run, "push", { ...target, sign: true });
  expect(outcomes).toMatchObject([
    { action: "refused", message: expect.stringContaining("has moved") },
  ]);
});

test.each(["lfs", "git-crypt"])(
  "a file that %s must store is not published raw",
  async (filter) => {
    const hub = await fakeGitHub({
      ".gitattributes": `*.bin filter=${filter}\n`,
      "a.txt": "old\n",
    });
    const lines = await published(hub, runOf(hub, { ...FIX, "new.bin": "raw\n" }), "pull-request");
    expect(lines).toMatchObject([
      { action: "refused", message: expect.stringContaining("store new.bin.") },
    ]);
    expect(hub.pulls()).toEqual([]);
  },
);
