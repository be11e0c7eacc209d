import { appendFileSync, existsSync, rmSync } from "node:fs";
import { expect, test as unsandboxed } from "vitest";
import { testWith, testWithSandbox } from "../../support/needs.js";
import { folder, repository } from "../../support/project.js";
import { LANDLOCK, shellIn } from "../support.js";

const test = testWithSandbox();
const WRITE = { grants: { gitWrite: true } };
const SECRET = "fake-credential";
const COMMIT = "echo b > b.txt && git add -A && git commit -qm Second";
const author = (project) => project.git("log", "-1", "--format=%an <%ae> %s").trim();

test(".git is read-only without the grant", async () => {
  const project = repository({ "a.txt": "a" });
  const { sh, ok } = await shellIn(project.dir);
  expect(await ok("echo b > a.txt; git status --short")).toBe(" M a.txt\n");
  for (const command of ["git add a.txt", "git branch b", "mv .git old"]) {
    expect((await sh(command)).exitCode, command).toBeGreaterThan(0);
  }
});

for (const [sandbox, check] of [
  ["required", test],
  ["confined", LANDLOCK[2]],
  ["off", unsandboxed],
]) {
  check(`sandbox ${sandbox}: a commit needs no identity, and keeps one that is set`, async () => {
    const project = repository();
    await (await shellIn(project.dir, { settings: { sandbox } })).ok(COMMIT, WRITE);
    expect(author(project)).toBe("checkrein <checkrein@localhost> Second");

    const home = folder({ ".gitconfig": '[user]\nname = "A \\"B\\" C"\nemail = a@example.com\n' });
    const { ok } = await shellIn(project.dir, { settings: { sandbox }, env: { HOME: home.dir } });
    await ok("git commit --allow-empty -qm Third", WRITE);
    expect(author(project)).toBe('A "B" C <a@example.com> Third');
  });

  check(
    `sandbox ${sandbox}: a commit takes no file of ours, nor one the user ignores`,
    async () => {
      for (const files of [
        { ".config/git/ignore": ".idea" },
        { ".gitconfig": "[core]\nexcludesFile = ~/ignored\n", ignored: ".idea\n" },
      ]) {
        const project = repository();
        for (const name of ["logs/a [1].jsonl", ".idea/x"]) project.write(name, "x");
        const ownFiles = new Set();
        const env = { HOME: folder(files).dir };
        const { ok } = await shellIn(project.dir, { settings: { sandbox }, env, ownFiles });
        await ok("git status", WRITE);
        ownFiles.add(project.path("logs/a [1].jsonl"));
        await ok(COMMIT, WRITE);
        expect(project.git("ls-files")).toBe("b.txt\n");
      }
    },
  );

  check(`sandbox ${sandbox}: a commit starts no upkeep that would be killed half way`, async () => {
    const project = repository();
    const { ok } = await shellIn(project.dir, { settings: { sandbox } });
    const trace = await ok("GIT_TRACE=1 git commit --allow-empty -qm Second", WRITE);
    expect(trace).toContain("git commit");
    expect(trace).not.toMatch(/git (maintenance|gc)/);
  });
}

test("a branch starts from a remote one without an error", async () => {
  const project = folder();
  project.git("clone", "-q", repository().dir, ".");
  const { ok } = await shellIn(project.dir);
  expect(await ok("git switch -qc fix origin/main", WRITE)).toBe("");
});

test("with the grant, nothing that makes git run a program can be changed", async () => {
  const [project, library] = [repository(), repository({ "a.txt": "a" })];
  project.git("-c", "protocol.file.allow=always", "submodule", "add", library.dir, "lib/x");
  rmSync(project.path(".git/hooks"), { recursive: true, force: true });
  const { sh, ok } = await shellIn(project.dir);
  for (const command of [
    "git config core.fsmonitor x",
    "mkdir -p .git/hooks && touch .git/hooks/pre-commit",
    "git -C lib/x config core.fsmonitor x",
    "mv .git/modules .git/old",
  ]) {
    expect((await sh(command, WRITE)).exitCode, command).toBeGreaterThan(0);
  }
  await ok("echo ../elsewhere > .git/commondir", WRITE);
  expect(existsSync(project.path(".git/commondir"))).toBe(false);
});

