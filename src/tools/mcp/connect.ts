import { ConfigError, messageOf } from "../../protocol/ending.js";
import { where } from "../../protocol/permission.js";
import type { McpServerConfig } from "../../protocol/settings.js";
import { offerTools } from "./offer.js";
import { McpServer, type ServerOptions } from "./server.js";

export interface McpOptions extends ServerOptions {
  offers(name: string): boolean;
  /** Once it aborts, nothing more is awaited and no tools are given. */
  signal: AbortSignal;
}

/** Starts the servers side by side, and gives the tools of theirs that the policy could allow. */
export async function connectMcp(configs: McpServerConfig[], options: McpOptions) {
  const servers = configs.map((config) => new McpServer(config, options));
  /** Ends every server and its children within about a second. */
  const close = async () => void (await Promise.all(servers.map((server) => server.close())));
  try {
    await Promise.all(servers.map((server) => start(server, options)));
  } catch (error) {
    await close();
    if (options.signal.aborted) return { offered: [], close };
    throw error;
  }
  return { offered: offerTools(servers, options), close };
}

async function start(server: McpServer, { signal, warn }: McpOptions): Promise<void> {
  try {
    await server.start(signal);
  } catch (error) {
    if (signal.aborted || server.closed) throw error;
    const { at, optional } = server.config;
    const problem = `${where(at)}: ${server.label} cannot be used: ${messageOf(error)}`;
    if (!optional) {
      throw new ConfigError("mcp", `${problem}\nFix it, or mark it \`optional: true\`.`);
    }
    warn("mcp", `${problem}\nIt is optional, so the run goes on without it.`);
    await server.close();
  }
}
