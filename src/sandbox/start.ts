import type { Readable } from "node:stream";
import { execa } from "execa";
import { type Exit, SUPERVISED, supervise } from "../process/group.js";
import type { ProcessSpec } from "./launcher.js";

export interface StartOptions {
  signal: AbortSignal;
  timeoutMs?: number | undefined;
  input?: Readable;
  /** Hears what the program reports on its stderr. */
  onReport?: (text: string) => void;
}

/** Runs a program to its end, with its output on `pipe`. Throws if the command never ran. */
export async function start(
  program: ProcessSpec,
  pipe: number,
  options: StartOptions,
): Promise<Exit> {
  const { file, args, cwd, env, reports } = program;
  options.signal.throwIfAborted();
  // execa takes any open descriptor, though its types list only the first few.
  const output = pipe as 9;
  const input = options.input ? "pipe" : "ignore";
  const child = execa(file, args, {
    cwd,
    env,
    ...SUPERVISED,
    stdio: reports ? [input, output, "pipe", "pipe"] : [input, output, output],
  });
  if (child.pid === undefined) throw new Error((await child).originalMessage);
  if (child.stdin) options.input?.pipe(child.stdin.on("error", () => {}));
  const [stderr, status] = [collect(child.stdio[2], options.onReport), collect(child.stdio[3])];
  const innerGroup = () => reports?.innerGroup(status());
  const exit = await supervise(child, child.pid, { ...options, innerGroup });
  await child;
  if (!reports || exit.exitCode === null) return exit;
  const fault = reports.fault(status(), stderr());
  if (fault) throw new Error(fault);
  return { ...exit, leftovers: reports.leftovers(stderr()) };
}

/** The last few lines that have come so far. */
function collect(stream: Readable | null | undefined, listener?: (text: string) => void) {
  let text = "";
  stream?.setEncoding("utf8").on("data", (chunk: string) => {
    text = (text + chunk).slice(-2000);
    listener?.(chunk);
  });
  return () => text;
}
