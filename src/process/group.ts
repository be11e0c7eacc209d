import type { ChildProcess } from "node:child_process";
import { constants } from "node:os";
import { orUndefined } from "../util/or-undefined.js";

/** From TERM to KILL. A stopped tool has one second in all to return. */
const GRACE_MS = 500;
const POLL_MS = 10;

/** How execa must start a child for `supervise`: as the leader of a group, with nothing implied. */
export const SUPERVISED = {
  extendEnv: false,
  detached: true,
  buffer: false,
  reject: false,
} as const;

export interface Supervision {
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
  /** Signals the processes inside a sandbox, which then exits. False if none runs there yet. */
  signalInside?: (signal: "SIGTERM" | "SIGKILL") => boolean;
}

export interface Exit {
  /** Null where we stopped it. Death by another's signal is 128 + its number, as in a shell. */
  exitCode: number | null;
  timedOut: boolean;
  /** Members of its group outlived it, and were killed. */
  leftovers: boolean;
}

const killers = new Set<() => void>();

/** Waits for a child that leads its own process group. Nothing of that group is left afterwards. */
export async function supervise(
  child: ChildProcess,
  pid: number,
  { signal, timeoutMs, signalInside }: Supervision,
): Promise<Exit> {
  let killTimer: NodeJS.Timeout | undefined;
  let killed = false;
  let timedOut = false;
  const kill = () => {
    killed = true;
    if (!signalInside?.("SIGKILL")) signalGroup(pid, "SIGKILL");
  };
  if (killers.size === 0) process.on("exit", killAll);
  killers.add(kill);
  const stop = () => {
    if (killTimer) return;
    if (!signalInside) signalGroup(pid, "SIGTERM");
    else if (!signalInside("SIGTERM")) kill();
    killTimer = setTimeout(kill, GRACE_MS);
  };
  const expire = () => {
    timedOut = !killTimer;
    stop();
  };
  const deadline = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  signal?.addEventListener("abort", stop);
  if (signal?.aborted) stop();

  await new Promise((resolve) => child.once("exit", resolve));
  clearTimeout(deadline);
  signal?.removeEventListener("abort", stop);
  // The leader is often the first to go on TERM. The others still get their time to clean up.
  while (killTimer && !killed && signalGroup(pid, 0)) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  clearTimeout(killTimer);
  const leftovers = signalGroup(pid, "SIGKILL");

  killers.delete(kill);
  if (killers.size === 0) process.off("exit", killAll);
  if (killTimer) return { exitCode: null, timedOut, leftovers: false };
  const exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : child.exitCode;
  return { exitCode, timedOut, leftovers };
}

function killAll(): void {
  for (const kill of killers) kill();
}

/** Whether the group had a member to take the signal. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  return orUndefined(() => process.kill(-group, signal)) ?? false;
}
