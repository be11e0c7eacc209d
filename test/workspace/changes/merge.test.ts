import { expect, test } from "vitest";
import { folder, repository } from "../../support/project.js";
import { changesOf, settled, sh, track } from "../support.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n";
const RULES = { canWrite: (path) => path.includes("/src/"), options: { base: "main" } };

/** On the branch `feature`. Both branches changed `src/both` apart, and `src/clash` alike. */
function diverged(more = "") {
  const project = repository({
    "src/clash": "0\n",
    "src/both": LINES,
    "ci.yml": "0\n",
    gone: "0\n",
  });
  sh(
    project,
    `git branch feature
    echo main | tee src/clash ci.yml src/added; sed -i s/1/main/ src/both; rm gone; git add -A; git commit -qm Main
    git switch -q feature; echo feature > src/clash; sed -i s/8/feature/ src/both; ${more}
    git commit -qam Feature`,
  );
  return { project, main: project.git("rev-parse", "main").trim() };
}

const MERGE = "git merge -q main || true; echo both > src/clash";

test.each([
  ["left open", MERGE],
  ["committed", `${MERGE}; git commit -qam Merge; git commit -q --allow-empty -m More`],
  [
    "made by a rebase",
    "git rebase -q main || true; echo both > src/clash; git add -A; git commit -qm Feature",
  ],
])("of a merge that is %s, only the conflict is the run's change", async (name, script) => {
  const { project, main } = diverged();
  const { patch, ...changes } = await changesOf(project, script, RULES);
  expect(changes, name).toEqual({ changed: ["src/clash"], violations: [], merged: main });
  expect(patch).toMatch(new RegExp(`^Merge: ${main}\n`));
});

test("a merge is told apart in a large repository too, where git watches the files", async () => {
  const { project, main } = diverged("mkdir many; (cd many; seq 3000 | xargs touch); git add many");
  const changes = await changesOf(await settled(project), `${MERGE}; rm src/added`, RULES);
  expect(changes).toMatchObject({
    changed: ["src/added", "src/clash"],
    violations: [],
    merged: main,
  });
});

test("what the run does to the base's files is its own, also to leave the base's change out", async () => {
  const { project } = diverged();
  const script = `${MERGE}; echo more >> src/both; rm src/added; echo mine > ci.yml; echo back > gone`;
  const { changed, violations } = await changesOf(project, script, {
    ...RULES,
    unlike: ["ci.yml", "gone"],
  });
  expect(changed).toEqual(["ci.yml", "gone", "src/added", "src/both", "src/clash"]);
  expect(violations).toEqual(["ci.yml", "gone"]);
});

test("a protected file is the base's in the patch, and our side of its conflict is a violation", async () => {
  const apart = await changesOf(diverged().project, "git merge -q -s ours main", {
    ...RULES,
    unlike: ["ci.yml", "gone"],
  });
  expect(apart).toMatchObject({ changed: ["src/added", "src/both", "src/clash"], violations: [] });
  expect(apart.patch).toMatch(/b\/ci\.yml\n.*\n-0\n\+main\n/);

  const { project } = diverged("echo feature > ci.yml");
  const ours = await changesOf(project, `${MERGE}; git checkout -q --ours ci.yml`, RULES);
  expect(ours.violations).toEqual(["ci.yml"]);
});

test("conflict markers are found until they are gone, and an aborted merge leaves nothing", async () => {
  const { project } = diverged();
  const { tracker, finish } = await track(project, RULES);
  sh(project, "git merge -q main || git commit -qam Merge");
  expect(await tracker.git.unresolved()).toEqual(["src/clash"]);
  sh(project, "echo both > src/clash");
  expect(await tracker.git.unresolved()).toEqual([]);
  sh(project, "git reset -q --hard HEAD^");
  expect(await finish()).toEqual({ changed: [], violations: [], patch: "" });
});

test("only the base as it was at the start is exempt from the write rules", async () => {
  const { project, main } = diverged();
  const { finish } = await track(project, RULES);
  sh(
    project,
    `git switch -q main; echo mine > ci.yml; git commit -qam Mine; git switch -q feature; ${MERGE}`,
  );
  expect(await finish()).toMatchObject({ merged: main, violations: ["ci.yml"] });
});

