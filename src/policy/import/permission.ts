/** Translates one permission rule. Where a policy cannot say the same, an allow shrinks and a deny grows. */

import { posix } from "node:path";
import { factsOf, TOOL_NAMES } from "../../protocol/built-in-tools.js";
import { ConfigError } from "../../protocol/ending.js";
import { nearest } from "../../util/nearest.js";
import { checkHost } from "../config/values.js";
import { parsePathPattern } from "../paths/path-pattern.js";
import { Mistake } from "../policy.js";
import { fits } from "../wildcard.js";
import { allowCommand, denyCommand } from "./command.js";
import { type DraftRule, leftOut, type PolicyDraft, type Translation } from "./draft.js";

export type Effect = "allow" | "ask" | "deny";

const RULE = /^([\w*.-]+)(?:\((.*)\))?$/s;
const READERS = ["Read", "Grep", "Glob", "LS"];
const WRITERS = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
const OURS: string[] = TOOL_NAMES.filter((name) => !/^(Remember|Report|ToolCall)$/.test(name));
const PARAMETER = /^(run_in_background|dangerouslyDisableSandbox|offset|limit|replace_all):/;
const NOBODY_TO_ASK = "This needs a person's approval, and nobody can be asked.";
const WHOLE_TOOL = "It covers the whole tool. To test its parameters, add `with`.";

const tool = (pattern: string): DraftRule => ({ kind: "tool", pattern });

export function addPermission(draft: PolicyDraft, effect: Effect, written: string, anchor = ".") {
  const subject = `${effect} ${written}`;
  try {
    const { rules, note } = translate(effect, written, anchor);
    if (note) draft.note(note[0], subject, note[1]);
    if (effect !== "ask") draft[effect].push(...rules);
    else if (rules.length > 0) {
      draft.deny.push(
        ...rules.map((rule) => ({ ...rule, options: { ...rule.options, reason: NOBODY_TO_ASK } })),
      );
      draft.note("stricter", subject, "Nobody can be asked, so it is denied.");
    }
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    if (effect === "allow") return draft.note("left out", subject, error.message);
    const message = `Cannot import ${subject}, nor safely skip it. ${error.message}`;
    throw new ConfigError("input", message);
  }
}

function translate(effect: Effect, written: string, anchor: string): Translation {
  const [, given, inside] = RULE.exec(written.trim()) ?? [];
  if (given === undefined) throw new Mistake("Write a rule as Tool or Tool(pattern).");
  if (inside?.trim() === "") throw new Mistake("Its brackets are empty. Fill or remove them.");
  const name = given === "Task" ? "Agent" : given;
  const detail = inside?.trim() === "*" ? undefined : inside?.trim();
  if (name !== "Bash" && detail?.startsWith("!")) {
    const fix = "Write this exception as `except` on the rule that it narrows.";
    return { rules: [], note: [effect === "allow" ? "wider" : "left out", fix] };
  }
  return effect === "allow" ? allow(name, detail, anchor) : deny(name, detail, anchor);
}

function allow(name: string, detail: string | undefined, anchor: string): Translation {
  if (name === "Bash") return allowCommand(detail ?? "*");
  if (READERS.includes(name) || WRITERS.includes(name)) {
    const kind = READERS.includes(name) ? "read" : "write";
    if (detail === undefined) {
      const pattern = name === "NotebookEdit" ? "**/*.ipynb" : "**";
      const note = "It holds only inside the workspace, and not for the protected paths.";
      return { rules: kind === "read" ? [] : [{ kind, pattern }], note: ["stricter", note] };
    }
    if (name === "Read" || name === "Edit") {
      return { rules: [{ kind, pattern: pathPattern(detail, anchor, "allow") }] };
    }
    return leftOut("Claude Code ignores a path here too. It takes Read(path) and Edit(path).");
  }
  if (name.split("__").slice(0, 2).join().includes("*")) {
    return leftOut("Claude Code ignores it too: an allow has a wildcard only after mcp__SERVER__.");
  }
  if (name === "WebFetch") return { rules: [{ kind: "fetch", pattern: domainOf(detail) }] };
  if (!name.startsWith("mcp__") && !OURS.includes(name)) return noSuchTool(name);
  if (factsOf(name).rules === "none") return { rules: [] };
  if (name === "Agent" && detail !== undefined) return { rules: [subAgent(detail)] };
  if (detail !== undefined)
    return leftOut("To test a tool's parameters, write a rule with `with`.");
  return { rules: [tool(toolPattern(name))] };
}

