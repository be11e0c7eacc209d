import { offersTool } from "../policy/offer.js";
import type { Tool } from "../protocol/tool.js";
import type { RunConfig } from "./config.js";
import type { RunContext } from "./lifecycle/context.js";

export async function connectMcpTools(
  run: RunContext,
  { workspace, policy }: RunConfig,
): Promise<Tool[]> {
  if (policy.settings.mcp.length === 0) return [];
  const { connectMcp } = await import("../tools/mcp/connect.js");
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
  return servers.tools;
}
