import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { repository } from "../../support/project.js";
import { LANDLOCK, shellIn } from "../support.js";

const test = testWithSandbox();
const WRITE = { grants: { gitWrite: true } };
const DENY = { policy: "extends: [inspect]\ndeny: [{ read: customers }]" };
const EVERY_OBJECT = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'";

function commit(project, files) {
  for (const [name, text] of Object.entries(files)) project.write(name, text);
  project.git("add", "-A");
  project.git("commit", "-qm", "Change");
}

/** Denied rows in every place where git keeps content. */
function withRows() {
  const project = repository({
    "a.txt": "one\n",
    "customers/é.csv": "ROW packed\n",
    "old.csv": "ROW moved\n",
  });
  project.git("mv", "old.csv", "customers/moved.csv");
  commit(project, { "customers/gone.csv": "ROW deleted\n", "customers/same": "two\n" });
  project.git("gc", "-q");
  rmSync(project.path("customers/gone.csv"));
  commit(project, { "a.txt": "two\n", "customers/é.csv": "ROW loose\n" });
  commit(project, { "b.txt": "no ref\n", "customers/é.csv": "ROW unreachable\n" });
  project.git("reset", "-q", "--hard", "HEAD~");
  project.write("customers/new.csv", "ROW stashed\n");
  project.git("stash", "-qu");
  for (const text of ["ROW dangling\n", "ROW staged\n"]) {
    project.write("customers/é.csv", text);
    project.git("add", "-A");
  }
  return project;
}

test("no git command or script gets a denied file, and git works for the rest", async () => {
  const project = withRows();
  const [index, status] = [project.git("ls-files", "-st"), project.git("status", "-s")];
  const { ok } = await shellIn(project.dir, DENY);
  for (const options of [{ readOnly: true }, WRITE]) {
    const all = await ok(`${EVERY_OBJECT}; git log -p --all; git diff HEAD`, options);
    expect(all).not.toContain("ROW");
    expect(all).toContain("-one\n+two");
    expect(all).toContain("no ref");
    expect(await ok("ls .git/objects/pack; git diff; git blame -s a.txt", options)).toMatch(
      /^\w+ 1\) two\n$/,
    );
  }
  expect([project.git("ls-files", "-st"), project.git("status", "-s")]).toEqual([index, status]);

  await ok("echo x > a.txt; git checkout -q a.txt; grep two a.txt", WRITE);
  await ok("echo three > a.txt; git add -A && git commit -qm Mine && git gc -q --prune=now", WRITE);
  project.git("fsck", "--full");
  expect(project.git("show", "HEAD:a.txt", "HEAD:customers/é.csv")).toBe("three\nROW staged\n");

  // As a hook would, outside the sandbox.
  commit(project, { "a.txt": "four\n", "customers/later.csv": "ROW later\n" });
  const later = await ok(`git show; ${EVERY_OBJECT}`);
  expect([later.includes("+four"), later.includes("ROW")]).toEqual([true, false]);
});

test("it holds in a shallow clone, a borrowing one, a worktree and a submodule", async () => {
  const [origin, parent] = [withRows(), repository()];
  parent.git("clone", "-q", "--depth=1", `file://${origin.dir}`, "shallow");
  parent.git("clone", "-q", "--shared", origin.dir, "shared");
  origin.git("worktree", "add", "-q", parent.path("tree"));
  const outer = repository();
  outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin.dir, "lib");
  outer.git("clone", "-q", origin.dir, "nested");
  const places = ["shallow", "shared", "tree"].map((name) => [parent.path(name), "."]);
  for (const [workspace, below] of [...places, [outer.dir, "lib"], [outer.dir, "nested"]]) {
    const { ok } = await shellIn(workspace, DENY);
    const seen = await ok(`cd ${below}; git status -s; git log -p; ${EVERY_OBJECT}`);
    expect(seen, `${workspace} ${below}`).toMatch(/^commit .*\+two/s);
    expect(seen).not.toContain("ROW");
  }
});