function deny(name: string, detail: string | undefined, anchor: string): Translation {
  if (name.includes("*") && !name.startsWith("mcp__")) {
    const named = OURS.filter((each) => fits(name.split("*"), each));
    const rules = named.flatMap((each) => deny(each, detail, anchor).rules);
    return { rules: [...rules, tool(name)] };
  }
  if (detail !== undefined && PARAMETER.test(detail)) {
    const difference = name === "Bash" ? "left out" : "wider";
    return { rules: [], note: [difference, "A rule cannot test this parameter."] };
  }
  if (name === "Bash") return denyCommand(detail ?? "*");
  const kind = READERS.includes(name) ? "read" : WRITERS.includes(name) ? "write" : undefined;
  if (kind && detail !== undefined) {
    const rules = [{ kind, pattern: pathPattern(detail, anchor, "deny") } as const];
    if (name === "Read" || name === "Edit") return { rules };
    return { rules, note: ["stricter", "Claude Code ignores a path here. Now it holds."] };
  }
  if (kind && (name === "Read" || name === "Edit")) {
    const tools = name === "Read" ? ["Read", "Grep", "Glob"] : ["Edit", "Write"];
    return { rules: [{ kind, pattern: "**" }, ...tools.map(tool)] };
  }
  if (name === "WebFetch") return { rules: [{ kind: "fetch", pattern: domainOf(detail) }] };
  if (name === "Agent" && detail && /^[\w-]+$/.test(detail)) return { rules: [subAgent(detail)] };
  if (name === "NotebookEdit") return { rules: [{ kind: "write", pattern: "*.ipynb" }] };
  if (!name.startsWith("mcp__") && !OURS.includes(name)) return noSuchTool(name);
  const rules = [tool(toolPattern(name))];
  return detail === undefined ? { rules } : { rules, note: ["stricter", WHOLE_TOOL] };
}

function domainOf(detail = "domain:*"): string {
  const host = /^domain: *(?!all$)(.+)$/.exec(detail)?.[1];
  if (host === undefined) throw new Mistake("Write it as WebFetch(domain:example.com).");
  return host === "*" ? "all" : checkHost(host);
}

function subAgent(type: string): DraftRule {
  return { ...tool("Agent"), options: { with: { subagent_type: type } } };
}

function toolPattern(name: string): string {
  const isServer = name.startsWith("mcp__") && name.split("__").length === 2;
  return isServer && !name.endsWith("*") ? `${name}__*` : name;
}

function noSuchTool(name: string): Translation {
  // A real tool of Claude Code, which only looks like a misspelt WebFetch.
  const meant = name === "WebSearch" ? undefined : nearest(name, OURS);
  return leftOut(`There is no such tool here.${meant ? ` Was ${meant} meant?` : ""}`);
}

/** A pattern of `Read(…)` or `Edit(…)`, which is gitignore's with other roots, as a glob of ours. */
function pathPattern(written: string, anchor: string, effect: "allow" | "deny"): string {
  // Gitignore has no braces. An allow must not gain what they list; a deny may.
  const special = effect === "allow" ? /\\.|[{}$]|(?<=[*?+@!])\(/gs : /\\.|\$|(?<=[*?+@!])\(/gs;
  const text = written.replace(special, (found) => (found.length === 1 ? `\\${found}` : found));
  const pattern = rooted(text, anchor, effect);
  // Parsing throws the `Mistake` for a pattern that no policy could hold.
  parsePathPattern(pattern, { workspace: "/workspace", anyDepth: false, ignoreCase: false });
  return pattern;
}

function rooted(text: string, anchor: string, effect: "allow" | "deny"): string {
  if (text.startsWith("//")) return text.slice(1);
  if (/^(~|\.\.)(\/|$)|^\.\/?$/.test(text)) return text;
  if (text.startsWith("/")) return `${anchor}${posix.normalize(text)}`;
  const path = text.replace(/^\.\//, "");
  const isName = /^[^/]+\/?$/.test(path);
  if (effect === "allow") return isName && path === text && path !== "**" ? `**/${path}` : path;
  return isName || /^(\*\*|\.\.)\//.test(path) ? path : `**/${path}`;
}
