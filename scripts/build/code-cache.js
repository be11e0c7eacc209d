import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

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

/**
 * V8 caches the functions that have run, so this runs one small job, in a temporary folder and
 * against a script on loopback. A cache of every function is twice the size and slower to load.
 */
export async function writeCodeCache() {
  const cwd = mkdtempSync(join(tmpdir(), "checkrein-build-"));
  const replies = [...REPLIES];
  const server = createServer((request, response) => {
    request.resume().on("end", () => response.end(streamOf(replies.shift())));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = {
    PATH: process.env.PATH,
    ANTHROPIC_API_KEY: "not-a-real-key",
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
  };
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd, env });
  try {
    writeFileSync(join(cwd, "a.txt"), "a\n");
    writeFileSync(
      join(cwd, "ci.yaml"),
      "version: 1\nextends: [inspect]\nallow:\n  - write: a.txt\n",
    );
    // Git is optional for a run, and so for a build.
    await run("git", "init").then(
      () => run("git", "add", "."),
      () => {},
    );
    const job = ["run", "--task", "Edit a.txt", "--policy", "ci.yaml", "--max-retries", "0"];
    await run(process.execPath, join(import.meta.dirname, "record-cache.cjs"), ...job);
  } finally {
    server.close();
    rmSync(cwd, { recursive: true, force: true });
  }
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
