/** Claude Code's permissions, hooks and servers as a policy. */
import { ConfigError } from "../../protocol/ending.js";
import { PolicyDraft } from "./draft.js";
import { addPermission } from "./permission.js";
import { remarksOn, render } from "./render.js";
import { importSettings, parseSettings } from "./settings.js";
import { splitToolList } from "./tool-list.js";
import { problemWith } from "./trial.js";

interface ImportSources {
  /** `anchor` is where the file's `/x` patterns start: `.` for a project's settings. */
  files: { name: string; text: string; anchor: string }[];
  allowedTools: string[];
  disallowedTools: string[];
}

const HOOKS_FOLDER = ".claude/hooks";
const NEEDS_NETWORK =
  /^(git (push|pull|fetch|clone)|(npm|pnpm|yarn|bun) (i|ci|install|add)|(pip3?|uv|poetry) (install|sync|add)|go (get|mod)|cargo (fetch|install)|curl|wget|gh)\b/;

/** `remarks` say how the policy differs from its sources. They also head the YAML, as comments. */
export async function importPolicy(sources: ImportSources) {
  const draft = new PolicyDraft();
  for (const { name, text, anchor } of sources.files) {
    await importSettings(draft, parseSettings(name, text), anchor);
  }
  const { allowedTools, disallowedTools } = sources;
  for (const rule of allowedTools.flatMap(splitToolList)) addPermission(draft, "allow", rule);
  for (const rule of disallowedTools.flatMap(splitToolList)) addPermission(draft, "deny", rule);
  openFolders(draft);
  protectHooks(draft);
  grantGithub(draft);
  noteWhatIsStillNeeded(draft);

  const remarks = remarksOn(draft);
  const yaml = render(draft, remarks);
  const problem = await problemWith(yaml);
  if (problem) throw new ConfigError("input", `The imported policy would not load: ${problem}`);
  return { yaml, remarks };
}

/** An additional directory is to Claude Code what the workspace is. */
function openFolders(draft: PolicyDraft): void {
  const writable = draft.allow.some(({ kind, pattern }) => kind === "write" && pattern === "**");
  for (const pattern of draft.folders)
    draft.allow.push({ kind: writable ? "write" : "read", pattern });
}

/** A run protects only the scripts that a hook names, and not the files that these load. */
function protectHooks(draft: PolicyDraft): void {
  const writes = draft.allow.some(({ kind }) => kind === "write");
  if (!writes || !JSON.stringify([...draft.hooks]).includes(HOOKS_FOLDER)) return;
  draft.deny.push({ kind: "write", pattern: HOOKS_FOLDER });
  draft.note("stricter", HOOKS_FOLDER, "Hooks run outside the sandbox, so nothing may write here.");
}

/** Outside its sandbox, Claude Code gave every command the network and all variables. */
function grantGithub(draft: PolicyDraft): void {
  if (draft.wasSandboxed) return;
  for (const rule of draft.allow) {
    if (rule.kind !== "run" || !/^gh( |$)/.test(rule.pattern)) continue;
    const env = ["GH_TOKEN", "GITHUB_TOKEN", "GH_REPO"];
    rule.options = { ...rule.options, env, network: ["api.github.com"] };
  }
}

function noteWhatIsStillNeeded(draft: PolicyDraft): void {
  for (const { kind, pattern, options } of draft.allow) {
    const server = /^mcp__(.+?)__/.exec(pattern)?.[1];
    if (kind === "tool" && server && !draft.mcp.has(server)) {
      draft.note("to do", pattern, "Name its server under `mcp`.");
    }
    const offline = !options?.network && draft.network.size === 0;
    if (kind === "run" && offline && NEEDS_NETWORK.test(pattern)) {
      const fix = "Commands get no network or credentials unless a rule has `network` and `env`.";
      draft.note("to do", pattern, fix);
    }
  }
  for (const server of draft.mcp.keys()) {
    if (draft.allow.some(({ pattern }) => pattern.startsWith(`mcp__${server}__`))) continue;
    draft.note("to do", `tool: mcp__${server}__*`, "A server's tools need a rule, such as this.");
  }
  const kinds = draft.allow.map(({ kind }) => kind);
  if (kinds.includes("run") && !kinds.includes("write")) {
    const fix =
      "A command that changes a file ends the run with exit 3, unless a write rule covers the file.";
    draft.note("to do", "this policy has no write rule", fix);
  }
}
