import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { folder, repository } from "../../support/project.js";
import { settled, sh, track } from "../support.js";

const FILES = { "src/a": "one\n", "docs/b": "two\n", "docs/c": "three\n" };
const EDIT = "echo more >> src/a";
const namesIn = (patch) => patch.match(/(?<=^diff --git a\/)\S+/gm) ?? [];

/** No gate is given a part of the changes, and the patch has only the edit of `src/a`. */
async function expectRefused(run, cause) {
  const judged = run.tracker.git.withPatch(new AbortController().signal, async () => {});
  await expect(judged).rejects.toThrow(cause);
  await expect(run.finish()).rejects.toThrow(cause);
  expect(namesIn(readFileSync(run.patchFile, "utf8"))).toEqual(["src/a"]);
}

describe("a sparse checkout", () => {
  async function sparse(cone, options?) {
    const project = repository(FILES);
    sh(project, `git sparse-checkout set ${cone}`);
    return { project, run: await track(project, options) };
  }

  test.each(["src", "--sparse-index src"])(
    "files that come and go are no change: %s",
    async (cone) => {
      const { project, run } = await sparse(cone);
      sh(project, "git sparse-checkout add docs");
      await run.tracker.current();
      sh(project, `git sparse-checkout set src; ${EDIT}`);
      expect((await run.finish()).changed).toEqual(["src/a"]);
    },
  );

  test.each(["git sparse-checkout set src", "git update-index --skip-worktree docs/b; rm docs/b"])(
    "a file that leaves the disk is back for the gate: %s",
    async (script) => {
      const { project, run } = await sparse("src docs");
      sh(project, `${script}; ${EDIT}`);
      const { result } = await run.tracker.excluding(async () => project.read("docs/b"));
      expect([result, (await run.finish()).changed]).toEqual(["two\n", ["src/a"]]);
    },
  );

  test.each([
    ["src docs", "git update-index --skip-worktree docs/b; echo x > docs/b", ["docs/b"]],
    ["src docs", "rm docs/b", ["docs/b"]],
    ["src", "git sparse-checkout add docs; rm docs/b", ["docs/b"]],
    ["src", "git rm -q --sparse docs/b", ["docs/b"]],
    ["src", "git read-tree HEAD", []],
  ])("the policy sees what is real: %s, then %s", async (cone, script, expected) => {
    const { project, run } = await sparse(cone, { canWrite: () => false });
    sh(project, script);
    expect((await run.finish()).violations).toEqual(expected);
  });

  test("a deletion outside the first cone is in the patch", async () => {
    const { project, run } = await sparse("src");
    sh(project, "git sparse-checkout add docs; rm docs/b");
    expect((await run.finish()).patch).toMatch(/^deleted file.*\n-two\n$/ms);
  });

  test.each(["src", "src docs"])("an edit that has left the disk is refused: %s", async (cone) => {
    const { project, run } = await sparse(cone);
    const hide = "echo x > docs/b; git commit -qam b; git sparse-checkout set src";
    sh(project, `git sparse-checkout add docs; ${hide}; ${EDIT}`);
    await expectRefused(run, "docs/b (the run's sparse checkout has taken it off the disk)");
  });
});

