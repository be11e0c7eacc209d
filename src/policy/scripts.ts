import { resolve } from "node:path";
import { isFile } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import type { Policy } from "./policy.js";

const PROJECT_DIR = /"?\$(\{CLAUDE_PROJECT_DIR\}|CLAUDE_PROJECT_DIR\b)"?/g;
const SCRIPT_NAME = /\.(sh|bash|[cm]?[jt]s|py|rb|pl|php)$/;

/** The files that hooks and MCP servers name. They run outside the sandbox. */
export function scriptsOf({ settings: { hooks, mcp }, workspace }: Policy) {
  const programs = [
    ...hooks.map((hook) => ({ ...hook, owner: `the ${hook.event} hook` })),
    ...mcp.flatMap((server) =>
      server.type === "stdio" ? [{ ...server, owner: `the MCP server "${server.name}"` }] : [],
    ),
  ];
  return programs.flatMap(({ command, args, owner, at }) => {
    const words = [command, ...(args ?? [])].map((word) => word.replace(PROJECT_DIR, "."));
    const names = args ? words : wordsOf(words.join(" "));
    return names
      .map((name) => resolve(workspace, name))
      .filter((path) => isFile(path) || SCRIPT_NAME.test(path))
      .map((path) => ({ path: resolveLinks(path), owner, at }));
  });
}

/** The words of a shell command, without the files that its output is redirected to. */
function wordsOf(command: string): string[] {
  const words = command.replace(/>+\s*\S+/g, "").match(/("[^"]*"|'[^']*'|[^\s;&|<()"'])+/g) ?? [];
  return words.map((word) => word.replace(/["']/g, ""));
}
