import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A temporary folder with these files in it, removed when the test ends. */
export function folder(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "checkrein-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const project = {
    dir,
    path: (name) => join(dir, name),
    read: (name) => readFileSync(join(dir, name), "utf8"),
    write(name, content) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), content);
    },
    git: (...args) =>
      execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
        cwd: dir,
        encoding: "utf8",
        stdio: "pipe",
      }),
  };
  for (const [name, content] of Object.entries(files)) project.write(name, content);
  return project;
}

/** The same, as a git repository with the files committed on `main`. */
export function repository(files = {}) {
  const project = folder(files);
  project.git("init", "-q", "-b", "main");
  project.git("add", "-A");
  project.git("commit", "-q", "--allow-empty", "-m", "Start");
  return project;
}
