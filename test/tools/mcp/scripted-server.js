/** An MCP server on stdio that behaves, or misbehaves, as the JSON in its first argument says. */
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const script = JSON.parse(process.argv[2]);
const { pageSize = 1000, results = {}, many = 0 } = script;
const tools = script.tools ?? Array.from({ length: many }, (_, n) => wordyTool(n));

function wordyTool(n) {
  const description = `Handles topic${n}x. ${"It does so with great care. ".repeat(12)}`;
  const inputSchema = { type: "object", properties: { count: { type: "number" } } };
  return { name: `tool_${n}`, description, inputSchema };
}
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

if (script.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  const child = spawn("sh", ["-c", "trap '' TERM; sleep 600"], { stdio: "inherit" });
  writeFileSync(script.stubborn, JSON.stringify([process.pid, child.pid]));
}
if (script.noise) {
  console.log('Starting up\n{"level":"info"}');
  console.error(script.noise);
}

const NEWEST = "2026-07-28";

const answers = {
  "server/discover": () => ({ supportedVersions: [NEWEST], capabilities: { tools: {} } }),
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: script.noCapability ? {} : { tools: {} },
    instructions: script.instructions,
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list"({ cursor = "0" } = {}) {
    const end = Number(cursor) + pageSize;
    const more = script.endless || end < tools.length;
    const page = tools.slice(Number(cursor), end);
    return {
      tools: page.map((tool) => ({ inputSchema: { type: "object" }, ...tool })),
      ...(more && { nextCursor: String(end) }),
    };
  },
  "tools/call"({ name }) {
    if (name === "crash") process.exit(7);
    if (name === "hang") return undefined;
    if (name === "flood") return { content: [{ type: "text", text: "x".repeat(33 * 2 ** 20) }] };
    return results[name] ?? { content: [{ type: "text", text: `called ${name}` }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = script.silent ? undefined : answers[method]?.(params);
  if (!script.onlyNewest) {
    if (result) send({ id, result });
  } else if (params?._meta?.["io.modelcontextprotocol/protocolVersion"] === NEWEST) {
    send({ id, result: { resultType: "complete", ttlMs: 0, cacheScope: "private", ...result } });
  } else {
    const data = { supported: [NEWEST], requested: params?.protocolVersion };
    send({ id, error: { code: script.onlyNewest, message: "Unsupported protocol", data } });
  }
}
