import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "checkrein-bench-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const POLICY = `version: 1
extends: [inspect]
sandbox: required
allow:
  - write: src/**
`;

export const emptyFolder = () => mkdtempSync(join(scratch, "d"));

/** A git repository with a policy and these files, all committed. */
export function repository(files) {
  const dir = emptyFolder();
  for (const [name, content] of Object.entries({ "ci.yaml": POLICY, ...files })) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  const config = ["user.name=Bench", "user.email=bench@example.com", "gc.auto=0"];
  const git = (...args) =>
    execFileSync("git", [...config.flatMap((pair) => ["-c", pair]), ...args], { cwd: dir });
  git("init", "-q", "-b", "main");
  git("add", "-A");
  git("commit", "-q", "-m", "Start");
  return dir;
}