describe("a submodule", () => {
  const ADD = "git -c protocol.file.allow=always submodule -q add";
  const EMPTY = "git submodule -q deinit lib";
  async function withSubmodule(setUp, options?) {
    const [project, library] = [repository(FILES), repository({ l: "1\n" })];
    sh(project, `${ADD} ${library.dir} lib; git commit -qm lib; ${setUp}`);
    return { project, library, run: await track(project, options) };
  }

  test.each([
    [EMPTY, "git rm -q lib"],
    [EMPTY, "rmdir lib; : > .gitmodules"],
    [EMPTY, "git rm -q --cached lib"],
    ["true", "git rm -q lib"],
    ["true", "git mv lib moved"],
    ["true", `${ADD} $library other`],
  ])("half of a change is refused: %s, then %s", async (setUp, script) => {
    const { project, library, run } = await withSubmodule(setUp);
    sh(project, `library=${library.dir}; ${script}; ${EDIT}`);
    await expectRefused(run, "(a patch cannot add, move or remove a submodule)");
  });

  test.each(["git rm -q lib", `${ADD} "$(git -C lib remote get-url origin)" other`])(
    "so is half of an uncommitted one: %s",
    async (setUp) => {
      const options = { includeUncommitted: true };
      const { run } = await withSubmodule(`${setUp}; ${EDIT}`, { options });
      await expectRefused(run, "(a patch cannot add, move or remove a submodule)");
    },
  );

  test("its files are not new if the run checks it out", async () => {
    const { project, run } = await withSubmodule(EMPTY);
    sh(project, `git submodule -q update --init; ${EDIT}`);
    await expectRefused(run, "lib/l (in a submodule that was not checked out)");
  });

  test("to remove it needs a write rule", async () => {
    const { project, run } = await withSubmodule(EMPTY, { canWrite: () => false });
    sh(project, "git rm -q --cached lib");
    expect((await run.finish()).violations).toEqual(["lib"]);
  });

  test("its settings may change, and a gate may check it out", async () => {
    const { project, run } = await withSubmodule(EMPTY);
    sh(project, "git config -f .gitmodules submodule.lib.branch main; git add -A");
    await run.tracker.excluding(async () => sh(project, "git submodule -q update --init"));
    expect(namesIn((await run.finish()).patch)).toEqual([".gitmodules"]);
  });

  test("a merge of the base may remove it", async () => {
    const diverge = `${EMPTY}; git branch work; git rm -q lib; git commit -qm gone; git checkout -q work`;
    const { project, run } = await withSubmodule(diverge, { options: { base: "main" } });
    sh(project, "git merge -q main");
    expect((await run.finish()).changed).toEqual([]);
  });
});

test.each([
  ["filter=lfs", "big", []],
  ["filter=lfs", "BIG", ["data"]],
  ["text", "big", ["data"]],
])("a pointer with %s gives way to %s", async (attribute, content, expected) => {
  const id = sh(folder(), "echo big | sha256sum").slice(0, 64);
  const data = `version https://git-lfs.github.com/spec/v1\noid sha256:${id}\nsize 4\n`;
  const project = repository({ data });
  sh(project, `echo 'data ${attribute}' > .git/info/attributes`);
  const run = await track(project, { canWrite: () => false });
  sh(project, `echo ${content} > data`);
  expect((await run.finish()).changed).toEqual(expected);
});

describe.each([
  ["just checked out", (project) => project],
  ["long checked out", settled],
])("a filter's file, %s", (_, age) => {
  async function filtered() {
    const files = { ".gitattributes": "*.v filter=v\n", "a.v": "@V@\n", "plain.v": "1\n" };
    const [project, marks] = [repository({ ...FILES, ...files }), folder()];
    project.git("config", "filter.v.clean", `touch ${marks.path("ran")}; sed s/1.2/@V@/`);
    project.git("config", "filter.v.smudge", "sed s/@V@/1.2/");
    sh(project, "rm *.v; git checkout -q .");
    await age(project);
    sh(marks, "rm -f ran");
    return { project, hasRun: () => existsSync(marks.path("ran")), run: await track(project) };
  }

  test.each(["a.v", "new.v"])("is refused if the patch needs the filter for %s", async (name) => {
    const { project, run, hasRun } = await filtered();
    sh(project, `echo x >> ${name}; ${EDIT}`);
    await expectRefused(run, `${name} (git stores it through a filter, which is not run here)`);
    expect(hasRun()).toBe(false);
  });

  test.each([
    ["touch a.v; echo 2 >> plain.v", ["plain.v"]],
    [`git cat-file blob :a.v > a.v; ${EDIT}`, ["src/a"]],
    ["rm a.v", ["a.v"]],
  ])("is clean, and no obstacle to: %s", async (script, expected) => {
    const { project, run } = await filtered();
    const copy = folder();
    sh(project, `cp -a . ${copy.dir}; ${script}`);
    expect((await run.finish()).changed).toEqual(expected);
    expect(run.warnings).toEqual([]);
    sh(copy, `git apply --cached ${run.patchFile}`);
  });

  test("can be put back", async () => {
    const { project, run } = await filtered();
    sh(project, "echo x >> a.v");
    expect([await run.tracker.git.revert(["a.v"]), project.read("a.v")]).toEqual([
      ["a.v"],
      "1.2\n",
    ]);
  });
});
