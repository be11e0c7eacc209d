import { ToolRegistry } from "../engine/tools/registry.js";
import { offersTool } from "../policy/offer.js";
import type { Shell } from "../protocol/shell.js";
import type { Tool } from "../protocol/tool.js";
import type { ChangeTracker } from "../protocol/workspace.js";
import { bashTool } from "../tools/bash.js";
import { editTool } from "../tools/files/edit.js";
import { readTool } from "../tools/files/read.js";
import { writeTool } from "../tools/files/write.js";
import { globTool } from "../tools/search/glob.js";
import { grepTool } from "../tools/search/grep.js";
import { skillTool } from "../tools/skill.js";
import type { Ground } from "./config.js";
import type { Extensions } from "./extensions.js";
import type { RunScope } from "./lifecycle/context.js";

const BUILT_IN = /^(Read|Grep|Glob|Write|Edit|Bash|Agent|Skill|Remember|Report)$/;
const MAY_CHANGE_FILES = /^(Write|Edit|Remember|mcp__.*)$/;

/** The tools that a sub-agent has too. */
export async function workingTools(
  scope: RunScope,
  ground: Ground,
  parts: { shell: Shell; changes: ChangeTracker } & Pick<Extensions, "project">,
): Promise<Tool[]> {
  const { workspace, paths, policy } = ground;
  const onFiles = { workspace, paths, onWrite: (path: string) => parts.changes.noteWrite(path) };
  const makers = {
    Read: () => readTool(onFiles),
    Grep: () => grepTool(onFiles),
    Glob: () => globTool(onFiles),
    Write: () => writeTool(onFiles),
    Edit: () => editTool(onFiles),
    Bash: () => bashTool(parts.shell),
  };
  const { skills } = parts.project;
  return [
    ...Object.entries(makers).flatMap(([name, make]) => (offersTool(policy, name) ? [make()] : [])),
    ...(skills.length > 0 && offersTool(policy, "Skill") ? [skillTool(skills)] : []),
    ...(await mcpTools(scope, ground)),
  ];
}

/** Offers these tools. A call to another that exists is a denial, and to an invented one an error. */
export function registryOf(tools: readonly Tool[], { policy, state }: Ground): ToolRegistry {
  const names = new Set(tools.map((tool) => tool.name));
  const exists = (name: string): boolean =>
    BUILT_IN.test(name) ||
    policy.settings.mcp.some(
      (server) => name.startsWith(`mcp__${server.name}__`) && !offersTool(policy, name),
    );
  return new ToolRegistry(tools, (name) =>
    names.has(name) ? state.planMode && mayChangeFiles(name) : exists(name),
  );
}

export function mayChangeFiles(toolName: string): boolean {
  return MAY_CHANGE_FILES.test(toolName);
}

async function mcpTools(scope: RunScope, { workspace, policy }: Ground): Promise<Tool[]> {
  if (policy.settings.mcp.length === 0) return [];
  const { connectMcp } = await import("../tools/mcp/connect.js");
  const servers = await connectMcp(policy.settings.mcp, {
    workspace,
    env: scope.env,
    policyEnv: policy.settings.env,
    offers: (name) => offersTool(policy, name),
    signal: scope.step.signal,
    warn: scope.events.warn,
    onSecret: scope.secrets.add,
  });
  scope.closers.push(() => servers.close());
  return servers.tools;
}
