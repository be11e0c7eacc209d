import { messageOf } from "../protocol/ending.js";
import type { Mask } from "../util/text.js";
import { Capture } from "./capture.js";
import { SUPERVISED, supervise } from "./group.js";

/** Characters kept of each stream. */
const MAX_OUTPUT = 4_000_000;

/** A process that left the group may hold the pipes open for ever. */
const DRAIN_MS = 200;

export interface ProcessOptions {
  cwd: string;
  env: Record<string, string>;
  input?: string | undefined;
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
  mask?: Mask | undefined;
}

export interface ProcessResult {
  stdout: string;
  stderr: string;
  /** Null where it was stopped or never started. */
  exitCode: number | null;
  timedOut: boolean;
  startError?: string;
}

/** Runs a program outside the sandbox, in a process group of its own that ends with it. */
export async function runProcess(
  file: string,
  args: string[],
  { cwd, env, input, timeoutMs, signal, mask = (text) => text }: ProcessOptions,
): Promise<ProcessResult> {
  const { execa } = await import("execa");
  const nothing = { stdout: "", stderr: "", exitCode: null, timedOut: false };
  if (signal?.aborted) return nothing;
  try {
    const child = execa(file, args, {
      cwd,
      env,
      ...SUPERVISED,
      stdin: input === undefined ? "ignore" : "pipe",
    });
    if (child.pid === undefined) {
      return { ...nothing, startError: (await child).originalMessage ?? `${file} did not start` };
    }
    const [stdout, stderr] = [new Capture(MAX_OUTPUT), new Capture(MAX_OUTPUT)];
    child.stdout.on("data", (chunk: Buffer) => stdout.add(chunk));
    child.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
    // A program need not read its input.
    child.stdin?.on("error", () => {}).end(input);

    const { exitCode, timedOut } = await supervise(child, child.pid, { signal, timeoutMs });
    const giveUp = setTimeout(() => {
      for (const stream of child.stdio) stream?.destroy();
    }, DRAIN_MS);
    await child;
    clearTimeout(giveUp);
    return { stdout: stdout.text(mask), stderr: stderr.text(mask), exitCode, timedOut };
  } catch (error) {
    return { ...nothing, startError: messageOf(error) };
  }
}
