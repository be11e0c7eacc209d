/**
 * Tools on demand. A search returns definitions as its result and `ToolCall` stands in for the real
 * call, so the list of tools never changes: the prompt cache holds, on any provider.
 */
import * as z from "zod/mini";
import { isJsonObject } from "../protocol/messages.js";
import { MAX_RESULT_CHARS, type Tool } from "../protocol/tool.js";
import { orUndefined } from "../util/or-undefined.js";
import { oneLine } from "../util/text.js";
import { defineTool } from "./define.js";

/** Below these sizes, a turn spent on searching costs more than sending all definitions. */
const MAX_UPFRONT_BYTES = 16 * 1024;
const MAX_UPFRONT_TOOLS = 40;
const MAX_INDEX_CHARS = 1800;
const USUAL_RESULTS = 5;

export interface ServerTools {
  name: string;
  /** What the server tells a model about its tools, or empty. */
  instructions: string;
  tools: Tool[];
}

export type McpOffer = ReturnType<typeof offerServers>;

/** The tools for the model, and a `section` for the system prompt, which may be empty. */
export function offerServers(all: readonly ServerTools[], maySearch: boolean) {
  const servers = all.filter(({ tools }) => tools.length > 0);
  const tools = servers.flatMap((server) => server.tools);
  const bytes = Buffer.byteLength(tools.map(definitionOf).join());
  if (!maySearch || (tools.length <= MAX_UPFRONT_TOOLS && bytes <= MAX_UPFRONT_BYTES)) {
    return { tools, section: instructionsOf(servers).join("\n\n") };
  }
  const deferred = tools.map((tool) => ({ ...tool, deferred: true }));
  return { tools: [...deferred, searchTool(servers), callTool(tools)], section: "" };
}

function searchTool(servers: readonly ServerTools[]): Tool {
  const all = servers.flatMap((server) => server.tools);
  return defineTool({
    name: "ToolSearch",
    description: `Get the definitions of more tools, by keywords or as "select:NAME,NAME". An empty query lists all names. Call them through ToolCall.\n${oneLine(indexOf(servers), MAX_INDEX_CHARS)}`,
    readOnly: true,
    input: z.object({ query: z.string(), max_results: z.optional(z.int().check(z.minimum(1))) }),
    run({ query, max_results = USUAL_RESULTS }) {
      const found = search(all, query, max_results);
      if (found.length === 0) {
        const names = all.map(({ name }) => name).join("\n");
        return query.trim() === "" ? names : `No tool matches. The tools are:\n${names}`;
      }
      const involved = servers.filter(({ tools }) => tools.some((tool) => found.includes(tool)));
      return fitted(found, instructionsOf(involved));
    },
  });
}

function callTool(tools: readonly Tool[]): Tool {
  const tool = defineTool({
    name: "ToolCall",
    description: "Call a tool that ToolSearch found.",
    input: z.object({ name: z.string(), input: z.optional(z.looseObject({})) }),
    // Only a call that could not be unwrapped gets this far.
    run: () => ({ text: "Give a name that ToolSearch found, and its input.", isError: true }),
  });
  return {
    ...tool,
    unwrap({ name, input = {}, ...misplaced }) {
      const given = typeof input === "string" ? orUndefined(() => JSON.parse(input)) : input;
      if (typeof name !== "string" || !name.startsWith("mcp__") || !isJsonObject(given)) return;
      const call = { name, input: { ...misplaced, ...given } };
      return tools.find((each) => each.name === name)?.unwrap?.(call.input) ?? call;
    },
  };
}

/** Each server gets an equal share of the room for its tools' names. */
function indexOf(servers: readonly ServerTools[]): string {
  const share = Math.max(Math.floor(MAX_INDEX_CHARS / servers.length) - 1, 30);
  const lines = servers.map(({ name, tools }) => {
    const prefix = `mcp__${name}__`;
    const names = tools.map((tool) => tool.name.replace(prefix, ""));
    return oneLine(`${prefix}* (${tools.length}): ${names.join(" ")}`, share);
  });
  return lines.join(" ");
}

function search(tools: readonly Tool[], query: string, limit: number): Tool[] {
  const words =
    query
      .toLowerCase()
      .replace(/^\s*select:/, "")
      .match(/[\p{L}\p{N}_-]+/gu) ?? [];
  const isNamed = ({ name }: Tool): boolean =>
    words.some((word) => `__${name.toLowerCase()}`.endsWith(`__${word}`));
  if (/^\s*select:/i.test(query)) return tools.filter(isNamed);
  const scoreOf = (tool: Tool): number => {
    const [name, about] = [tool.name.toLowerCase(), tool.description.toLowerCase()];
    const hits = words.map((word) => (name.includes(word) ? 3 : Number(about.includes(word))));
    return hits.reduce((sum, hit) => sum + hit, isNamed(tool) ? 3 : 0);
  };
  return tools
    .map((tool) => ({ tool, score: scoreOf(tool) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ tool }) => tool);
}

/** As many whole definitions as one result holds: half a schema is of no use. */
function fitted(tools: readonly Tool[], instructions: string[]): string {
  const lines: string[] = [];
  const left: string[] = [];
  let room = MAX_RESULT_CHARS - 2000 - instructions.join().length;
  for (const tool of tools) {
    const definition = definitionOf(tool);
    if (definition.length > room && lines.length > 0) {
      left.push(tool.name);
    } else {
      lines.push(definition);
      room -= definition.length + 2;
    }
  }
  if (left.length > 0) lines.push(oneLine(`No room for these; select them: ${left.join()}`, 1500));
  return [...lines, ...instructions].join("\n\n");
}

function instructionsOf(servers: readonly ServerTools[]): string[] {
  return servers
    .filter(({ instructions }) => instructions !== "")
    .map(({ name, instructions }) => `# From the MCP server ${name}\n\n${instructions}`);
}

function definitionOf({ name, description, inputSchema }: Tool): string {
  return JSON.stringify({ name, description, input_schema: inputSchema });
}