test("git sees its config, includes too, without credentials", async () => {
  const [project, library] = [repository(), repository({ "a.txt": "a" })];
  const header = `[http "https://example.com/"]\nextraheader = AUTHORIZATION: basic ${SECRET}\n`;
  const temp = folder({ "credentials.config": `${header}[alias]\nst = status\n` });
  const home = folder({ ".gitconfig": `${header}[commit]\ngpgsign = true\n` });
  project.git("-c", "protocol.file.allow=always", "submodule", "add", library.dir, "lib");
  project.git("clone", "-q", library.dir, "second");
  project.git("remote", "add", "origin", `https://x:${SECRET}@example.com/a.git`);
  project.git("config", `url.https://${SECRET}@example.com/.insteadOf`, "git@example.com:");
  project.git(
    "config",
    `includeIf.gitdir:${project.path(".git")}.path`,
    temp.path("credentials.config"),
  );
  project.git("config", "include.path", "more.config");
  for (const file of [".git/more.config", ".git/modules/lib/config", "second/.git/config"]) {
    appendFileSync(project.path(file), header);
  }
  const { sh, ok } = await shellIn(project.dir, { env: { HOME: home.dir } });
  expect(await ok("git remote get-url origin")).toBe("https://example.com/a.git\n");
  await ok("git st && git -C lib status && git -C second log");
  expect(await ok("git config --list")).not.toContain(SECRET);
  expect((await sh(`grep -rl ${SECRET} . ~`)).output).toBe("");
  await ok("git commit -qm Unsigned", WRITE);
});

test("hidden files are neither shown by git diff nor changed by git add", async () => {
  const tracked = { ".env": SECRET, "odd [1] *.key": SECRET, "vault/a": SECRET };
  const project = repository({ ...tracked, "a.txt": "a" });
  project.write(".env.local", SECRET);
  const hidden = [".env", "odd [1] *.key", "vault", ".env.local"];
  const { ok } = await shellIn(project.dir, { hidden });
  expect(await ok("git diff 2>/dev/null; git status --short 2>/dev/null")).toBe("");
  await ok(COMMIT, WRITE);
  expect(project.git("show", "--name-status", "--format=")).toBe("A\tb.txt\n");
  expect(project.git("status", "--short")).toBe("?? .env.local\n");
});

test("where a rule shows the real home, hidden files and the identity still hold", async () => {
  const [project, home] = [repository({ ".env": SECRET }), folder()];
  const { ok } = await shellIn(project.dir, {
    env: { HOME: home.dir },
    hidden: [".env"],
    outside: [{ path: home.dir, access: "write", isFolder: true }],
  });
  expect(await ok(`touch ~/a; git diff; ${COMMIT}`, WRITE)).toBe("");
  expect(project.git("show", "--format=%an", "--name-only")).toBe("checkrein\n\nb.txt\n");
  expect(existsSync(home.path("a"))).toBe(true);
});

test("a linked worktree works, and its main checkout is not seen", async () => {
  const main = repository({ "a.txt": "a" });
  const tree = folder().path("tree");
  main.git("worktree", "add", "-q", "-b", "side", tree);
  const { sh, ok } = await shellIn(tree);
  await ok(`git status && test ! -e ${main.path("a.txt")}`);
  await ok(COMMIT, WRITE);
  expect(main.git("log", "-1", "--format=%s", "side")).toBe("Second\n");
  for (const file of [".git", main.path(".git/worktrees/tree/commondir")]) {
    expect((await sh(`echo x > ${file}`, WRITE)).exitCode).toBe(1);
  }
});

test("around a sub-folder the repository is read-only, and commits work", async () => {
  const project = repository({ "api/a.txt": "a", "shared.txt": "s", ".env": SECRET });
  const { sh, ok } = await shellIn(project.path("api"), { hidden: ["../.env"] });
  expect((await ok("cat ../shared.txt ../.env")).trim()).toBe("s");
  expect((await sh("touch ../b.txt")).exitCode).toBe(1);
  await ok(COMMIT, WRITE);
  expect(project.git("show", "--name-only", "--format=")).toBe("api/b.txt\n");
});

