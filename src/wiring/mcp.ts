import { offersTool } from "../policy/offer.js";
import { filesNamedBy } from "../policy/scripts.js";
import { ConfigError } from "../protocol/ending.js";
import type { McpOffer } from "../tools/tool-search.js";
import { shownPath } from "../util/paths.js";
import { watchFiles } from "../workspace/changes/watch-files.js";
import type { ConfiguredRun } from "./config.js";

/** The offer to an agent that may have the tools which `has` accepts. */
export type McpTools = (has: (tool: string) => boolean) => McpOffer;

/** Servers start before the model writes, but after `--apply`. The function refuses a changed script. */
export function watchServerScripts({ options, policy, paths, workspace }: ConfiguredRun) {
  const named = options.apply === undefined ? [] : filesNamedBy(policy);
  const changed = watchFiles(
    named.flatMap(({ path, isRun }) => (isRun && !paths.canWrite(path) ? path : [])),
  );
  return (): void => {
    const [script] = changed();
    if (!script) return;
    const message = `--apply changes ${shownPath(workspace, script)}, which a hook or an MCP server would run unconfined. Take it out of the patch, or name that very file in a write rule.`;
    throw new ConfigError("input", message);
  };
}

export async function connectMcpTools(run: ConfiguredRun): Promise<McpTools> {
  const { workspace, policy } = run;
  if (policy.settings.mcp.length === 0) return () => ({ tools: [], section: "" });
  const { connectMcp } = await import("../tools/mcp/connect.js");
  const { offerServers } = await import("../tools/tool-search.js");
  const servers = await connectMcp(policy.settings.mcp, {
    workspace,
    env: run.env,
    policyEnv: policy.settings.env,
    offers: (name) => offersTool(policy, name),
    signal: run.step.signal,
    warn: run.events.warn,
    onSecret: run.secrets.add,
  });
  run.teardown.defer("stop", () => servers.close());
  const maySearch = offersTool(policy, "ToolSearch") && offersTool(policy, "ToolCall");
  return (has) =>
    offerServers(
      servers.offered.map((each) => ({
        ...each,
        tools: each.tools.filter(({ name }) => has(name)),
      })),
      maySearch,
    );
}