test("a merge of another branch is all the run's change, with a warning, and its markers are found", async () => {
  const { project } = diverged();
  const { tracker, finish, warnings } = await track(project, { ...RULES, options: {} });
  sh(project, "git merge -q main || true");
  expect(await tracker.git.unresolved()).toEqual(["src/clash"]);
  const { merged, violations } = await finish();
  expect([merged, violations, warnings[0].code]).toEqual([
    undefined,
    ["ci.yml", "gone"],
    "merge_flattened",
  ]);
});

test("an applied patch is the run's change, and stays the merge that it was", async () => {
  const { project, main } = diverged();
  const first = await changesOf(project, `${MERGE}; echo more >> src/both`, RULES);
  sh(project, "git reset -q --hard");
  const apply = folder({ patch: first.patch }).path("patch");
  const { finish } = await track(project, { ...RULES, options: { base: "main", apply } });
  expect(await finish()).toEqual({ ...first, merged: main });
  await expect(track(project, { options: { apply } })).rejects.toThrow(/--apply .*already/);
});

test("what is uncommitted is in the patch, but for new files with no rule, and secrets", async () => {
  const project = repository({ lock: "1\n", gone: "1\n", other: "1\n", "src/a": "1\n" });
  const token = "tok_0123456789abcdef";
  sh(
    project,
    `echo 2 | tee lock other src/a src/new left-over; git add lock; rm gone; echo ${token} > src/login`,
  );
  const options = { ...RULES, secrets: [token], options: { includeUncommitted: true } };
  const { finish, warnings, patchFile } = await track(project, options);
  sh(project, "echo 3 | tee src/a other");
  expect(await finish()).toMatchObject({
    changed: ["gone", "lock", "other", "src/a", "src/new"],
    violations: ["other"],
  });
  expect(warnings).toMatchObject([
    { code: "dirty_start", message: expect.stringContaining("to left-over, src/login.") },
  ]);
  sh(project, `git reset -q --hard; git clean -qf; git apply ${patchFile}`);
  expect(sh(project, "cat lock src/*; ls")).toBe("2\n3\n2\nlock\nother\nsrc\n");
});

test("no file that git-crypt has unlocked gets into the patch", async () => {
  const attributes = "*.key filter=git-crypt-ci\n";
  const project = repository({
    ".gitattributes": attributes,
    a: "1\n",
    "a.key": "1\n",
    "b.key": "1\n",
  });
  project.git("config", "filter.git-crypt-ci.clean", "git-crypt clean");
  sh(project, "echo plain | tee a.key b.key");
  const { finish, patchFile } = await track(project);
  sh(project, "echo 2 | tee -a a a.key new.key; rm b.key");
  expect((await finish()).violations).toEqual(["a.key", "b.key", "new.key"]);
  expect(sh(project, `grep '^diff\\|plain' ${patchFile}`)).toBe("diff --git a/a b/a\n");
});

test.each([
  ["a cherry-pick", "git cherry-pick main"],
  ["a three-way patch", "git show main | git apply --3way"],
  ["a stash", "echo 1 > src/clash; git stash; echo 2 > src/clash; git commit -am 2; git stash pop"],
])("the conflict that %s leaves is open until its markers are gone", async (_, script) => {
  const { project } = diverged();
  const { tracker } = await track(project);
  sh(project, `${script} || true`);
  expect(await tracker.git.unresolved()).toEqual(["src/clash"]);
  sh(project, "echo both > src/clash");
  expect(await tracker.git.unresolved()).toEqual([]);
});

test("what a merge brings outside a sparse checkout is not taken for deleted", async () => {
  const { project } = diverged();
  sh(project, "git sparse-checkout set --no-cone /src/clash");
  const run = await track(project, { options: { base: "main" } });
  sh(project, MERGE);
  const { changed, patch } = await run.finish();
  expect(changed).toEqual(["src/clash"]);
  expect(patch).toContain("+++ b/src/added");
});
