import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { execa } from "execa";
import { messageOf } from "../protocol/ending.js";
import type { CommandOptions, CommandResult } from "../protocol/shell.js";
import { MAX_RESULT_CHARS } from "../protocol/tool.js";
import { bubblewrapLauncher } from "./bubblewrap.js";
import { Capture } from "./capture.js";
import { directLauncher } from "./direct.js";
import { entriesOf, findProgram, realPath, within } from "./disk.js";
import { namedVariables } from "./environment.js";
import { supervise } from "./group.js";
import type { Isolation } from "./isolation.js";
import type { Launch, Launcher } from "./launcher.js";
import { Pipes } from "./pipes.js";
import type { ShellSetup } from "./shell.js";

/** The rest of a result is left for notes. */
const MAX_OUTPUT_CHARS = MAX_RESULT_CHARS - 3000;

/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128 * 1024 - 1;

const SYSTEM_PROGRAMS = ["/usr/bin", "/bin"];
const NO_GRANTS = { env: [], network: [], gitWrite: false };
const NOT_RUN = { output: "", exitCode: null, timedOut: false };
const LEFTOVERS = "A background process was ended: nothing outlives the command that started it.";

/** Runs the commands of one run, in the sandbox or without. */
export class Runner {
  readonly #setup: ShellSetup;
  readonly #isolation: Isolation | undefined;
  readonly #running = new Map<AbortController, Promise<CommandResult>>();
  readonly #closed = new AbortController();
  #tools: { bash: string; pipes: Pipes; launcher: Promise<Launcher> } | undefined;
  #removeFolder = () => {};

  constructor(setup: ShellSetup, isolation: Isolation | undefined) {
    this.#setup = setup;
    this.#isolation = isolation;
  }

  async run(command: string, options: CommandOptions): Promise<CommandResult> {
    const refusal = whyNotRunnable(command);
    if (refusal) return { ...NOT_RUN, exitCode: 126, output: refusal, notes: [] };
    if (options.signal.aborted || this.#closed.signal.aborted) return { ...NOT_RUN, notes: [] };

    const own = new AbortController();
    const stop = () => own.abort();
    options.signal.addEventListener("abort", stop);
    const result = this.#execute(command, { ...options, signal: own.signal }).catch((error) => ({
      ...NOT_RUN,
      notes: [],
      ...(own.signal.aborted ? {} : { sandboxFault: this.#setup.mask(messageOf(error)) }),
    }));
    this.#running.set(own, result);
    await result;
    this.#running.delete(own);
    options.signal.removeEventListener("abort", stop);
    return result;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    for (const call of this.#running.keys()) call.abort();
    await Promise.all(this.#running.values());
    this.#removeFolder();
  }

  async #execute(command: string, options: CommandOptions): Promise<CommandResult> {
    const { baseEnv, env, settings, mask } = this.#setup;
    const grants = options.grants ?? NO_GRANTS;
    this.#tools ??= this.#prepare();
    const { bash, pipes, launcher } = this.#tools;
    const launch = await (await launcher)({
      argv: [bash, "--norc", "-c", "--", command, "bash"],
      env: grants.env.length > 0 ? { ...namedVariables(env, grants.env), ...baseEnv } : baseEnv,
      grants: { ...grants, network: [...settings.network, ...grants.network] },
    });

    const capture = new Capture(MAX_OUTPUT_CHARS);
    const { leftovers, ...exit } = await pipes
      .into(capture, (pipe) => this.#start(launch, pipe, options))
      .catch((error: unknown) => {
        launch.finish("", false);
        throw error;
      });
    const output = capture.text(mask);
    const notes = launch.finish(output, exit.exitCode !== 0).map(mask);
    return { ...exit, output, notes: leftovers ? [LEFTOVERS, ...notes] : notes };
  }

  async #start({ file, args, env, reports }: Launch, pipe: number, options: CommandOptions) {
    options.signal.throwIfAborted();
    // execa takes any open descriptor, though its types list only the first few.
    const output = pipe as 9;
    const child = execa(file, args, {
      cwd: reports ? "/" : this.#setup.workspace,
      env,
      extendEnv: false,
      detached: true,
      buffer: false,
      reject: false,
      stdio: reports ? ["ignore", output, "pipe", "pipe"] : ["ignore", output, output],
    });
    if (child.pid === undefined) throw new Error((await child).originalMessage);
    const [stderr, status] = [collect(child.stdio[2]), collect(child.stdio[3])];
    const innerGroup = () => reports?.innerGroup(status());
    const exit = await supervise(child, child.pid, { ...options, innerGroup });
    await child;
    if (!reports || exit.exitCode === null) return exit;
    const fault = reports.fault(status(), stderr());
    if (fault) throw new Error(fault);
    return { ...exit, leftovers: reports.leftovers(stderr()) };
  }

  #prepare() {
    const setup = this.#setup;
    const program = (name: string) => {
      const file = findProgram(name, [...setup.programFolders, ...SYSTEM_PROGRAMS]);
      if (!file) throw new Error(`${name} is not on PATH. Install it on the runner.`);
      return file;
    };
    const [bash, mkfifo] = [program("bash"), program("mkfifo")];
    const temp = realPath(setup.env.TMPDIR || tmpdir());
    const usable = temp && !within(setup.repository?.root ?? setup.workspace, temp);
    const folder = mkdtempSync(join(usable ? temp : "/tmp", "checkrein-"));
    this.#removeFolder = () => {
      process.off("exit", this.#removeFolder);
      remove(folder);
    };
    process.on("exit", this.#removeFolder);
    const launcher = this.#isolation
      ? bubblewrapLauncher(setup, this.#isolation, folder, this.#closed.signal)
      : Promise.resolve(directLauncher(setup));
    return { bash, pipes: new Pipes(mkfifo, folder), launcher };
  }
}

function whyNotRunnable(command: string): string | undefined {
  if (command.includes("\0")) return "Not run: a command cannot hold a NUL character.";
  if (Buffer.byteLength(command) <= MAX_COMMAND_BYTES) return undefined;
  return "Not run: a command must be shorter than 128 KiB. Put long text in a file, in pieces.";
}

/** The last few lines that have come so far. */
function collect(stream: Readable | null | undefined): () => string {
  let text = "";
  stream?.on("data", (chunk: Buffer) => {
    text = (text + chunk.toString()).slice(-2000);
  });
  return () => text;
}

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Go, for one, leaves its cache read-only. What still resists must not change the run's result.
    try {
      unlock(folder);
      rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
    } catch {}
  }
}

function unlock(folder: string): void {
  chmodSync(folder, 0o700);
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) unlock(join(folder, entry.name));
}
