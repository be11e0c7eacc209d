/** Adds one file's settings to a policy. Lists grow; a single value replaces the earlier one. */
import { HOOK_EVENTS } from "../../protocol/settings.js";
import { isHttpUrl } from "../../util/variables.js";
import { fillPath, parsePathPattern } from "../paths/path-pattern.js";
import { Mistake, type Policy } from "../policy.js";
import { compileCondition, compileMatcher } from "./hook-conditions.js";
import type { Origin } from "./rules.js";
import type { PolicyDocument } from "./schema.js";
import { checkDuration, checkHost, checkVariableName, eachOf } from "./values.js";

/** The usual multiples of the input price. */
const CACHE = { read: 0.1, write: 1.25, write1h: 2 };

export function addSettings(policy: Policy, origin: Origin): void {
  const { settings } = policy;
  const { file, document } = origin;
  for (const key of ["env", "unmask", "network"] as const) {
    const check = key === "network" ? checkHost : checkVariableName;
    const added = eachOf(file, [key], document[key], check);
    settings[key] = [...new Set([...settings[key], ...added])];
  }
  settings.sandbox = document.sandbox ?? settings.sandbox;
  addLimits(policy, origin);
  for (const [model, price] of Object.entries(document.prices ?? {})) {
    const { input, output, cache_read, cache_write = input * CACHE.write } = price;
    settings.prices[model] = {
      input,
      output,
      cacheRead: cache_read ?? input * CACHE.read,
      cacheWrite: cache_write,
      cacheWrite1h: Math.max(cache_write, input * CACHE.write1h),
    };
  }
  settings.models = { ...settings.models, ...document.models };
  const testFiles = eachOf(file, ["test_files"], document.test_files, (written) => {
    const glob = fillPath(written, origin.variables);
    const reading = { workspace: policy.workspace, anyDepth: true, ignoreCase: false };
    parsePathPattern(glob.replace(/^!/, ""), reading);
    return glob;
  });
  settings.testFiles = settings.testFiles.concat(testFiles);
  addHooks(policy, origin);
  for (const [name, written] of Object.entries(document.mcp ?? {})) {
    const path = ["mcp", name];
    const optional = written.optional ?? false;
    const transport = file.atKey(path, () => transportOf(name, written));
    const server = { name, optional, at: file.at(path), ...transport };
    settings.mcp = [...settings.mcp.filter((earlier) => earlier.name !== name), server];
  }
}

function addLimits({ settings: { limits } }: Policy, { file, document }: Origin): void {
  for (const [key, value] of Object.entries(document.limits ?? {})) {
    if (key === "timeout" || key === "tool_timeout") {
      limits[`${key}_ms`] = file.atKey(["limits", key], () => checkDuration(value));
    } else Object.assign(limits, { [key]: value === "none" ? null : value });
  }
}

function addHooks(policy: Policy, { file, document }: Origin): void {
  for (const event of HOOK_EVENTS) {
    for (const [group, { matcher, hooks }] of (document.hooks?.[event] ?? []).entries()) {
      const here = ["hooks", event, group];
      const matches = file.atKey([...here, "matcher"], () => compileMatcher(matcher));
      for (const [index, { command, args, env, timeout, if: condition }] of hooks.entries()) {
        const path = [...here, "hooks", index];
        const appliesTo = file.atKey([...path, "if"], () => {
          if (condition === undefined) return undefined;
          if (event.includes("ToolUse")) return compileCondition(condition, policy);
          throw new Mistake(`"if" tests a tool call, and ${event} has none. Remove it.`);
        });
        const timeoutMs = file.atKey([...path, "timeout"], () =>
          timeout === undefined ? undefined : checkDuration(timeout),
        );
        const process = { command, args: args?.map(String), env: asText(env), timeoutMs };
        policy.settings.hooks.push({
          event,
          matcher,
          matches,
          appliesTo,
          ...process,
          at: file.at(path),
        });
      }
    }
  }
}

type Server = NonNullable<PolicyDocument["mcp"]>[string];

function transportOf(name: string, server: Server) {
  const { command, args = [], env, url, headers } = server;
  if (!/^[\w-]+$/.test(name) || name.includes("__")) {
    throw new Mistake(`"${name}" becomes part of tool names. Use letters, digits, - and single _.`);
  }
  const stdio = (server.type ?? (url === undefined ? "stdio" : "http")) === "stdio";
  const foreign = stdio ? ["url", "headers"] : ["command", "args", "env"];
  const stray = foreign.find((key) => key in server);
  if (stray) {
    const kind = stdio ? "stdio" : "http";
    throw new Mistake(
      `The ${kind} server "${name}" cannot have "${stray}". Remove it, or set "type".`,
    );
  }
  if (command !== undefined) {
    return { type: "stdio" as const, command, args: args.map(String), env: asText(env) };
  }
  if (url === undefined) throw new Mistake(`The server "${name}" needs a "command" or a "url".`);
  if (!url.includes("${") && !isHttpUrl(url)) {
    throw new Mistake(`The "url" of "${name}" is no address. Start it with https:// or http://.`);
  }
  return { type: "http" as const, url, headers: asText(headers) };
}

function asText(values: Record<string, unknown> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));
}
