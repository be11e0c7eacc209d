// Makes the code cache for the Node that runs this, unless there is one. It needs no node_modules.
// V8 caches the functions that have run, so this runs one small job, in a temporary folder and
// against a script on loopback. A cache of every function is twice the size and slower to load.
const { spawnSync } = require("node:child_process");
const { existsSync, mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { cacheFile, start } = require("../bin/bundle.js");

const REPLIES = [
  { type: "tool_use", id: "1", name: "Read", input: { file_path: "a.txt" } },
  {
    type: "tool_use",
    id: "2",
    name: "Edit",
    input: { file_path: "a.txt", old_string: "a", new_string: "b" },
  },
  { type: "tool_use", id: "3", name: "Bash", input: { command: "cat a.txt | head -1" } },
  { type: "text", text: "Done." },
];

if (!existsSync(cacheFile)) {
  const server = createServer((request, response) => {
    request.resume().on("end", () => response.end(streamOf(REPLIES.shift())));
  });
  server.unref().listen(0, "127.0.0.1", () => record(server.address().port));
}

/** In this very process, since the action waits for it. */
function record(port) {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-build-"));
  process.chdir(folder);
  for (const name of Object.keys(process.env)) if (name !== "PATH") delete process.env[name];
  process.env.ANTHROPIC_API_KEY = "not-a-real-key";
  process.env.ANTHROPIC_BASE_URL = `http://127.0.0.1:${port}`;
  writeFileSync("a.txt", "a\n");
  writeFileSync("ci.yaml", "version: 1\nextends: [inspect]\nallow:\n  - write: a.txt\n");
  // Git is optional for a run, and so for a build.
  spawnSync("git", ["init", "--template="]);
  spawnSync("git", ["add", "."]);
  process.argv.push("run", "--task=Edit", "--policy=ci.yaml", "--max-retries=0", "--quiet");
  const script = start();
  process.on("exit", () => {
    writeFileSync(cacheFile, script.createCachedData());
    rmSync(folder, { recursive: true, force: true });
  });
}

function streamOf({ text, input, ...block }) {
  const delta = text
    ? { type: "text_delta", text }
    : { type: "input_json_delta", partial_json: JSON.stringify(input) };
  const events = [
    { type: "message_start", message: { usage: { input_tokens: 1, output_tokens: 1 } } },
    {
      type: "content_block_start",
      index: 0,
      content_block: { ...block, ...(text ? { text: "" } : { input: {} }) },
    },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: text ? "end_turn" : "tool_use" }, usage: {} },
    { type: "message_stop" },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
}