test("a clone that borrows its objects works", async () => {
  const [mirror, parent] = [repository({ "a.txt": "a" }), folder()];
  parent.git("clone", "-q", "--shared", mirror.dir, "clone");
  const { ok } = await shellIn(parent.path("clone"));
  expect(await ok("git show HEAD:a.txt")).toBe("a");
});

test("unprotect gives back the credentials, or a writable .git, but never the hooks", async () => {
  const project = repository();
  project.git("config", "http.extraheader", SECRET);
  const open = (lifted) =>
    shellIn(project.dir, { policy: `allow: [{ write: "**" }]\nunprotect: [${lifted}]` });
  const [plain, config, all] = [await open(""), await open(".git/config"), await open(".git/**")];
  expect((await plain.sh("git config http.extraheader || git branch a")).exitCode).toBe(128);
  expect(await config.ok("git config http.extraheader")).toBe(`${SECRET}\n`);
  await all.ok("git branch a && ! git config http.extraheader && ! touch .git/hooks/pre-commit");
});

test("stash, restore and reset work beside hidden and sealed files, and spare them", async () => {
  const project = repository({
    "a.txt": "a",
    ".env": SECRET,
    "vault/key": SECRET,
    "ci/x.yml": "x",
  });
  project.write(".env.local", SECRET);
  const { ok } = await shellIn(project.dir, {
    hidden: [".env", ".env.local", "vault"],
    sealed: ["ci"],
  });
  for (const undo of [
    "stash -q",
    "stash -qu",
    "restore .",
    "checkout -q -- .",
    "reset -q --hard",
  ]) {
    expect(await ok(`echo b > a.txt && git ${undo} && cat a.txt`, WRITE), undo).toBe("a");
  }
  expect(await ok("ls vault")).toBe("");
  expect(await ok("git stash pop -q && git status --short", WRITE)).toBe(" M a.txt\n");
  expect(project.git("status", "--short")).toBe(" M a.txt\n?? .env.local\n");
});

test("the model hears of a read-only .git only when a command met it", async () => {
  const { sh } = await shellIn(repository().dir);
  expect((await sh("git branch a")).notes.join()).toContain("without write access to .git");
  expect((await sh("git status; false")).notes).toEqual([]);
  expect((await sh("touch .git/hooks/x", WRITE)).notes).toEqual([]);
});

test("the model is told what to do where git meets a protected file", async () => {
  const project = repository();
  project.write("ci.yaml", "a");
  project.git("add", "-A");
  project.git("commit", "-qm", "Add");
  const { sh, ok } = await shellIn(project.dir, { sealed: ["ci.yaml"] });
  expect((await sh("git config a.b c", WRITE)).notes.join()).toContain("git -c");
  expect((await sh("git checkout HEAD~", WRITE)).notes.join()).toContain("git worktree add");
  await sh("git checkout -f main", WRITE);
  expect(await ok("git worktree add -q /tmp/old HEAD~ && git status -sb", WRITE)).toBe("## main\n");
});

testWith(
  "bwrap",
  "--unshare-all",
  "--ro-bind",
  "/",
  "/",
  "--dev",
  "/dev",
  "git",
  "lfs",
  "version",
)("Git LFS compares files while .git is read-only, and stores them with the grant", async () => {
  const project = repository({ ".gitattributes": "*.bin filter=lfs -text\n" });
  project.git("lfs", "install", "--local");
  project.write("a.bin", "large");
  project.git("add", "-A");
  project.git("commit", "-qm", "Add");
  const { ok } = await shellIn(project.dir);
  expect(await ok("touch a.bin; git status --short")).toBe("");
  expect(await ok("echo LARGE > a.bin; git diff --name-only")).toBe("a.bin\n");
  await ok("git commit -qam Change; git checkout -q HEAD~ -- a.bin", WRITE);
  expect([project.read("a.bin"), project.git("lfs", "fsck")]).toEqual([
    "large",
    "Git LFS fsck OK\n",
  ]);
});

test("a folder that holds a protected file stays, and the command is told why", async () => {
  const project = repository({ "app/keep": "a" });
  const { sh } = await shellIn(project.dir, { sealed: ["app/keep"] });
  expect((await sh("git mv app web", WRITE)).notes.join()).toContain("nor can a folder");
});
