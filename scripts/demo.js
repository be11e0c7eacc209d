import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const task = "Change the title in src/App.vue from Hello to 你好";
const project = mkdtempSync(join(tmpdir(), "checkrein-demo-"));

function show(program, ...args) {
  const { status, error } = spawnSync(program, args, { cwd: project, stdio: "inherit" });
  if (status !== 0) throw error ?? new Error(`${program} exited with ${status}`);
}

try {
  cpSync("examples/demo/project", project, { recursive: true });
  show("git", "init", "--quiet", "--initial-branch=main");
  show("git", "add", "--all");

  console.log("This demo is offline. The model's replies and token counts are scripted;");
  console.log("the policy, the tools and the change tracking really run.\n");
  console.log(`$ agent run --task "${task}" --policy ci.yaml --replay scripted-session.jsonl`);
  const replay = resolve("examples/demo/scripted-session.jsonl");
  const flags = [
    "--task",
    task,
    "--policy",
    "ci.yaml",
    "--replay",
    replay,
    "--quiet",
    "--no-github",
  ];
  show(process.execPath, resolve("bin/agent.js"), "run", ...flags);

  console.log("\n$ git diff");
  show("git", "--no-pager", "diff");
} finally {
  rmSync(project, { recursive: true, force: true });
}
