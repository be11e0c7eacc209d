/** The network namespace in which background jobs and the commands beside them meet. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { requireProgram } from "../../process/programs.js";
import { bindArguments } from "../bubblewrap/mounts.js";
import type { ShellSetup } from "../setup.js";
import type { Network } from "./bridge.js";
import { forwardedPorts, openNetwork, PROXY_PORT, readGrants } from "./network.js";

export async function openLoopback(setup: ShellSetup, bwrap: string) {
  const nsenter = requireProgram("nsenter", setup.findProgram);
  // A port has one listener, so those that every command may reach are served by the holder.
  const common = forwardedPorts(setup.settings.network);
  const served = await openNetwork({ all: false, hosts: [], ports: common }, setup);
  const args = [
    ...["--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--ro-bind", "/", "/"],
    ...served.mounts.flatMap((mount) => ["--tmpfs", "/run", ...bindArguments([mount])]),
    ...["--", ...served.bridge, "/bin/sh", "-c", "echo $$; read -r end"],
  ];
  // This process ends when its stdin closes, so it cannot outlive the run.
  const holder = spawn(bwrap, args, { env: {}, cwd: "/", detached: true });
  const ended = once(holder, "close").finally(served.close);
  const failed = async () => {
    throw new Error(
      `jobs can have no loopback: ${(await holder.stderr.toArray()).join("").trim()}`,
    );
  };
  const [pid] = await Promise.race([once(holder.stdout, "data"), failed()]);

  const taken = new Set<number>();
  return {
    /** Nothing if the call cannot have its grants there. */
    async join(grants: readonly string[]): Promise<Network | undefined> {
      const granted = readGrants(grants);
      const ports = granted.ports.filter((port) => !common.includes(port));
      if (granted.all || ports.some((port) => taken.has(port))) return undefined;
      let proxyPort = PROXY_PORT;
      while (taken.has(proxyPort) || granted.ports.includes(proxyPort)) proxyPort++;
      const own = [...ports, proxyPort];
      for (const port of own) taken.add(port);
      const network = await openNetwork({ ...granted, ports }, setup, { proxyPort });
      return {
        ...network,
        prefix: [nsenter, "-t", String(pid).trim(), "-U", "-n", "--preserve-credentials", "--"],
        args: ["--share-net"],
        close() {
          network.close();
          for (const port of own) taken.delete(port);
        },
      };
    },
    async close() {
      holder.stdin.on("error", () => {}).end();
      await ended;
    },
  };
}
