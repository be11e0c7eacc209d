/** A `settings.json` or an `.mcp.json`. */
import * as z from "zod/mini";
import { ConfigError, messageOf } from "../../protocol/ending.js";
import { HOOK_EVENTS } from "../../protocol/settings.js";
import { nearest } from "../../util/nearest.js";
import { describeIssues, IN_ENGLISH } from "../../util/schema-issues.js";
import { unsetIn } from "../../util/variables.js";
import { escapeGlob } from "../paths/path-pattern.js";
import type { PolicyDraft } from "./draft.js";
import { addPermission } from "./permission.js";
import { problemWithPart } from "./trial.js";

const texts = z._default(z.array(z.string()), []);
const flag = z.optional(z.boolean());
const Permissions = z.looseObject({
  allow: texts,
  ask: texts,
  deny: texts,
  additionalDirectories: texts,
  defaultMode: z.optional(z.string()),
  disableBypassPermissionsMode: z.optional(z.unknown()),
  disableAutoMode: z.optional(z.unknown()),
});
const Sandbox = z.looseObject({
  enabled: flag,
  failIfUnavailable: flag,
  autoAllowBashIfSandboxed: flag,
  network: z.optional(z.looseObject({ allowedDomains: texts, deniedDomains: texts })),
  filesystem: z.optional(z.looseObject({ denyRead: texts, denyWrite: texts })),
});
const HookGroup = z.object({ matcher: z.nullish(z.string()), hooks: z.array(z.looseObject({})) });
const Settings = z.looseObject({
  permissions: z.optional(Permissions),
  sandbox: z.optional(Sandbox),
  hooks: z.optional(z.record(z.string(), z.array(HookGroup))),
  disableAllHooks: flag,
  mcpServers: z.optional(z.record(z.string(), z.unknown())),
  $schema: z.optional(z.unknown()),
});
type Settings = z.infer<typeof Settings>;
type Permissions = z.infer<typeof Permissions>;

/** Events at which a hook can hold the agent back. */
const GUARDS = /^(PreToolUse|PermissionRequest|UserPromptSubmit|Stop|SubagentStop)$/;
const MAIN_KEYS = ["permissions", "hooks", "sandbox", "mcpServers"];
const SERVER_KEYS = ["type", "command", "args", "env", "url", "headers", "optional"];
const NO_COUNTERPART = "A policy has no such setting.";

export function parseSettings(name: string, text: string): Settings {
  const fail = (why: string) => new ConfigError("input", `Cannot import ${name}: ${why}`);
  if (text.trim() === "") throw fail("it is empty. Name a Claude Code settings file.");
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? ` on line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw fail(
      `it is not JSON${line} (${messageOf(error)}). JSON has no comments or final commas.`,
    );
  }
  const parsed = z.safeParse(Settings, json, IN_ENGLISH);
  if (!parsed.success) throw fail(`${describeIssues(parsed.error)}.`);
  if (MAIN_KEYS.some((key) => parsed.data[key])) return parsed.data;
  // A project's settings may hold only plugins or variables, which are then named as left out.
  const isMisspelt = Object.keys(parsed.data).some((key) => nearest(key, MAIN_KEYS));
  if (/(^|\/)settings(\.local)?\.json$/.test(name) && !isMisspelt) return parsed.data;
  throw fail(
    "it has no permissions, hooks, sandbox or mcpServers. Name a Claude Code settings file.",
  );
}

export async function importSettings(draft: PolicyDraft, settings: Settings, anchor: string) {
  for (const key of ["permissions", "sandbox"]) if (settings[key]) draft.sections.add(key);
  if (settings.permissions) addPermissions(draft, settings.permissions, anchor);
  if (settings.sandbox) await addSandbox(draft, settings.sandbox);
  if (!settings.disableAllHooks) await addHooks(draft, settings.hooks ?? {});
  else if (settings.hooks) draft.note("left out", "hooks", "disableAllHooks is set.");
  for (const [name, server] of Object.entries(settings.mcpServers ?? {})) {
    await addServer(draft, name, server);
  }
  noteOtherKeys(draft, "", settings, Object.keys(Settings.shape));
}

/** Other clients keep keys of their own in the same file. */
async function addServer(draft: PolicyDraft, name: string, written: unknown): Promise<void> {
  const entries = Object.entries(Object(written));
  const server = Object.fromEntries(entries.filter(([key]) => SERVER_KEYS.includes(key)));
  const { disabled, enabled } = Object(written);
  const problem =
    disabled === true || enabled === false
      ? "It is disabled."
      : await problemWithPart({ mcp: { [name]: server } });
  if (problem) return draft.note("left out", `MCP server ${name}`, problem);
  draft.mcp.set(name, server);
  const needed = unsetIn([JSON.stringify(server)], { CLAUDE_PROJECT_DIR: "." });
  if (needed.length > 0 && server.optional !== true) {
    const why = `Set ${needed.join(", ")} in the job, or mark the server \`optional: true\`.`;
    draft.note("to do", `MCP server ${name}`, why);
  }
  const known = [...SERVER_KEYS, "disabled", "enabled"];
  noteOtherKeys(draft, `mcpServers.${name}.`, Object(written), known);
}

