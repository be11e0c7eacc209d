import type { Socket } from "node:net";
import { RequestError, Server } from "proxy-chain";
import { readProxies } from "../../util/proxy.js";
import { anyOf } from "../../util/text.js";
import type { Environment } from "../../util/variables.js";

const MAX_REFUSALS_NOTED = 5;
const MAX_HOST_LENGTH = 253;

/** An HTTP proxy for the granted hosts alone. It listens nowhere: it is handed its connections. */
export function filteringProxy(
  hosts: readonly string[],
  refused: Set<string>,
  ours: Environment,
): (socket: Socket) => void {
  const granted = anyOf(hosts.map((host) => (/:\d+$/.test(host) ? host : `${host}:*`)));
  const proxy = new Server({
    prepareRequestFunction({ hostname, port, isHttp }) {
      const host = hostname.toLowerCase().replace(/\.$/, "");
      if (granted.test(`${host}:${port}`)) {
        return { upstreamProxyUrl: upstreamProxy(ours, host, port, isHttp) };
      }
      if (refused.size < MAX_REFUSALS_NOTED) refused.add(host.slice(0, MAX_HOST_LENGTH));
      const refusal = new RequestError(`The policy does not grant ${host}.\n`, 403);
      // The library knows it by its class's name, which our bundle shortens.
      throw Object.assign(refusal, { name: "RequestError" });
    },
  });
  return (socket) => {
    // The library drops a connection that has no address, and a Unix socket has none.
    Object.defineProperty(socket, "remoteAddress", { value: "127.0.0.1" });
    proxy.server.emit("connection", socket);
  };
}

/** The proxy through which the runner itself reaches this host, if any. */
function upstreamProxy(ours: Environment, host: string, port: number, isHttp: boolean) {
  const { httpProxy, httpsProxy, noProxy } = readProxies(ours);
  const url = isHttp ? httpProxy : httpsProxy;
  const exempt = noProxy
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, ""))
    .flatMap((entry) => (entry ? [entry, `*.${entry}`] : []));
  if (!url || [host, `${host}:${port}`].some((name) => anyOf(exempt).test(name))) return undefined;
  return url;
}
