/** What one call may reach. Nothing of it is left for the next. */

import { namedVariables } from "../../process/environment.js";
import { ConfigError } from "../../protocol/ending.js";
import { realPath } from "../../util/disk.js";
import { PROXY_VARIABLES } from "../../util/proxy.js";
import type { Environment } from "../../util/variables.js";
import { itself } from "../bubblewrap/mounts.js";
import type { Network } from "./bridge.js";

const FORWARD = /^(?:localhost|127\.0\.0\.1):(\d+)$/;
const FIRST_UNPRIVILEGED_PORT = 1024;

/** How curl, git, Node, Python and Go say that they found no network. */
const NO_NETWORK =
  /could not resolve host|unable to resolve host|EAI_AGAIN|ENOTFOUND |ENETUNREACH|failure in name resolution|network is unreachable|dial tcp: lookup/i;
const HOST_IN_ERROR =
  /(?:resolve host:?(?: address)?|EAI_AGAIN|ENOTFOUND|lookup|host=) ?['‘]?([\w-]+(?:\.[\w-]+)+)/i;
const PORT_IN_ERROR =
  /(?:ECONNREFUSED|dial tcp|failed to connect to|connection to server at) "?(?:localhost|127\.0\.0\.1|\[?::1\]?)\b[^\n]{0,20}?(?::|port )(\d+)/i;

const NOTHING: Network = { args: [], mounts: [], env: {}, bridge: [], notes: () => [], close() {} };

export async function openNetwork(
  grants: readonly string[],
  ours: Environment,
  ownFolder: string,
): Promise<Network> {
  const granted = [...new Set(grants.map((grant) => grant.toLowerCase()))];
  if (granted.includes("all")) {
    // Under systemd this is a link into /run.
    const resolver = realPath("/etc/resolv.conf");
    return {
      ...NOTHING,
      args: ["--share-net"],
      mounts: resolver && !resolver.startsWith("/etc/") ? [itself(resolver)] : [],
      env: namedVariables(ours, PROXY_VARIABLES),
    };
  }
  const ports = forwardedPorts(granted);
  const hosts = granted.filter((grant) => !FORWARD.test(grant));
  const refused = new Set<string>();
  const notes = (output: string, failed: boolean) => {
    if (refused.size > 0) return [`The network proxy refused ${advice([...refused])}`];
    return failed ? guessAtRefusal(output, hosts, ports) : [];
  };
  if (granted.length === 0) return { ...NOTHING, notes };
  const { openBridge } = await import("./bridge.js");
  return { ...NOTHING, notes, ...(await openBridge({ hosts, ports, refused }, ours, ownFolder)) };
}

export function forwardedPorts(grants: readonly string[]): number[] {
  if (grants.includes("all")) return [];
  const ports = grants.flatMap((grant) => FORWARD.exec(grant)?.[1] ?? []).map(Number);
  const low = ports.find((port) => port < FIRST_UNPRIVILEGED_PORT);
  if (low === undefined) return [...new Set(ports)];
  throw new ConfigError(
    "sandbox",
    `localhost:${low} cannot be forwarded, since nothing in the sandbox may listen below port ${FIRST_UNPRIVILEGED_PORT}. Publish the service on a higher port.`,
  );
}

/** A connection that never came to the proxy shows only in what the command printed. */
function guessAtRefusal(output: string, hosts: string[], ports: number[]): string[] {
  const port = PORT_IN_ERROR.exec(output)?.[1];
  if (port && !ports.includes(Number(port))) {
    return [
      `The sandbox has its own localhost, apart from the runner's ${advice([`localhost:${port}`])}`,
    ];
  }
  if (!NO_NETWORK.test(output)) return [];
  if (hosts.length > 0)
    return ["Granted hosts can be reached only through the proxy in HTTPS_PROXY."];
  const host = HOST_IN_ERROR.exec(output)?.[1];
  return [`This command has no network, so it could not reach ${advice([host ?? "HOST"])}`];
}

function advice(hosts: string[]): string {
  const list = hosts
    .map((host) => (/^[\w.:-]+$/.test(host) ? host : JSON.stringify(host)))
    .join(", ");
  return `${list}. The policy would grant it with \`network: [${list}]\`, on this command's rule or for every command.`;
}
