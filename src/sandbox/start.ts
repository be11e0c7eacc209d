import type { Readable, Writable } from "node:stream";
import { execa } from "execa";
import { type Exit, SUPERVISED, supervise } from "../process/group.js";
import { LEFTOVERS, READY } from "./init.js";
import type { ProcessSpec, Signaller } from "./launcher.js";

export interface StartOptions {
  signal: AbortSignal;
  timeoutMs?: number | undefined;
  /** The commands for a shared sandbox. */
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
  const sandbox = ["pipe", output, "pipe", "pipe", program.options ? "pipe" : "ignore"] as const;
  const stdio = reports ? sandbox : (["ignore", output, output] as const);
  const child = execa(file, args, { cwd, env, ...SUPERVISED, stdio });
  const { pid, stdin } = child;
  if (pid === undefined) throw new Error((await child).originalMessage);
  if (!reports || !stdin) return supervise(child, pid, options);

  const optionsPipe = child.stdio[4] as Writable | null;
  optionsPipe?.on("error", () => {});
  void Promise.resolve(program.options).then((words) =>
    optionsPipe?.end(words?.map((word) => `${word}\0`).join("")),
  );

  // A sandbox that is half made may miss a signal, and outlive its parent. So it is given its
  // command only once it can be stopped, and never if the stop came first.
  let signaller: Signaller | undefined;
  stdin.on("error", () => {});
  const release = () => {
    if (signaller || stdin.destroyed || !stderr().includes(READY)) return;
    signaller = reports.signaller(status(), pid);
    if (signaller && options.input) options.input.pipe(stdin);
    else if (signaller) stdin.end(program.input);
  };
  const status = collect(child.stdio[3], release);
  const stderr = collect(child.stdio[2], (text) => {
    release();
    options.onReport?.(text);
  });
  const signalInside = (signal: "SIGTERM" | "SIGKILL") => {
    if (signaller) signaller(signal);
    else stdin.destroy();
    return signaller !== undefined;
  };
  const exit = await supervise(child, pid, { ...options, signalInside });
  await child;
  if (exit.exitCode === null) return exit;
  const fault = signaller ? reports.fault(status(), stderr()) : stderr().replace(READY, "").trim();
  if (fault !== undefined) throw new Error(fault || "the sandbox ended before the command did");
  return { ...exit, leftovers: stderr().includes(LEFTOVERS) };
}

/** The last few lines that have come so far. */
function collect(stream: Readable | null | undefined, listener: (text: string) => void) {
  let text = "";
  stream?.setEncoding("utf8").on("data", (chunk: string) => {
    text = (text + chunk).slice(-2000);
    listener(chunk);
  });
  return () => text;
}
