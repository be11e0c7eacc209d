import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "../../support/agent.js";

const REFERENCE = join(ROOT, ".compiled/reference-server.js");

export const referenceOverStdio = () => ({ command: process.execPath, args: [REFERENCE, "stdio"] });

export const official = (name, ...args) => ({
  command: process.execPath,
  args: [join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

export async function referenceOverHttp() {
  const child = fork(REFERENCE, ["streamableHttp"], {
    execArgv: ["--import", join(import.meta.dirname, "on-loopback.js")],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  return { type: "http", url: `http://127.0.0.1:${port}/mcp` };
}

export function scripted(script) {
  const file = join(import.meta.dirname, "scripted-server.js");
  return { command: process.execPath, args: [file, JSON.stringify(script)] };
}

export const named = (...names) => names.map((name) => ({ name }));

/** In a container nobody may reap an orphan, so a zombie counts as gone. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
