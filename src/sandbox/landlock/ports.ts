/** Network grants under Landlock, whose rules name TCP ports and no hosts. */

import { namedVariables } from "../../process/environment.js";
import { PROXY_VARIABLES } from "../../util/proxy.js";
import type { Note } from "../launcher.js";
import { proxyVariables } from "../network/bridge.js";
import { noNetworkNotes, readGrants, refusalNotes } from "../network/network.js";
import { serve } from "../network/serve.js";
import type { ShellSetup } from "../setup.js";
import { NO_UNIX_SOCKET, SINCE } from "./rules.js";

/** How Node, Python, Go, Java, Gradle and curl say that they may not have a socket. */
const NO_SOCKET =
  /(?:listen|connect) EACCES|socket\b.*\n(?:.*\n){0,2}PermissionError|(?:socket|bind|connect|SocketException): permission denied|usable wildcard IP|connect to (?:localhost|127\.0\.0\.1) port/i;
const DENIED_UNIX_SOCKET =
  /(?:listen|connect) EACCES[^/\n]*\/|(?:dial|listen) unix .*permission denied|AF_UNIX.*\n(?:.*\n){0,4}PermissionError/;
const NO_LOOPBACK =
  "Under Landlock a command can listen and connect only on granted ports, also on localhost. The policy would grant one with `network: [localhost:PORT]`, and any free port only with `network: [all]`.";

export class Ports {
  /** A proxy for each set of hosts. Its port stays the same, so that its sandbox can be reused. */
  readonly #proxies = new Map<string, ReturnType<typeof startProxy>>();

  #warned = false;

  constructor(
    private readonly setup: ShellSetup,
    private readonly abi: number,
  ) {}

  async open(grants: readonly string[]) {
    const { all, hosts, ports } = readGrants(grants);
    if (all) {
      const env = namedVariables(this.setup.env, PROXY_VARIABLES);
      return {
        ports: "all" as const,
        env,
        notes: (output: string, failed: boolean) => this.#unixNotes(output, failed),
      };
    }
    if (grants.length > 0) this.#warn();
    const proxy = hosts.length > 0 ? await this.#proxyFor(hosts) : undefined;

    return {
      ports: proxy ? [...ports, proxy.port] : ports,
      env: proxy ? proxyVariables(proxy.port, this.setup) : {},
      notes: (output: string, failed: boolean): Note[] => {
        const refusals = refusalNotes(proxy?.refused ?? new Set());
        proxy?.refused.clear();
        if (refusals.length > 0 || !failed) return refusals;
        const unix = this.#unixNotes(output, failed);
        if (unix.length > 0) return unix;
        return NO_SOCKET.test(output) ? [NO_LOOPBACK] : noNetworkNotes(output, hosts);
      },
    };
  }

  async close(): Promise<void> {
    for (const proxy of this.#proxies.values()) (await proxy).close();
  }

  #unixNotes(output: string, failed: boolean): Note[] {
    const isMet = failed && this.abi < SINCE.unixSockets && DENIED_UNIX_SOCKET.test(output);
    return isMet ? [NO_UNIX_SOCKET] : [];
  }

  #warn(): void {
    if (this.#warned) return;
    this.#warned = true;
    const reach = this.abi < SINCE.ports ? "any TCP port" : "the granted ports and our proxy's";
    this.setup.warn(
      "sandbox_limits",
      `Landlock cannot tell hosts apart: a command with a network grant can reach ${reach} on any address, and accept connections.`,
    );
  }

  #proxyFor(hosts: string[]) {
    const key = hosts.toSorted().join();
    const proxy = this.#proxies.get(key) ?? startProxy(hosts, this.setup);
    this.#proxies.set(key, proxy);
    return proxy;
  }
}

async function startProxy(hosts: string[], { env }: ShellSetup) {
  const refused = new Set<string>();
  const { filteringProxy } = await import("../network/proxy.js");
  const server = await serve({ host: "127.0.0.1", port: 0 }, filteringProxy(hosts, refused, env));
  return { ...server, refused };
}
