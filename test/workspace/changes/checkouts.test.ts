import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { findRepository } from "../../../src/workspace/git/repository.js";
import { testAsRoot } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { changesOf, settled, sh, track } from "../support.js";

const FILES = { "a.txt": "one\n", "src/b.txt": "two\n", "docs/c.txt": "three\n" };
const EDIT = "echo more >> src/b.txt; echo new > src/new; touch a.txt";

describe("checkouts as they come", () => {
  test.each([
    ["with no commit", "cp -r $from/[a-z]* .; git init -q"],
    ["staged, with no commit", "cp -r $from/[a-z]* .; git init -q; git add -A"],
    ["shallow and detached", "git clone -q --depth 1 file://$from .; git checkout -q --detach"],
    [
      "without blobs",
      "git clone -q --filter=blob:none --sparse file://$from .; git sparse-checkout set src",
    ],
    ["with a sparse index", "git clone -q $from .; git sparse-checkout set --sparse-index src"],
    ["with a split index", "git clone -q $from .; git update-index --split-index"],
    ["with borrowed objects", "git clone -q --shared $from ."],
    ["as a linked worktree", "git -C $from worktree add -q --detach $PWD"],
    [
      "with SHA-256",
      "cp -r $from/[a-z]* .; git init -q --object-format=sha256; git add -A; git commit -qm x",
    ],
    [
      "with flags in the index",
      "git clone -q $from .; git update-index --skip-worktree src/b.txt; echo local >> src/b.txt",
    ],
    [
      "with a file yet to be added",
      "git clone -q $from .; git rm -q --cached src/b.txt; git add -N src/b.txt",
    ],
    [
      "in a merge conflict",
      `git clone -q $from .; git checkout -qb x; echo x > src/b.txt; git commit -qam x
       git checkout -q main; echo y > src/b.txt; git commit -qam y; git merge x || true`,
    ],
  ])("%s", async (_, make) => {
    const [origin, project] = [repository(FILES), folder()];
    origin.git("config", "uploadpack.allowFilter", "true");
    sh(project, `from=${origin.dir}\n${make}`);
    const { changed } = await changesOf(await settled(project), EDIT);
    expect(changed).toEqual(["src/b.txt", "src/new"]);
  });

  testAsRoot()("owned by another user", async () => {
    const project = repository(FILES);
    sh(project, "chown -R 4321 .");
    const run = await track(project);
    sh(project, EDIT);
    expect(await run.finish()).toMatchObject({
      changed: ["src/b.txt", "src/new"],
      patch: expect.stringContaining(" two\n+more\n"),
    });
  });

  test.each([
    ["core.autocrlf", "git config core.autocrlf true"],
    [
      "an eol attribute",
      "echo '*.txt text eol=crlf' > .gitattributes; git add -A; git commit -qm eol",
    ],
  ])("with CRLF by %s", async (_, setUp) => {
    const project = repository(FILES);
    sh(
      project,
      `${setUp}; rm a.txt */*.txt; git checkout -q .; printf 'dirty\\r\\n' >> docs/c.txt`,
    );
    expect(project.read("a.txt")).toBe("one\r\n");
    const script = "touch a.txt; printf 'more\\r\\n' | tee -a src/b.txt docs/c.txt";
    const { changed, patch } = await changesOf(await settled(project), script);
    expect(changed).toEqual(["docs/c.txt", "src/b.txt"]);
    expect(patch).toContain(" two\n+more\n");
  });

  test("with files stored as LFS pointers", async () => {
    const project = repository({ ".gitattributes": "*.dat filter=lfs\n" });
    const pointer = `f=$(mktemp); cat > $f; printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%s\\nsize %s\\n' $(sha256sum < $f | cut -c-64) $(wc -c < $f); rm $f`;
    project.git("config", "filter.lfs.clean", pointer);
    sh(project, "echo big | tee same.dat edited.dat; git add -A; git commit -qm data");
    const run = await track(await settled(project));
    sh(project, "touch same.dat; echo BIG > edited.dat");
    const { changed, patch } = await run.finish();
    expect(changed).toEqual(["edited.dat"]);
    expect(patch).toContain("-size 4\n+BIG\n");
  });

  test("files in submodules and nested repositories count as any others", async () => {
    const library = repository({ "lib.txt": "1\n", "same.txt": "1\n", ".gitignore": "*.o\n" });
    const project = repository({ ...FILES, ".gitignore": "*.tmp\n" });
    sh(
      project,
      `git -c protocol.file.allow=always submodule -q add ${library.dir} sub; git commit -qm sub`,
    );
    sh(project, `git clone -q ${library.dir} nested`);
    const { changed } = await changesOf(
      await settled(project),
      "echo 2 | tee {sub,nested}/{lib.txt,x.o,x.tmp}; git init -q made; echo 3 > made/file",
      { unlike: ["*.o"] },
    );
    expect(changed).toEqual([
      "made/file",
      "nested/lib.txt",
      "nested/x.tmp",
      "sub/lib.txt",
      "sub/x.tmp",
    ]);
  });
});

