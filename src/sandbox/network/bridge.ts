/** The sandbox has a loopback and nothing else. Unix sockets carry its granted ports to us. */

import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import type { Environment } from "../../util/variables.js";
import type { Mount } from "../bubblewrap/mounts.js";

export interface Network {
  args: string[];
  mounts: Mount[];
  env: Record<string, string>;
  /** Goes in front of the command, to carry its connections out of the sandbox. */
  bridge: string[];
  notes(output: string, failed: boolean): string[];
  close(): void;
}

const SOCKETS = "/run/network";

/** Above the range from which Linux hands out ports, so no server of a test meets it by chance. */
const PROXY_PORT = 63128;

/** Runs in the sandbox, by `node -e`: listens on the ports, then starts the command. */
const SCRIPT = `
const net = require("node:net");
const [ports, file, ...args] = process.argv.slice(1);
process.title = "bridge";
process.on("SIGTERM", () => {});
const fail = (error) => { console.error("bridge: " + error.message); process.exit(1); };
const listen = (port, host) => new Promise((resolve, reject) => {
  net.createServer({ allowHalfOpen: true }, (near) => {
    const far = net.connect({ path: "${SOCKETS}/" + port, allowHalfOpen: true });
    near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
  }).on("error", reject).listen(port, host, resolve);
});
const both = (port) => [listen(+port, "127.0.0.1"), listen(+port, "::1").catch(() => {})];
Promise.all(ports.split(",").flatMap(both)).then(() => {
  const { COMMAND_NODE_OPTIONS, ...env } = process.env;
  env.NODE_OPTIONS = COMMAND_NODE_OPTIONS || undefined;
  require("node:child_process").spawn(file, args, { env, stdio: [0, 1, 1] })
    .on("error", fail)
    .on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal]));
}, fail);`;

export interface Granted {
  hosts: string[];
  ports: number[];
  /** Filled with the hosts that the proxy turns away. */
  refused: Set<string>;
}

export async function openBridge(
  { hosts, ports, refused }: Granted,
  ours: Environment,
  ownFolder: string,
): Promise<Pick<Network, "mounts" | "env" | "bridge" | "close">> {
  const handlers = new Map(ports.map((port) => [port, (near: Socket) => forward(near, port)]));
  let env = {};
  if (hosts.length > 0) {
    const { filteringProxy } = await import("./proxy.js");
    let port = PROXY_PORT;
    while (handlers.has(port)) port++;
    handlers.set(port, filteringProxy(hosts, refused, ours));
    env = proxyVariables(`http://127.0.0.1:${port}`);
  }

  const folder = mkdtempSync(join(ownFolder, "network-"));
  // A socket's path may have 107 bytes, and by its descriptor any folder is that short.
  const descriptor = openSync(folder, "r");
  const sockets = new Set<Socket>();
  const servers: Server[] = [];
  for (const [port, handle] of handlers) {
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      sockets.add(socket.on("close", () => sockets.delete(socket)).on("error", () => {}));
      handle(socket);
    });
    servers.push(server);
    await once(server.listen(`/proc/self/fd/${descriptor}/${port}`).unref(), "listening");
  }
  return {
    mounts: [{ at: SOCKETS, from: folder }],
    env,
    bridge: [process.execPath, "-e", SCRIPT, "--", [...handlers.keys()].join(",")],
    close() {
      for (const server of servers) server.close();
      for (const socket of sockets) socket.destroy();
      closeSync(descriptor);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function forward(near: Socket, port: number): void {
  const far = connect({ host: "localhost", port, autoSelectFamily: true, allowHalfOpen: true });
  near.on("close", () => far.destroySoon()).pipe(far.unref());
  far.on("error", () => near.destroy()).pipe(near);
}

function proxyVariables(url: string): Record<string, string> {
  const local = "localhost,127.0.0.1,::1";
  return {
    ...{ HTTPS_PROXY: url, https_proxy: url, HTTP_PROXY: url, http_proxy: url },
    ...{ NO_PROXY: local, no_proxy: local, NODE_USE_ENV_PROXY: "1" },
  };
}