test("a denied file is hidden under its former names, but not a file that took one of them", async () => {
  const rows = (last) => `${"ROW as before\n".repeat(20)}ROW ${last}\n`;
  const project = repository({ "first.csv": rows(1), "other.txt": "other one\n" });
  commit(project, { "first.csv": rows(2), "other.txt": "other two\n" });
  project.git("mv", "first.csv", "second.csv");
  commit(project, {});
  project.git("rm", "-q", "second.csv", "other.txt");
  commit(project, { "customers/third.csv": rows(3) });
  for (const text of ["new one\n", "new two\n"]) commit(project, { "second.csv": text });
  const seen = await (await shellIn(project.dir, DENY)).ok(`git log -p; ${EVERY_OBJECT}`);
  expect(seen).not.toContain("ROW");
  expect(seen).toMatch(/-new one\n\+new two.*-other one\n\+other two/s);
});

test("a deleted .env is hidden in every commit, and a policy that hides none gets the real objects", async () => {
  const project = repository({ ".env": "ROW 1\n", ".env.example": "KEY=\n" });
  commit(project, { ".env": "ROW 2\n" });
  rmSync(project.path(".env"));
  commit(project, {});
  const later = "commit refs/heads/later\ncommitter A <a@example.com> 4000000000 +0000\ndata 0\n";
  execFileSync("git", ["fast-import", "--quiet"], { cwd: project.dir, input: later.repeat(500) });
  const log = await (await shellIn(project.dir, { policy: "extends: [inspect]" })).ok("git log -p");
  expect([log.includes("+KEY="), log.includes("ROW")]).toEqual([true, false]);

  const { shell, ok } = await shellIn(repository({ ".env.example": "" }).dir, {
    policy: "extends: [inspect]",
  });
  await ok("test ! -e .git/objects/info/alternates");
  expect(readdirSync(shell.folder).join()).not.toContain("history");
});

testWith(
  "git",
  "lfs",
  "version",
)("what Git LFS keeps of a denied file is blank", async () => {
  const project = repository({ ".gitattributes": "*.bin filter=lfs -text\n" });
  project.git("lfs", "install", "--local");
  commit(project, { "customers/a.bin": "ROW\n", "b.bin": "shown\n" });
  const { ok } = await shellIn(project.dir, DENY);
  expect((await ok("cat .git/lfs/objects/*/*/*", WRITE)).trim()).toBe("shown");
});

test("a repository that git cannot read is refused at the start", async () => {
  const project = repository({ "customers/a": "ROW" });
  const tree = project.git("rev-parse", "HEAD:customers").trim();
  rmSync(project.path(`.git/objects/${tree.slice(0, 2)}/${tree.slice(2)}`));
  await expect(shellIn(project.dir, DENY)).rejects.toThrow("Denied files cannot be hidden");
});

LANDLOCK[2]("Landlock is refused, and commands that only read need no sandbox for it", async () => {
  const { dir } = withRows();
  await expect(shellIn(dir, { ...DENY, settings: { sandbox: "confined" } })).rejects.toThrow(
    /cannot hide customers\/.*committed and denied/,
  );
  const options = { ...DENY, settings: { sandbox: "auto" }, onlyReads: true };
  const { shell, ok } = await shellIn(dir, options);
  const seen = await ok(`git log -p --all; git diff HEAD; ${EVERY_OBJECT}`);
  expect([shell.kind, seen.includes("+two"), seen.includes("ROW")]).toEqual(["none", true, false]);
});

test("the committed file that a hidden link leads to is hidden too", async () => {
  const project = repository({ "settings/dev": "ROW\n" });
  symlinkSync("settings/dev", project.path(".env"));
  const { ok } = await shellIn(project.dir, { policy: "extends: [inspect]" });
  expect(await ok("git diff; git log -p")).not.toContain("ROW");
});