describe("a large repository, whose clean files git watches", () => {
  const long = "x".repeat(200);
  const filler = Array.from({ length: 600 }, (_, index) => [`filler/${index}-${long}`, ""]);
  const large = () => repository({ ...FILES, ...Object.fromEntries(filler), run: "", "d/e": "" });

  test("every kind of change is seen, whatever is done to the user's index", async () => {
    const project = large();
    sh(project, "echo dirty | tee -a src/b.txt docs/c.txt; git update-index --split-index");
    const { changed } = await changesOf(
      await settled(project),
      `echo ONE > a.txt; echo run >> src/b.txt; chmod +x run; touch filler/1-* filler/new
       rm filler/2-*; mv d moved; ln -s moved d; git add -A; git commit -qm all`,
    );
    const gone = `filler/2-${long}`;
    expect(changed).toEqual([
      "a.txt",
      "d",
      "d/e",
      gone,
      "filler/new",
      "moved/e",
      "run",
      "src/b.txt",
    ]);
  });

  test("each look is right, after a change is made, undone and made again", async () => {
    const project = await settled(large());
    const { tracker } = await track(project);
    for (const [script, changed] of [
      ["rm a.txt; echo 1 > docs/new", ["a.txt", "docs/new"]],
      ["echo one > a.txt; rm docs/new; sleep 0.1", []],
      ["echo other > a.txt; echo more >> docs/c.txt", ["a.txt", "docs/c.txt"]],
    ]) {
      sh(project, script);
      expect((await tracker.current()).changed).toEqual(changed);
    }
    await tracker.finish();
  });

  test("no submodule's config is run, and .git stays as it was", async () => {
    const [project, library, marks] = [large(), repository({ lib: "1\n" }), folder()];
    sh(project, `git -c protocol.file.allow=always submodule -q add ${library.dir} sub`);
    sh(project, `git -C sub config core.fsmonitor 'touch ${marks.path("ran")}'; touch a.txt run`);
    const everything = () => sh(project, "find .git -type f -exec cksum {} + | sort");
    const before = everything();
    const run = await track(project);
    sh(project, "echo 2 > sub/lib; touch run");
    expect((await run.finish()).changed).toEqual(["sub/lib"]);
    expect(everything()).toBe(before);
    expect(existsSync(marks.path("ran"))).toBe(false);
  });
});

describe("our git calls", () => {
  test("leave all of .git as it was", async () => {
    const project = repository(FILES);
    sh(project, "echo dirty > a.txt; echo new > untracked; touch src/b.txt");
    const everything = () => sh(project, "find .git -type f -exec cksum {} + -o -print | sort");
    const before = everything();
    const run = await track(project);
    sh(project, "echo more | tee -a a.txt untracked src/b.txt");
    expect((await run.finish()).changed).toHaveLength(3);
    expect(everything()).toBe(before);
  });

  test.each(["before", "during"])("run nothing that is configured %s the run", async (when) => {
    const [project, marks] = [repository(FILES), folder()];
    const mark = `touch ${marks.path("ran")}`;
    const keys =
      "core.fsmonitor core.pager diff.external diff.x.command diff.x.textconv filter.x.clean filter.x.smudge";
    const configure = `for key in ${keys}; do git config $key '${mark}; cat'; done
      echo '*.txt filter=x diff=x' | tee .gitattributes .git/info/attributes
      printf '#!/bin/sh\\n${mark}' > .git/hooks/post-index-change; chmod +x .git/hooks/*`;
    if (when === "before") sh(project, `${configure}; touch a.txt; echo TWO > src/b.txt`);
    const run = await track(project);
    sh(project, `${configure}; echo edited > a.txt`);
    expect((await run.finish()).patch).toContain("+edited\n");
    expect(existsSync(marks.path("ran"))).toBe(false);
    sh(project, "git diff </dev/null || true");
    expect(existsSync(marks.path("ran"))).toBe(true);
  });
});

