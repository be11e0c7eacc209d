import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { arePlain, writeFirstCommit } from "./first-commit.js";

/** Without the last, each commit and fetch would start a process that looks for chores. */
const GIT_SETTINGS = ["user.name=Test", "user.email=test@example.com", "maintenance.auto=false"];
const GIT_FLAGS = GIT_SETTINGS.flatMap((each) => ["-c", each]);

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** A temporary folder with these files in it, removed when the test ends. */
export function folder(files = {}, parent = tmpdir()) {
  const dir = realpathSync(mkdtempSync(join(parent, "checkrein-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const output = (program, args) =>
    execFileSync(program, args, { cwd: dir, encoding: "utf8", stdio: "pipe" });
  const project = {
    dir,
    path: (name) => join(dir, name),
    read: (name) => readFileSync(join(dir, name), "utf8"),
    write(name, content) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), content);
    },
    git: (...args) => output("git", [...GIT_FLAGS, ...args]),
    /** Several git commands from one shell, which starts a process far faster than a worker does. */
    gitSteps(...steps) {
      const lines = steps.map((args) => ["git", ...GIT_FLAGS, ...args].map(quoted).join(" "));
      return output("sh", ["-ec", lines.join("\n")]);
    },
  };
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  return project;
}

/** The same, as a git repository with the files committed on `main`. */
export function repository(files = {}, parent = tmpdir()) {
  const project = folder(files, parent);
  startGit(project, ".git");
  if (arePlain(files)) writeFirstCommit(project, Object.keys(files));
  else project.gitSteps(["add", "-A"], ["commit", "-q", "--allow-empty", "-m", "Start"]);
  return project;
}

/** What `git init -b main` makes, without the sample hooks and the cost of a process. */
export function startGit(project, at) {
  for (const name of ["hooks", "objects/info", "objects/pack", "refs/heads", "refs/tags"])
    mkdirSync(project.path(`${at}/${name}`), { recursive: true });
  project.write(`${at}/HEAD`, "ref: refs/heads/main\n");
  project.write(`${at}/info/exclude`, "");
  project.write(`${at}/config`, `[core]\n\trepositoryformatversion = 0\n\tbare = ${at === "."}\n`);
}
