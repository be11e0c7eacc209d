/** The files that hooks and MCP servers name. These run outside the sandbox. */
import { basename, resolve } from "node:path";
import { fileKind, isFile } from "../util/disk.js";
import { resolveLinks } from "../util/links.js";
import type { Policy } from "./policy.js";
import { analyse } from "./shell/analyse.js";

const PROJECT_DIR =
  /\$(\{(CLAUDE_PROJECT_DIR|PWD)(:-.*?\}*)?\}|(CLAUDE_PROJECT_DIR|PWD)\b|\((pwd|git rev-parse --show-toplevel)\))/g;
const SCRIPT_NAME = /\.(sh|bash|[cm]?[jt]s|py|rb|pl|php)$/;
/** An interpreter, and the options that may stand before its script. */
const RUNS_NEXT =
  /(^| )((ba|da|z|k)?sh|source|node|deno|bun|tsx|ts-node|python[\d.]*|ruby|perl|php|run|^\.)( -\S+( [^-\s]\S*)?)*$/;

/** With these, the file is the project's own, and only checked. */
const CHECKS = / (--check|--test|-n|-m)( |$)/;

/** `isRun` tells a script from a file that may be mere data, as in `eslint src/a.js`. */
export function filesNamedBy({ settings: { hooks, mcp }, workspace }: Policy, ofServers = true) {
  const servers = ofServers ? mcp.filter((server) => server.type === "stdio") : [];
  return [...hooks, ...servers].flatMap(({ command, args }) => {
    const words = [command, ...(args ?? [])].map((word) => word.replace(PROJECT_DIR, "."));
    const commands = args ? [{ words, cwds: [] }] : commandsIn(words.join(" "), workspace);
    return commands.flatMap(({ words, cwds }) =>
      words.flatMap((word, at) => {
        const before = words.slice(0, at).map((each) => basename(each));
        const [runner] = RUNS_NEXT.exec(before.join(" ")) ?? [];
        const isRun = at === 0 ? word.includes("/") : runner !== undefined && !CHECKS.test(runner);
        // A build may make the script later.
        const isToCome = (path: string) => isRun && word.includes("/") && !fileKind(path);
        return [workspace, ...cwds]
          .map((cwd = workspace) => resolve(cwd, word))
          .filter((path) => isFile(path) || SCRIPT_NAME.test(path) || isToCome(path))
          .flatMap((path) => [path, resolveLinks(path)])
          .map((path) => ({ path, isRun }));
      }),
    );
  });
}

/** The hooks' scripts, unless a `write` rule names that very file. */
export function protectedScripts(policy: Policy): string[] {
  const own = policy.allow.paths.filter(({ kind, pattern }) => kind === "write" && !pattern.glob);
  return filesNamedBy(policy, false)
    .filter(({ path, isRun }) => isRun && !own.some(({ pattern }) => pattern.base === path))
    .map(({ path }) => path);
}

function commandsIn(text: string, workspace: string) {
  const { commands, unreadable, fault } = analyse(text, workspace);
  const read = commands.map(({ words, cwds }) => ({ words: words.map((it) => it.text), cwds }));
  if (unreadable.length === 0 && !fault) return read;
  // As in `"$PYTHON" guard.py`, any word that looks like a script may be run.
  const guesses = text.split(/[\s;&|<>()"']+/).filter((word) => SCRIPT_NAME.test(word));
  return [...read, ...guesses.map((word) => ({ words: ["sh", word], cwds: [] }))];
}