test("the repository is found as git finds it", async () => {
  const [main, linked, aside] = [repository(FILES), folder(), folder()];
  main.git("worktree", "add", "-q", "--detach", linked.dir);
  sh(aside, `ln -s ${linked.path("src")} alias`);
  expect(await findRepository(main.dir)).toEqual({
    git: expect.stringMatching(/\/git$/),
    root: main.dir,
    gitDir: main.path(".git"),
    commonDir: main.path(".git"),
    prefix: "",
  });
  expect(await findRepository(aside.path("alias"))).toEqual({
    git: expect.stringMatching(/\/git$/),
    root: linked.dir,
    gitDir: linked.git("rev-parse", "--absolute-git-dir").trim(),
    commonDir: main.path(".git"),
    prefix: "src/",
  });
  expect(await findRepository(aside.dir)).toBeUndefined();
});

test("a file that a sparse checkout left out is compared with the commit's", async () => {
  const project = repository({ ...FILES, "docs/d.txt": "four\n" });
  sh(project, "git sparse-checkout set src");
  const run = await track(project);
  sh(project, "git sparse-checkout add docs; echo more >> docs/c.txt");
  expect(await run.finish()).toMatchObject({
    changed: ["docs/c.txt"],
    patch: expect.stringContaining(" three\n+more\n"),
  });
});

test("a revert brings back uncommitted files, but not through a link", async () => {
  const [project, outside] = [repository(FILES), folder()];
  sh(project, "mkdir logs notes; echo mine | tee a.txt logs/test.log notes/todo");
  const { tracker } = await track(project, { canWrite: () => false });
  sh(project, `git checkout -q .; git clean -fdq; ln -s ${outside.dir} notes`);
  const reverted = await tracker.git.revert(["a.txt", "logs/test.log", "notes/todo"]);
  expect(reverted).toEqual(["a.txt", "logs/test.log"]);
  expect(reverted.map(project.read)).toEqual(["mine\n", "mine\n"]);
  expect(existsSync(outside.path("todo"))).toBe(false);
});

test("a file whose blob a partial clone lacks is in the patch whole", async () => {
  const [origin, project] = [repository(FILES), folder()];
  origin.git("config", "uploadpack.allowFilter", "true");
  sh(project, `git clone -q --filter=blob:none --sparse file://${origin.dir} .`);
  const run = await track(project);
  sh(project, "mkdir docs; echo new > docs/c.txt");
  expect((await run.finish()).changed).toEqual(["docs/c.txt"]);
  origin.git("apply", run.patchFile);
  expect(origin.read("docs/c.txt")).toBe("new\n");
});

test.each([
  ["git config core.autocrlf input", []],
  ["echo '* text=auto' > .git/info/attributes", []],
  ["true", ["a.txt", "src/b.txt"]],
])("new line ends are a change only if git stores them: %s", async (setUp, expected) => {
  const project = repository(FILES);
  sh(project, `${setUp}; echo dirty >> src/b.txt`);
  const run = await track(await settled(project));
  sh(project, "sed -i 's/$/\\r/' a.txt src/b.txt");
  expect((await run.tracker.current()).changed).toEqual(expected);
  expect((await run.finish()).patch.match(/(?<=^\+\+\+ b\/).*/gm) ?? []).toEqual(expected);
});

test("the patch has the executable bits that the run set, though git ignores them", async () => {
  const project = repository(FILES);
  sh(project, "git config core.filemode false; chmod +x src/b.txt");
  const run = await track(await settled(project));
  sh(project, "chmod +x a.txt; echo more | tee new >> src/b.txt; chmod +x new");
  const { changed, patch } = await run.finish();
  expect(changed).toEqual(["a.txt", "new", "src/b.txt"]);
  expect(patch.match(/^new.* 100755/gm)).toEqual(["new mode 100755", "new file mode 100755"]);
});

test.each([
  ["is no change", {}, []],
  ["needs a write rule", { canWrite: () => false }, ["left"]],
])("to delete a file that git never had %s", async (_, options, expected) => {
  const project = repository(FILES);
  project.write("left", "by an earlier step\n");
  const run = await track(project, options);
  sh(project, "rm left");
  const { changed, violations, patch } = await run.finish();
  expect(changed).toEqual(expected);
  expect(patch.includes("deleted file")).toBe(changed.length > violations.length);
});
