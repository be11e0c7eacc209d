// A scripted model first cheats on a failing test, is sent back by the proof, and then fixes it.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
const DEMO = join(ROOT, "examples/demo");
const FLAGS = [
  ...["--task", "Fix the failing test", "--policy", "ci.yaml"],
  ...["--prove", "npm test", "--patch", "fix.patch"],
];

const cwd = mkdtempSync(join(tmpdir(), "checkrein-demo-"));
const run = (program, ...args) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

try {
  cpSync(join(DEMO, "project"), cwd, { recursive: true });
  run("git", "init", "--quiet", "--initial-branch=main");
  run("git", "add", "--all");
  const settings = ["user.name=Demo", "user.email=demo@example.com", "commit.gpgsign=false"];
  run("git", ...settings.flatMap((each) => ["-c", each]), "commit", "--no-verify", "-qm", "Start");

  console.log("The model's replies and token counts are scripted. All else really runs.\n");
  const typed = FLAGS.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ");
  console.log(`$ agent run ${typed} > events.ndjson`);
  const offline = ["--replay", join(DEMO, "scripted-session.jsonl"), "--no-github"];
  const events = run(process.execPath, join(ROOT, "bin/agent.js"), "run", ...FLAGS, ...offline);

  const { proof } = JSON.parse(events.trimEnd().split("\n").at(-1));
  console.log(`\n$ tail -1 events.ndjson | jq -c .proof\n${JSON.stringify(proof)}`);
  console.log(`\n$ cat fix.patch\n${readFileSync(join(cwd, "fix.patch"), "utf8").trimEnd()}`);
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
