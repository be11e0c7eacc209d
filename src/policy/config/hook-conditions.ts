/** A hook's `matcher` and `if`, in Claude Code's syntax. In doubt a hook runs: it may be a guard. */

import { basename } from "node:path";
import { factsOf, TOOL_NAMES } from "../../protocol/built-in-tools.js";
import { messageOf } from "../../protocol/ending.js";
import type { JsonObject } from "../../protocol/messages.js";
import type { HookConfig } from "../../protocol/settings.js";
import { resolveLinks } from "../../util/links.js";
import { orUndefined } from "../../util/or-undefined.js";
import { resolvePath } from "../../util/paths.js";
import { matchBroadly } from "../commands/run-judge.js";
import { parseRunPattern } from "../commands/run-pattern.js";
import { covers, parsePathPattern } from "../paths/path-pattern.js";
import type { Policy } from "../policy.js";
import { Mistake } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import { fits } from "../wildcard.js";

const NAMES = /^[\w\s,|-]+$/;

/** `Task` is Claude Code's older name for `Agent`. */
function renamed(text: string): string {
  return text.replace(/\bTask(?=$|[\s,|)$])/g, "Agent");
}

export function compileMatcher(written = ""): (subject: string) => boolean {
  const matcher = renamed(written);
  if (matcher.trim() === "" || matcher === "*") return () => true;
  if (NAMES.test(matcher)) {
    const names = matcher.split(/[,|]/).map((name) => name.trim());
    return (subject) => names.includes(subject);
  }
  try {
    const expression = new RegExp(matcher);
    return (subject) => expression.test(subject);
  } catch (error) {
    throw new Mistake(`${messageOf(error)}. Write names such as Edit|Write, or mcp__github__.*`);
  }
}

export function deadHooks({ hooks, mcp }: Policy["settings"]) {
  return hooks.flatMap((hook) => {
    const message = deadMatcher(hook, mcp.length > 0);
    return message ? { at: hook.at, message } : [];
  });
}

/** Why a tool hook's matcher does not do what it seems to. Servers' tools are not yet known. */
function deadMatcher({ event, matcher = "", matches }: HookConfig, hasServers: boolean) {
  if (!event.includes("ToolUse")) return undefined;
  const parts = matcher
    .toLowerCase()
    .replace(/\(.*?\)|\s/g, "")
    .split(/[,|]/);
  const meant = TOOL_NAMES.find((name) => parts.includes(name.toLowerCase()) && !matches(name));
  if (meant) {
    return `The matcher "${matcher}" never matches ${meant}. Write ${meant}, and put any rule for its input under "if".`;
  }
  const mayBeServers =
    /mcp__.+__./.test(matcher) ||
    (!NAMES.test(matcher) && (hasServers || matcher.includes("mcp_")));
  if (mayBeServers || TOOL_NAMES.some(matches)) return undefined;
  return `The matcher "${matcher}" matches no tool. Write names such as Edit|Write, or mcp__github__.*`;
}

export function compileCondition(rule: string, { workspace, root }: Policy) {
  const [, tool, detail = "*"] = /^([\w*-]+)(?:\((.+)\))?$/s.exec(renamed(rule.trim())) ?? [];
  const { rules } = factsOf(tool ?? "");
  if (tool === undefined || (detail !== "*" && (rules === "tool" || rules === "none"))) {
    throw new Mistake(
      `"${rule}" is no rule for "if". Write Bash(git *), Edit(*.ts) or a tool's name.`,
    );
  }
  const isTool = (name: string) =>
    fits(tool.split("*"), name) ||
    (tool.startsWith("mcp__") && name.startsWith(`${tool}__`)) ||
    (tool === "Edit" && factsOf(name).rules === "write") ||
    (tool === "Read" && factsOf(name).rules === "search");
  if (detail === "*") return isTool;
  const applies =
    rules === "run" ? commandCondition(detail, workspace) : pathCondition(detail, workspace, root);
  return (name: string, input: JsonObject) => isTool(name) && applies(input);
}

function commandCondition(detail: string, workspace: string): (input: JsonObject) => boolean {
  const pattern = detail.replace(/:\*$/, " *");
  const shapes = [pattern, pattern.replace(/ \*$/, "")].map((each) => each.split("*"));
  const asDeny = orUndefined(() => parseRunPattern(pattern));
  return (input) => {
    const { commands, unreadable, fault } = analyse(String(input.command), workspace);
    if (fault || unreadable.length > 0) return true;
    return commands.some((command) => {
      if (asDeny && matchBroadly(asDeny, command) !== "no") return true;
      // In Claude Code a `*` also spans words, as in `*--force*`.
      const [program = "", ...args] = command.words.map(({ text }) => text);
      const texts = [program, basename(program)].map((name) => [name, ...args].join(" "));
      return texts.some((text) => shapes.some((shape) => fits(shape, text)));
    });
  };
}

function pathCondition(detail: string, workspace: string, root: string) {
  // In Claude Code `//x` is absolute, and `/x` starts at the project's root.
  const text = detail.startsWith("//") ? detail.slice(1) : detail.replace(/^\//, "./");
  const pattern = parsePathPattern(text, { workspace: root, anyDepth: true, ignoreCase: true });
  return (input: JsonObject) => {
    const named = String(input.file_path ?? input.path ?? ".");
    const path = resolvePath(workspace, named);
    return [path, resolveLinks(path)].some((each) => covers(pattern, each, root));
  };
}
