/** The sandbox has a loopback and nothing else. Unix sockets carry its granted ports to us. */

import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { toolchainProxy } from "../../toolchains/proxy.js";
import type { Mount } from "../bubblewrap/mounts.js";
import type { Note } from "../launcher.js";
import type { ShellSetup } from "../setup.js";
import { serve } from "./serve.js";

export interface Network {
  /** Goes in front of bubblewrap. */
  prefix: string[];
  args: string[];
  mounts: Mount[];
  env: Record<string, string>;
  /** Goes in front of the command, to carry its connections out of the sandbox. */
  bridge: string[];
  notes(output: string, failed: boolean): Note[];
  close(): void;
}

const SOCKETS = "/run/network";

/**
 * Runs in the sandbox, by `node -e`: listens on the ports, then starts the command. A
 * client belongs to this call if one of the processes in its /proc holds the socket.
 */
const SCRIPT = `
const net = require("node:net");
const fs = require("node:fs");
const [guarded, ports, file, ...args] = process.argv.slice(1);
process.title = "bridge";
process.on("SIGTERM", () => {});
const fail = (error) => { console.error("bridge: " + error.message); process.exit(1); };
const or = (none, get) => { try { return get(); } catch { return none; } };
const isOurs = ({ remotePort, localPort }) => {
  const isPort = (address, port) => parseInt(address?.split(":")[1], 16) === port;
  const held = ["tcp", "tcp6"].flatMap((table) => or("", () => fs.readFileSync("/proc/net/" + table, "utf8")).split("\\n"))
    .map((row) => row.trim().split(/ +/)).filter((row) => isPort(row[1], remotePort) && isPort(row[2], localPort))
    .map((row) => fs.readdirSync("/proc").some((pid) => or([], () => fs.readdirSync("/proc/" + pid + "/fd"))
      .some((fd) => or("", () => fs.readlinkSync("/proc/" + pid + "/fd/" + fd)) === "socket:[" + row[9] + "]")));
  return held.length > 0 && held.every(Boolean);
};
const listen = (port, host) => new Promise((resolve, reject) => {
  net.createServer({ allowHalfOpen: true }, (near) => {
    if (guarded === "true" && !isOurs(near)) return near.destroy();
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

export interface Wanted {
  hosts: string[];
  ports: number[];
  proxyPort: number;
  /** Filled with the hosts that the proxy turns away. */
  refused: Set<string>;
  /** Other calls share the loopback, and must not have this one's grants. */
  guarded: boolean;
}

export async function openBridge(
  { hosts, ports, proxyPort, refused, guarded }: Wanted,
  setup: ShellSetup,
) {
  const handlers = new Map(ports.map((port) => [port, (near: Socket) => forward(near, port)]));
  if (hosts.length > 0) {
    const { filteringProxy } = await import("./proxy.js");
    handlers.set(proxyPort, filteringProxy(hosts, refused, setup.env));
  }

  const folder = mkdtempSync(join(setup.ownFolder, "network-"));
  // A socket's path may have 107 bytes, and by its descriptor any folder is that short.
  const descriptor = openSync(folder, "r");
  const servers = await Promise.all(
    [...handlers].map(([port, handle]) =>
      serve({ path: `/proc/self/fd/${descriptor}/${port}` }, handle),
    ),
  );
  return {
    mounts: [{ at: SOCKETS, from: folder }],
    env: hosts.length > 0 ? proxyVariables(proxyPort, setup) : {},
    bridge: [process.execPath, "-e", SCRIPT, "--", String(guarded), [...handlers.keys()].join(",")],
    close() {
      for (const server of servers) server.close();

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

export function proxyVariables(port: number, setup: ShellSetup): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const local = "localhost,127.0.0.1,::1";
  return {
    ...{ HTTPS_PROXY: url, https_proxy: url, HTTP_PROXY: url, http_proxy: url },
    ...{ NO_PROXY: local, no_proxy: local, NODE_USE_ENV_PROXY: "1" },
    ...toolchainProxy(port, setup.baseEnv),
  };
}
