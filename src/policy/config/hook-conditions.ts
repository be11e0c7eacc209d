/** A hook's `matcher` and `if`, in Claude Code's syntax. In doubt a hook runs: it may be a guard. */

import { basename } from "node:path";
import { factsOf } from "../../protocol/built-in-tools.js";
import { messageOf } from "../../protocol/ending.js";
import type { JsonObject } from "../../protocol/messages.js";
import { resolveLinks } from "../../util/links.js";
import { resolvePath } from "../../util/paths.js";
import { covers, parsePathPattern } from "../paths/path-pattern.js";
import type { Policy } from "../policy.js";
import { Mistake } from "../policy.js";
import { analyse } from "../shell/analyse.js";
import { isKnown } from "../shell/line.js";
import { fits } from "../wildcard.js";

export function compileMatcher(matcher = ""): (subject: string) => boolean {
  if (matcher.trim() === "" || matcher === "*") return () => true;
  if (/^[\w\s,|-]+$/.test(matcher)) {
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

export function compileCondition(rule: string, { workspace, root }: Policy) {
  const [, tool, detail = "*"] = /^([\w*-]+)(?:\((.+)\))?$/s.exec(rule.trim()) ?? [];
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
  return (input) => {
    const { commands, unreadable, fault } = analyse(String(input.command), workspace);
    if (fault || unreadable.length > 0) return true;
    return commands.some(({ words }) => {
      const [program = "", ...args] = words.map(({ text }) => text);
      const computed = !words.every(isKnown) && pattern.split(" ")[0] === basename(program);
      const texts = [program, basename(program)].map((name) => [name, ...args].join(" "));
      return computed || texts.some((text) => shapes.some((shape) => fits(shape, text)));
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