function addPermissions(draft: PolicyDraft, permissions: Permissions, anchor: string) {
  for (const effect of ["allow", "ask", "deny"] as const) {
    for (const rule of permissions[effect]) addPermission(draft, effect, rule, anchor);
  }
  draft.folders.push(...permissions.additionalDirectories.filter(Boolean).map(folderPattern));
  const mode = permissions.defaultMode ?? "default";
  const subject = `defaultMode ${mode}`;
  if (mode === "acceptEdits") addPermission(draft, "allow", "Edit", anchor);
  else if (mode === "plan") draft.note("wider", subject, "Pass --plan to `agent run`.");
  else if (!["default", "manual", "dontAsk"].includes(mode)) {
    draft.note("left out", subject, "Only what a rule allows is allowed.");
  }
  noteOtherKeys(draft, "permissions.", permissions, Object.keys(Permissions.shape));
}

async function addSandbox(draft: PolicyDraft, sandbox: z.infer<typeof Sandbox>): Promise<void> {
  if (!sandbox.enabled) return draft.note("left out", "sandbox", "It is not enabled.");
  draft.wasSandboxed = true;
  draft.needsSandbox ||= sandbox.failIfUnavailable === true;
  if (sandbox.autoAllowBashIfSandboxed !== false) {
    draft.note("stricter", "sandbox", 'A sandboxed command needs a rule too; run: "*" allows all.');
  }
  const { network, filesystem } = sandbox;
  for (const host of network?.allowedDomains ?? []) {
    // `network` takes no exceptions, so a wildcard could let a denied host in.
    const denied = network?.deniedDomains.some(
      (other) => other === host || (other + host).includes("*"),
    );
    const problem =
      (denied && "It may overlap deniedDomains.") ||
      (host === "all" ? "It is no host." : await problemWithPart({ network: [host] }));
    if (problem) draft.note("left out", `allowedDomains ${host}`, problem);
    else draft.network.add(host);
  }
  const deny = (tool: string) => (path: string) =>
    addPermission(draft, "deny", `${tool}(${path.replace(/^\/+/, "//")})`);
  filesystem?.denyRead.forEach(deny("Read"));
  filesystem?.denyWrite.forEach(deny("Edit"));
  noteOtherKeys(draft, "sandbox.", sandbox, Object.keys(Sandbox.shape));
  noteOtherKeys(draft, "sandbox.network.", network ?? {}, ["allowedDomains", "deniedDomains"]);
  noteOtherKeys(draft, "sandbox.filesystem.", filesystem ?? {}, ["denyRead", "denyWrite"]);
}

async function addHooks(draft: PolicyDraft, events: NonNullable<Settings["hooks"]>): Promise<void> {
  for (const [event, groups] of Object.entries(events)) {
    for (const { matcher: written, hooks } of groups) {
      // Claude Code still matches Agent by its earlier name.
      const matcher = written?.replace(/(?<=^|[|,] *)Task(?= *[|,]|$)/g, "Agent");
      const group = (list: unknown[]) => ({ ...(matcher && { matcher }), hooks: list });
      const kept: unknown[] = [];
      for (const hook of hooks) {
        const problem =
          unsupported(event, hook) ??
          (await problemWithPart({ hooks: { [event]: [group([hook])] } }));
        const subject = `${event} hook ${hook.command ?? hook.type}`;
        if (problem) draft.note(GUARDS.test(event) ? "wider" : "left out", subject, problem);
        else kept.push(hook);
      }
      if (kept.length > 0) draft.hooks.set(event, [...(draft.hooks.get(event) ?? []), group(kept)]);
    }
  }
}

function unsupported(event: string, hook: Record<string, unknown>): string | undefined {
  if (!HOOK_EVENTS.some((ours) => ours === event)) return "There is no such event here.";
  if ((hook.type ?? "command") !== "command") return "Only hooks of type command run here.";
  return hook.async || hook.asyncRewake ? "No hook runs in the background here." : undefined;
}

/** A misspelt `deny` did nothing in Claude Code either, but its author should learn of it. */
function noteOtherKeys(draft: PolicyDraft, prefix: string, section: object, known: string[]): void {
  for (const key of Object.keys(section).filter((each) => !known.includes(each))) {
    const meant = nearest(key, known);
    const why =
      key === "env"
        ? "Set these variables in the job, and name them under `env`."
        : NO_COUNTERPART + (meant ? ` Was ${meant} meant?` : "");
    const restricts = /^(disabled|denied|disallowed|credentials)/.test(key);
    draft.note(restricts ? "wider" : "left out", prefix + key, why);
  }
}

function folderPattern(folder: string): string {
  const [, home = "", rest = ""] = /^(~(?:\/|$))?(.*)$/s.exec(folder) ?? [];
  return home + escapeGlob(rest);
}
