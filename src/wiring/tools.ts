import { join } from "node:path";
import { ToolRegistry } from "../engine/tools/registry.js";
import { offersTool } from "../policy/offer.js";
import { pathRules } from "../policy/paths/path-rules.js";
import {
  type BuiltInTool,
  factsOf,
  isBuiltInTool,
  isWithheldInPlan,
  TOOL_NAMES,
} from "../protocol/built-in-tools.js";
import type { FolderCopy, Shell, WorkingCopy } from "../protocol/shell.js";
import type { Tool } from "../protocol/tool.js";
import { bashTool, taskStopTool } from "../tools/bash.js";
import { editTool } from "../tools/files/edit.js";
import type { FileToolOptions } from "../tools/files/file-access.js";
import { readTool } from "../tools/files/read.js";
import { writeTool } from "../tools/files/write.js";
import { rememberTool } from "../tools/remember.js";
import { globTool } from "../tools/search/glob.js";
import { grepTool } from "../tools/search/grep.js";
import { skillTool } from "../tools/skill.js";
import { webFetchTool } from "../tools/web/fetch.js";
import { gitIn } from "../workspace/git/git.js";
import type { ConfiguredRun } from "./config.js";
import type { ConnectedRun } from "./connected-run.js";

interface ToolParts extends ConnectedRun {
  fileOptions: FileToolOptions;
  subAgentTool(): Tool;
}

const LEAD_TO_MCP = ["ToolSearch", "ToolCall"];

/** Nothing, where the run has no use for the tool. */
const CONSTRUCTORS: Record<BuiltInTool, (parts: ToolParts) => Tool | undefined> = {
  Read: ({ fileOptions }) => readTool(fileOptions),
  Grep: ({ fileOptions }) => grepTool(fileOptions),
  Glob: ({ fileOptions }) => globTool(fileOptions),
  Write: ({ fileOptions }) => writeTool(fileOptions),
  Edit: ({ fileOptions }) => editTool(fileOptions),
  Bash: ({ shell, policy }) => bashTool(shell, offersTool(policy, "TaskStop")),
  TaskStop: ({ shell }) => taskStopTool(shell),
  WebFetch: ({ judge, env }) => webFetchTool({ judge, env }),
  // These two tools come with the MCP servers.
  ToolSearch: () => undefined,
  ToolCall: () => undefined,
  Skill: ({ project }) => (project.skills.length > 0 ? skillTool(project.skills) : undefined),
  Agent: ({ subAgentTool }) => subAgentTool(),
  Remember: ({ memory }) => memory && rememberTool(memory),
  Report: ({ gates }) => gates.reportTool,
};

/** The tools that the policy could allow: either the ones for the main loop alone, or the others. */
export function builtInTools(parts: ToolParts, { mainOnly }: { mainOnly: boolean }): Tool[] {
  return TOOL_NAMES.filter((name) => (factsOf(name).mainOnly ?? false) === mainOnly)
    .filter((name) => offersTool(parts.policy, name))
    .flatMap((name) => CONSTRUCTORS[name](parts) ?? []);
}

/** For a model that reads and runs code in a copy. */
export function readingTools(run: ConfiguredRun, { shell, folder }: WorkingCopy): Tool[] {
  const options = fileToolOptions(run, shell, folder);
  const tools = [readTool(options), grepTool(options), globTool(options), bashTool(shell, false)];
  return tools.filter(({ name }) => offersTool(run.policy, name));
}

/** Offers these tools. A call to another that exists is a denial, and to an invented one an error. */
export function registryOf(tools: readonly Tool[], { policy, state }: ConfiguredRun): ToolRegistry {
  const names = new Set(tools.map((tool) => tool.name));
  const exists = (name: string): boolean =>
    isBuiltInTool(name) ||
    policy.settings.mcp.some(
      (server) => name.startsWith(`mcp__${server.name}__`) && !offersTool(policy, name),
    );
  return new ToolRegistry(tools, (name) =>
    names.has(name)
      ? state.planMode && (isWithheldInPlan(name) || LEAD_TO_MCP.includes(name))
      : exists(name),
  );
}

export function fileToolOptions(
  run: ConfiguredRun,
  shell: Shell,
  copy: FolderCopy | undefined,
): FileToolOptions {
  const locate = (path: string) => shell.locate(path);
  let forced: Promise<string[]> | undefined;
  return {
    forceAdded() {
      forced ??= forceAddedFiles(run);
      return forced;
    },
    workspace: run.workspace,
    paths: pathRules(run.policy, { ownFiles: run.ownFiles, locate }),
    locate,
    copy,
  };
}

async function forceAddedFiles({ repository }: ConfiguredRun): Promise<string[]> {
  if (!repository) return [];
  // A monitor that the repository's config names would run outside the sandbox.
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-zci", "--exclude-standard"];
  const { stdout } = await gitIn(repository, args);
  return (String(stdout).match(/[^\0]+/g) ?? []).map((file) => join(repository.root, file));
}
