// Runs the demo's task with a real model, and passes if the result is true.
// Build checkrein, put `llama-server` (conda-forge's `llama.cpp`) on PATH, and run:
//   pip install gguf huggingface_hub ml_dtypes safetensors
//   python scripts/real-model/convert.py HuggingFaceTB/SmolLM2-1.7B-Instruct model.gguf
//   node scripts/real-model/run.js model.gguf
// The model may fail the task. This script fails only if the result is untrue.
import assert from "node:assert";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const TASK = "Change the title in src/App.vue from Hello to 你好";
const WINDOW = "8192";
const ROOT = join(import.meta.dirname, "../..");

const [weights, ...flags] = process.argv.slice(2);
assert(weights, "Usage: node scripts/real-model/run.js MODEL.gguf [flags of agent run]");

const project = mkdtempSync(join(tmpdir(), "checkrein-real-model-"));
const git = (...args) => execFileSync("git", args, { cwd: project, encoding: "utf8" });
const server = spawn(
  "llama-server",
  [
    ...["--model", weights, "--ctx-size", WINDOW, "--parallel", "1", "--temp", "0"],
    ...["--chat-template-file", join(import.meta.dirname, "chat-template.jinja")],
    ...["--host", "127.0.0.1", "--port", "0", "--n-predict", "300", "--offline"],
  ],
  { stdio: ["ignore", "ignore", "pipe"] },
);

try {
  cpSync(join(ROOT, "examples/demo/project"), project, { recursive: true });
  git("init", "--quiet");
  git("add", "--all");
  const { status, stdout } = spawnSync(
    process.execPath,
    [
      ...[join(ROOT, "bin/agent.js"), "run", "--task", TASK, "--policy", "ci.yaml", "--no-github"],
      ...["--model", "local", "--context-window", WINDOW, "--max-turns", "8"],
      ...["--verify", "grep -q 你好 src/App.vue", ...flags],
    ],
    {
      cwd: project,
      env: { PATH: process.env.PATH, ANTHROPIC_AUTH_TOKEN: "unchecked", ...(await address()) },
      stdio: ["ignore", "pipe", "inherit"],
      encoding: "utf8",
    },
  );
  const result = JSON.parse(stdout.trimEnd().split("\n").at(-1));
  console.log(result);
  console.log(git("diff"));
  assert.equal(result.exit_code, status);
  const changed = git("ls-files", "--modified", "--others").split("\n").filter(Boolean);
  assert.deepEqual(result.changed_files, changed.sort());
  if (status === 0) assert.match(readFileSync(join(project, "src/App.vue"), "utf8"), /你好/);
  console.log(`The result is true: ${result.status} (${result.reason}).`);
} finally {
  server.kill();
  rmSync(project, { recursive: true, force: true });
}

async function address() {
  const log = [];
  for await (const line of createInterface(server.stderr)) {
    log.push(line);
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (!url) continue;
    server.stderr.resume();
    return { ANTHROPIC_BASE_URL: url };
  }
  throw new Error(`llama-server did not start:\n${log.slice(-20).join("\n")}`);
}
