/** What one call may reach. Nothing of it is left for the next. */

import { namedVariables } from "../../process/environment.js";
import { ConfigError } from "../../protocol/ending.js";
import { realPath } from "../../util/disk.js";
import { PROXY_VARIABLES } from "../../util/proxy.js";
import { itself } from "../bubblewrap/mounts.js";
import type { Note } from "../launcher.js";
import type { ShellSetup } from "../setup.js";
import type { Network } from "./bridge.js";

const FORWARD = /^(?:localhost|127\.0\.0\.1):(\d+)$/;
const FIRST_UNPRIVILEGED_PORT = 1024;

/** How curl, git, Node, Python and Go say that they found no network. */
const NO_NETWORK =
  /could not resolve host|unable to resolve host|EAI_AGAIN|ENOTFOUND |ENETUNREACH|failure in name resolution|network is unreachable|dial tcp: lookup/i;
const HOST_IN_ERROR =
  /(?:resolve host:?(?: address)?|EAI_AGAIN|ENOTFOUND|lookup|host=) ?['‘]?([\w-]+(?:\.[\w-]+)+)/i;
const HOST_IN_URL = /(?:error|fail|unable).*?https?:\/\/([\w-]+(?:\.[\w-]+)+)/i;
const PORT_IN_ERROR =
  /(?:ECONNREFUSED|dial tcp|failed to connect to|connection to server at) "?(?:localhost|127\.0\.0\.1|\[?::1\]?)\b[^\n]{0,20}?(?::|port )(\d+)/i;

/** Above the range from which Linux hands out ports, so no server of a test meets it by chance. */
export const PROXY_PORT = 63128;

export interface Granted {
  all: boolean;
  hosts: string[];
  /** The granted ports of the runner's loopback. */
  ports: number[];
}

const NOTHING = { prefix: [], args: [], mounts: [], env: {}, bridge: [], close() {} };

export function readGrants(grants: readonly string[]): Granted {
  const granted = [...new Set(grants.map((grant) => grant.toLowerCase()))];
  return {
    all: granted.includes("all"),
    hosts: granted.filter((grant) => !FORWARD.test(grant)),
    ports: granted.flatMap((grant) => FORWARD.exec(grant)?.[1] ?? []).map(Number),
  };
}

/** `shared` is given on the loopback of the jobs, where other calls listen and connect too. */
export async function openNetwork(
  granted: Granted,
  setup: ShellSetup,
  shared?: { proxyPort: number },
): Promise<Network> {
  if (granted.all) {
    // Under systemd this is a link into /run.
    const resolver = realPath("/etc/resolv.conf");
    return {
      ...NOTHING,
      args: ["--share-net"],
      mounts: resolver && !resolver.startsWith("/etc/") ? [itself(resolver)] : [],
      env: namedVariables(setup.env, PROXY_VARIABLES),
      notes: () => [],
    };
  }
  const { hosts } = granted;
  const ports = listenable(granted.ports);
  const refused = new Set<string>();
  const notes = (output: string, failed: boolean) => {
    if (refused.size > 0 || !failed) return refusalNotes(refused);
    const port = PORT_IN_ERROR.exec(output)?.[1];
    if (!port || ports.includes(Number(port))) return noNetworkNotes(output, hosts);
    // Beside a job, it is more likely that its server is not up yet.
    if (shared) return [];
    if (Number(port) < FIRST_UNPRIVILEGED_PORT) return [tooLow(Number(port))];
    return [
      advice("The sandbox has its own localhost, apart from the runner's", [`localhost:${port}`]),
    ];
  };
  if (hosts.length + ports.length === 0) return { ...NOTHING, notes };
  let proxyPort = shared?.proxyPort ?? PROXY_PORT;
  while (ports.includes(proxyPort)) proxyPort++;
  const { openBridge } = await import("./bridge.js");
  const wanted = { hosts, ports, proxyPort, refused, guarded: shared !== undefined };
  return { ...NOTHING, notes, ...(await openBridge(wanted, setup)) };
}

export function forwardedPorts(grants: readonly string[]): number[] {
  const { all, ports } = readGrants(grants);
  return all ? [] : listenable(ports);
}

function listenable(ports: number[]): number[] {
  const low = ports.find((port) => port < FIRST_UNPRIVILEGED_PORT);
  if (low === undefined) return [...new Set(ports)];
  throw new ConfigError("sandbox", tooLow(low));
}

/** Why bubblewrap would refuse some of these grants. */
export function grantProblems(grants: readonly string[]): string[] {
  const { all, ports } = readGrants(grants);
  return all ? [] : ports.filter((port) => port < FIRST_UNPRIVILEGED_PORT).map(tooLow);
}

function tooLow(port: number): string {
  return `localhost:${port} cannot be forwarded, since nothing in the sandbox may listen below port ${FIRST_UNPRIVILEGED_PORT}. Publish the service on a higher port.`;
}

export function refusalNotes(refused: ReadonlySet<string>): Note[] {
  return refused.size > 0 ? [advice("The network proxy refused", [...refused])] : [];
}

/** A connection that never came to the proxy shows only in what the command printed. */
export function noNetworkNotes(output: string, hosts: string[]): Note[] {
  if (!NO_NETWORK.test(output)) return [];
  if (hosts.length > 0)
    return ["Granted hosts can be reached only through the proxy in HTTPS_PROXY."];
  const host = (HOST_IN_ERROR.exec(output) ?? HOST_IN_URL.exec(output))?.[1];
  if (host) return [advice("This command has no network, so it could not reach", [host])];
  return [
    "This command has no network. The policy would grant a host by naming it under `network`.",
  ];
}

function advice(opening: string, hosts: string[]): Note {
  const isPlain = (host: string) => /^[\w.:-]+$/.test(host);
  const list = hosts.map((host) => (isPlain(host) ? host : JSON.stringify(host))).join(", ");
  return {
    text: `${opening} ${list}. The policy would grant it with \`network: [${list}]\`, on this command's rule or for every command.`,
    lacked: hosts.filter(isPlain),
  };
}
