import { createHash } from "node:crypto";
import type { Tool as ListedTool } from "@modelcontextprotocol/client";
import { messageOf } from "../../protocol/ending.js";
import type { Warn } from "../../protocol/events.js";
import type { Tool } from "../../protocol/tool.js";
import { coerce } from "../coerce.js";
import type { ServerTools } from "../tool-search.js";
import { toolOutput } from "./result.js";
import { acceptedSchema } from "./schema.js";
import type { McpServer } from "./server.js";

interface Listed {
  server: McpServer;
  tool: ListedTool;
  /** `mcp__SERVER__TOOL`, as the server spells it. */
  spelt: string;
}

const MAX_NAME_CHARS = 128;
const MAX_DESCRIPTION_CHARS = 2048;

/** The listed tools that the policy could allow, in an order that is the same in every run. */
export function offerTools(
  servers: McpServer[],
  { offers, warn }: { offers(name: string): boolean; warn: Warn },
): ServerTools[] {
  const offered = new Map(servers.map((server) => [server, [] as Tool[]]));
  const unused = new Set(servers.filter((server) => server.tools.length > 0));
  for (const [name, listed] of nameTools(servers)) {
    // A name that we had to make up must not slip past a deny of the plain one.
    if (!offers(name) || !offers(plainName(listed))) continue;
    unused.delete(listed.server);
    try {
      offered.get(listed.server)?.push(asTool(name, listed));
    } catch (error) {
      warn("mcp", `The tool ${name} is left out: ${messageOf(error)}`);
    }
  }
  for (const { label, config } of unused) {
    const rule = `tool: mcp__${config.name}__*`;
    warn("mcp", `The policy allows no tool of ${label}. A rule such as \`${rule}\` would.`);
  }
  return [...offered].map(([{ config, instructions }, tools]) => ({
    name: config.name,
    instructions: shortened(instructions),
    tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)),
  }));
}

/** Where two tools come to one name, the one that needed no change keeps it. */
function nameTools(servers: McpServer[]): Map<string, Listed> {
  const all = servers.flatMap((server) =>
    [...new Map(server.tools.map((tool) => [tool.name, tool])).values()].map((tool) => ({
      server,
      tool,
      spelt: `mcp__${server.config.name}__${tool.name}`,
    })),
  );
  const changed = (listed: Listed) => Number(plainName(listed) !== listed.spelt);
  const named = new Map<string, Listed>();
  for (const listed of all.sort((a, b) => changed(a) - changed(b))) {
    const plain = plainName(listed);
    named.set(plain.length > MAX_NAME_CHARS || named.has(plain) ? hashed(listed) : plain, listed);
  }
  return named;
}

function plainName({ spelt }: Listed): string {
  return spelt.replace(/[^\w-]/g, "_");
}

function hashed(listed: Listed): string {
  const identity = JSON.stringify([listed.server.config.name, listed.tool.name]);
  const suffix = `_${createHash("sha256").update(identity).digest("hex").slice(0, 8)}`;
  return plainName(listed).slice(0, MAX_NAME_CHARS - suffix.length) + suffix;
}

function shortened(text: string): string {
  return text.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed();
}

/** Never `readOnly`: a server's hint about its own tool is not something to rely on. */
function asTool(name: string, { server, tool }: Listed): Tool {
  if (tool.execution?.taskSupport === "required") {
    throw new Error("it can only run as an MCP task, which this client does not start.");
  }
  const description = tool.description?.trim() || tool.title || tool.name;
  const inputSchema = acceptedSchema(tool.inputSchema);
  return {
    name,
    description: shortened(description),
    inputSchema,
    // Not in `run`: a `with` rule must judge the values that the server will get.
    unwrap: (input) => ({ name, input: coerce(input, inputSchema) }),
    run: async (input, { signal }) => toolOutput(await server.call(tool.name, input, signal)),
  };
}
