import { existsSync, readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folder, repository } from "../../support/project.js";
import { changesOf, settled, sh, track } from "../support.js";

const FILES = { "a.txt": "one\n", "b.txt": "two\n", "src/c.txt": "three\n" };

describe("what counts as a change", () => {
  test("edits, new files, deletions, modes, links and binary files", async () => {
    const project = await settled(repository({ ...FILES, "run.sh": "x\n", "old.bin": "\0\x01" }));
    const { changed, violations } = await changesOf(
      project,
      `echo more >> a.txt; rm b.txt; chmod +x run.sh; ln -s a.txt link; : > empty
       printf '\\0\\2\\377' > old.bin; mkdir -p x/y/z; printf 'no end' > x/y/z/new; mkfifo pipe`,
    );
    expect(changed).toEqual(["a.txt", "b.txt", "empty", "link", "old.bin", "run.sh", "x/y/z/new"]);
    expect(violations).toEqual([]);
  });

  test("a file that becomes a folder or a link, and the reverse", async () => {
    const { changed } = await changesOf(
      repository(FILES),
      "rm -r a.txt b.txt src; mkdir a.txt; echo 1 > a.txt/in; ln -s nowhere b.txt; echo 2 > src",
    );
    expect(changed).toEqual(["a.txt", "a.txt/in", "b.txt", "src", "src/c.txt"]);
  });

  test("odd names", async () => {
    const names = ["-dash", ":(top)x", "a b", "line\nbreak", 'q"uo\\te', "st*r", "你好/ü.txt"];
    const project = repository({
      ".gitignore": "*.log\n",
      ...Object.fromEntries(names.map((name) => [name, "1\n"])),
    });
    const { changed } = await changesOf(
      project,
      `find . -name '.git*' -prune -o -type f ! -name '*.new' ! -name '*.log' \\
       -exec sh -c 'echo 2 >> "$1"; echo > "$1.new"; echo > "$1.log"' _ {} \\;`,
      { unlike: ["*.log"] },
    );
    expect(changed).toEqual(names.flatMap((name) => [name, `${name}.new`]).sort());
  });

  test("a name that is not UTF-8", async () => {
    const project = repository(FILES);
    const run = await track(project);
    sh(project, "echo 1 > $'caf\\xe9'");
    const { changed, patch } = await run.finish();
    expect(changed).toEqual(["caf\ufffd"]);
    expect(patch).toContain('+++ "b/caf\\351"');
  });

  test("a dirty start counts only for what the run does to it", async () => {
    const project = repository({ ...FILES, gone: "x\n", undone: "old\n" });
    sh(project, "echo dirty >> a.txt; echo staged >> b.txt; git add b.txt; echo more >> b.txt");
    sh(project, "echo u > kept; echo u > edited; echo u > removed; rm gone; echo new > undone");
    const { changed, patch } = await changesOf(
      await settled(project),
      "echo run >> b.txt; echo run >> edited; rm removed; git checkout -q undone",
      { unlike: ["removed"] },
    );
    expect(changed).toEqual(["b.txt", "edited", "undone"]);
    expect(patch).not.toContain("+staged");
  });

  test("a file that is touched, or changed and changed back, is no change", async () => {
    const project = repository(FILES);
    project.write("untracked", "u\n");
    const script = "touch a.txt untracked; echo x > b.txt; echo two > b.txt";
    expect(await changesOf(await settled(project), script)).toMatchObject({
      changed: [],
      patch: "",
    });
  });

  test("an edit that keeps size and time of modification is seen", async () => {
    const project = await settled(repository(FILES));
    const { changed } = await changesOf(project, "echo ONE > a.txt; touch -d 2020-01-01 a.txt");
    expect(changed).toEqual(["a.txt"]);
  });

  test("commits, staging and index flags in the run hide nothing", async () => {
    const { changed } = await changesOf(
      repository(FILES),
      `git checkout -qb work; echo 1 > new; git add -A; git commit -qm one
       git update-index --assume-unchanged a.txt; echo 2 > a.txt; git rm -q --cached b.txt`,
    );
    expect(changed).toEqual(["a.txt", "new"]);
  });

  test("scratch files and our own output files do not count", async () => {
    const project = repository({ ...FILES, "reports/old": "1" });
    const run = await track(project, {
      isScratch: (path) => path.startsWith(project.path("reports")),
      ownFiles: [project.path("logs/session.jsonl")],
    });
    sh(
      project,
      "echo 2 | tee reports/old reports/new; mkdir logs; echo > logs/session.jsonl; echo > logs/x",
    );
    expect((await run.finish()).changed).toEqual(["logs/x"]);
  });

  test("a new cache that ignores itself does not count, but its marks hide no violation or old folder", async () => {
    const project = repository({ ...FILES, "old/kept": "" });
    const run = await track(project, { canWrite: (path) => !path.includes("/denied/") });
    sh(
      project,
      "for d in .cache denied old; do mkdir -p $d; echo '*' | tee $d/{.gitignore,CACHEDIR.TAG,x}; done",
    );
    const marked = (name) => [".gitignore", "CACHEDIR.TAG", "x"].map((file) => `${name}/${file}`);
    expect(await run.finish()).toMatchObject({
      changed: [...marked("denied"), ...marked("old")],
      violations: marked("denied"),
    });
  });

  test("a denied file counts in a scratch folder that git has never seen", async () => {
    const project = repository(FILES);
    const isScratch = (path) => path.startsWith(project.path("out")) && !path.endsWith(".key");
    const run = await track(project, { isScratch, canWrite: isScratch });
    sh(project, "mkdir -p out/deep; touch out/a out/deep/b out/deep/c.key");
    const denied = ["out/deep/c.key"];
    expect(await run.finish()).toEqual({ changed: denied, violations: denied, patch: "" });
  });

  test("our temporary files do not count when TMPDIR is in the repository", async () => {
    const project = repository(FILES);
    sh(project, "mkdir tmp; echo dirty > a.txt");
    vi.stubEnv("TMPDIR", project.path("tmp"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const { tracker } = await track(project);
    const before = readdirSync(project.path("tmp")).filter((name) => name.includes("-git-"));
    expect(before).toHaveLength(1);
    expect((await tracker.finish()).changed).toEqual([]);
    expect(existsSync(project.path(`tmp/${before[0]}`))).toBe(false);
  });

  test("a violation is listed and is not in the patch", async () => {
    const project = repository(FILES);
    const run = await track(project, { canWrite: (path) => path.includes("/src/") });
    sh(project, "echo 1 | tee a.txt src/c.txt; rm b.txt");
    const { changed, violations, patch } = await run.finish();
    expect(changed).toEqual(["a.txt", "b.txt", "src/c.txt"]);
    expect(violations).toEqual(["a.txt", "b.txt"]);
    expect(patch.match(/^diff .*/gm)).toEqual(["diff --git a/src/c.txt b/src/c.txt"]);
  });

  test("in a sub-folder, paths count from the workspace and the patch from the root", async () => {
    const project = repository(FILES);
    const script = "echo 1 | tee a.txt src/c.txt";
    const { changed, patch } = await changesOf(project, script, { cwd: project.path("src") });
    expect(changed).toEqual(["../a.txt", "c.txt"]);
    expect(patch).toContain("+++ b/src/c.txt");
  });
});

describe("ignored files", () => {
  test("the rules of the start hold, from every place that git has them", async () => {
    const personal = folder({ ignore: "*.swp\n" });
    const project = repository({
      ".gitignore": "\ufeffcoverage/\r\n*.log\r\n!keep.log\r\nout/*\r\n!out/keep\r\n",
      "src/.gitignore": "/local\n",
    });
    sh(
      project,
      `git config core.excludesFile ${personal.path("ignore")}; echo mine >> .git/info/exclude`,
    );
    sh(project, "mkdir .cache; echo '*' > .cache/.gitignore; echo 1 > old.log");
    const run = await track(project);
    sh(
      project,
      `mkdir -p coverage new/coverage src/deep out; rm old.log .cache/.gitignore
       touch {coverage,new/coverage,.cache,out}/x a.log keep.log a.swp mine src/{local,deep/local,coverage} out/keep`,
    );
    expect((await run.finish()).changed).toEqual([
      "keep.log",
      "out/keep",
      "src/coverage",
      "src/deep/local",
    ]);
  });

  test.each([
    ["*.py[cod]", "a.pyc"],
    ["\\#a\\ ", "#a "],
    ["a?c  \r", "abc"],
    ["/d/**/x", "d/x"],
    ["d/", "d/x"],
    ["*.LOG", "a.log"],
    ["é*", "éa"],
  ])("the rule %j alone hides %j", async (rule, name) => {
    const project = repository({ ".gitignore": `${rule}\n`, "d/kept": "" });
    project.git("config", "core.ignoreCase", "true");
    const run = await track(project);
    project.write(name, "");
    expect((await run.finish()).changed).toEqual([]);
  });

  test("rules made in the run hide nothing, and rules removed in it reveal nothing", async () => {
    const project = repository({ ".gitignore": "cache/\n" });
    project.write("cache/big", "1");
    const { changed } = await changesOf(
      project,
      `echo hidden > .gitignore; echo other >> .git/info/exclude; touch hidden other
       mkdir d; echo '*' > d/.gitignore; touch d/x`,
    );
    expect(changed).toEqual([".gitignore", "d/.gitignore", "d/x", "hidden", "other"]);
  });

  test("a tracked file counts though a rule matches it", async () => {
    const project = repository({ ".gitignore": "dist/\n", "dist/a": "1\n" });
    sh(project, "git add -f dist/a; git commit -qm dist");
    const { changed } = await changesOf(project, "echo 2 | tee dist/a dist/b", { unlike: ["b"] });
    expect(changed).toEqual(["dist/a"]);
  });

  test("a workspace that git ignores gets a warning", async () => {
    const project = repository({ ".gitignore": "build/\n", "build/work/a": "1" });
    const { warnings } = await track(project, { cwd: project.path("build/work") });
    expect(warnings.map(({ code }) => code)).toEqual(["workspace_ignored"]);
  });
});

describe("a gate's command", () => {
  test("what it alone wrote does not count, until the model changes it too", async () => {
    const project = repository(FILES);
    const run = await track(project);
    await run.tracker.excluding(async () => sh(project, "echo gate | tee report a.txt; rm b.txt"));
    expect((await run.tracker.current()).changed).toEqual([]);
    await run.tracker.excluding(async () => sh(project, "echo again > report"));
    sh(project, "echo model >> a.txt");
    const { changed, patch } = await run.finish();
    expect(changed).toEqual(["a.txt"]);
    expect(patch).toContain("-one\n+gate\n+model\n");
  });

  test("what it wrote does not count though the run ends before it does", async () => {
    const project = repository(FILES);
    const run = await track(project);
    const ended = await new Promise((resolve) => {
      run.tracker.excluding(async () => {
        sh(project, "echo gate > a.txt");
        resolve(run.finish());
        await new Promise((later) => setTimeout(later, 200));
      });
    });
    expect(ended).toEqual({ changed: [], violations: [], patch: "" });
  });

  test("a file of the model's that it rewrites is in the patch as the gate left it", async () => {
    const project = repository(FILES);
    const run = await track(project);
    sh(project, "echo ugly > a.txt");
    const failing = async () => sh(project, "echo formatted | tee a.txt b.txt; exit 1");
    await expect(run.tracker.excluding(failing)).rejects.toThrow();
    const { changed, patch } = await run.finish();
    expect(changed).toEqual(["a.txt"]);
    expect(patch).toContain("-one\n+formatted\n");
  });
});

describe("outside git", () => {
  test("only the tools' writes are known, and a warning says so", async () => {
    const project = folder(FILES);
    const { tracker, warnings, patchFile } = await track(project);
    tracker.noteWrite(project.path("src/c.txt"));
    tracker.noteWrite(project.path("a.txt"));
    expect(await tracker.finish()).toEqual({ changed: ["a.txt", "src/c.txt"], violations: [] });
    expect(warnings.map(({ code }) => code)).toEqual(["no_git"]);
    await expect(tracker.finish(patchFile)).rejects.toThrow("needs a git repository");
  });
});

test("a failure is never taken for no changes", async () => {
  const broken = repository(FILES);
  broken.write(".git/index", "not an index");
  await expect(track(broken)).rejects.toThrow(/cannot be tracked.*index/s);

  const project = await settled(repository(FILES));
  const run = await track(project);
  sh(project, "echo 1 > a.txt; rm -rf .git");
  expect((await run.tracker.current()).changed).toEqual(["a.txt"]);
  await expect(run.finish()).rejects.toThrow("was not written");
});
