/** Says where a policy goes further than its ceiling. */
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Ending } from "../../protocol/ending.js";
import type { Limits } from "../../protocol/events.js";
import { where } from "../../protocol/permission.js";
import type { HookConfig, McpServerConfig } from "../../protocol/settings.js";
import { formatDuration } from "../../util/duration.js";
import { createCanUseTool } from "../can-use-tool.js";
import { writeWord } from "../commands/run-pattern.js";
import { beyond, coversHost, coversName } from "../covers.js";
import { pathRules } from "../paths/path-rules.js";
import type { Policy, Rule, RunPattern, Wildcard } from "../policy.js";
import { limitsUnder } from "./both.js";

/** Fills the wildcards of a rule to make a sample call, which only a rule as wide allows. */
const ANY = "any-name";

const ENDED_BY: [keyof Limits, Ending["reason"]][] = [
  ["turns", "max_turns"],
  ["cost_usd", "max_cost"],
  ["total_tokens", "max_total_tokens"],
  ["timeout_ms", "timeout"],
  ["denials", "max_denials"],
];

/** The endings of the limits that stand at the ceiling, where raising a flag cannot help. */
export function endingsAtCeiling(policy: Policy, limits: Partial<Limits>): Ending["reason"][] {
  const most = limitsUnder(policy, {});
  return ENDED_BY.flatMap(([name, ending]) =>
    name in most && most[name] === limits[name] ? ending : [],
  );
}

/** A line for each setting that the ceiling cuts. `limits` are the policy's and the flags'. */
export function settingsCut(policy: Policy, limits: Partial<Limits>): string[] {
  const { asked, settings, ceiling } = policy;
  if (!asked || !ceiling) return [];
  const dropped = (key: string, wanted: string[], left: string[]) =>
    wanted.filter((each) => !left.includes(each)).map((each) => `${key}: ${each}`);
  const differing = (key: "prices" | "models") =>
    Object.entries(asked[key])
      .filter(([id, value]) => !isDeepStrictEqual(value, settings[key][id]))
      .map(([id]) => `${key}: ${id}`);
  const sameHook = (a: HookConfig) => (b: HookConfig) =>
    isDeepStrictEqual([a.event, a.command, a.args], [b.event, b.command, b.args]);
  const sameServer = (a: McpServerConfig) => (b: McpServerConfig) =>
    isDeepStrictEqual({ ...a, at: b.at }, b);
  const lowered = Object.entries(limitsUnder(policy, limits)).flatMap(([name, value]) => {
    const wanted = limits[name as keyof Limits];
    if (wanted === undefined || wanted === value) return [];
    const key = name.replace(/_ms$/, "");
    const shown = (it: number | null) => (it && key !== name ? formatDuration(it) : (it ?? "none"));
    return [`the limit ${key}: ${shown(wanted)} (now ${shown(value)})`];
  });
  const loosened = asked.sandbox !== settings.sandbox && asked.sandbox !== "auto";
  return [
    ...(loosened ? [`sandbox: ${asked.sandbox} (now ${settings.sandbox})`] : []),
    ...lowered,
    ...(["network", "env", "unmask"] as const).flatMap((key) =>
      dropped(key, asked[key], settings[key]),
    ),
    ...dropped("test_files", asked.testFiles, settings.testFiles),
    ...dropped("unprotect", policy.unprotect, ceiling.unprotect),
    ...(["prices", "models"] as const).flatMap(differing),
    ...asked.hooks
      .filter((hook) => !settings.hooks.some(sameHook(hook)))
      .map(({ event, at }) => `the ${event} hook (${where(at)})`),
    ...asked.mcp
      .filter((server) => !settings.mcp.some(sameServer(server)))
      .map(({ name, at }) => `the MCP server "${name}" (${where(at)})`),
    ...settingsCut(ceiling, {}),
  ];
}

/** Each allow is tried on the ceiling with the widest call that it stands for. */
export function rulesCut(policy: Policy): string[] {
  const { allow, scratch, ceiling, settings } = policy;
  if (!ceiling) return [];
  const canUse = createCanUseTool(ceiling, { sandboxed: () => settings.sandbox !== "off" });
  const paths = pathRules(ceiling);
  const widest = (shape: Wildcard) => shape.join(ANY);
  const file = ({ base, glob }: { base: string; glob: string }) =>
    join(base, glob.replace(/\{([^,}]*).*?\}/g, "$1").replace(/\*+/g, ANY));
  const command = (pattern: RunPattern) =>
    [...pattern.assignments, ...pattern.words].map((it) => writeWord([widest(it)])).join(" ");
  const refuses = (name: string, input: Record<string, unknown>) =>
    canUse(name, input).decision === "deny";
  const nameOf = ({ kind, text, entry: { preset, at } }: Rule, key: string = kind) =>
    preset ? `some of the ${preset} preset's ${key} rules` : `${key}: ${text} (${where(at)})`;
  const cut = <P>(rules: readonly Rule<P>[], test: (rule: Rule<P>) => boolean, key?: string) =>
    rules.filter(test).map((rule) => nameOf(rule, key));
  const grantsCut = ({ pattern, entry }: Rule<RunPattern>) => {
    if (!entry.env?.length && !entry.network?.length) return [];
    const { grants } = canUse("Bash", { command: command(pattern) });
    if (!grants) return [];
    return (["env", "network"] as const).flatMap((key) => {
      const granted = [...grants[key], ...ceiling.settings[key]];
      const lost = beyond(entry[key] ?? [], granted, key === "env" ? coversName : coversHost);
      return lost.map((each) => `${key}: ${each} (${where(entry.at)})`);
    });
  };
  const isShared = ({ entry }: Rule) => ceiling.presets.some(({ name }) => name === entry.preset);
  const lines = [
    ...cut(allow.paths, ({ kind, pattern }) =>
      kind === "read" ? !paths.canRead(file(pattern)) : !paths.canWrite(file(pattern)),
    ),
    ...cut(scratch, ({ pattern }) => !paths.isScratch(file(pattern)), "scratch"),
    ...cut(allow.run, (it) => !isShared(it) && refuses("Bash", { command: command(it.pattern) })),
    ...allow.run.flatMap(grantsCut),
    ...cut(allow.tool, ({ pattern, entry }) => {
      const input = (entry.with ?? []).map(([name, shapes]) => [name, shapes.map(widest)]);
      return refuses(widest(pattern), Object.fromEntries(input));
    }),
    ...cut(allow.fetch, ({ pattern }) => {
      const host = pattern === "all" ? ANY : pattern.replace("*", ANY);
      return refuses("WebFetch", { url: `https://${host}/` });
    }),
  ];
  return [...new Set(lines)];
}
