import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Capture } from "../process/capture.js";
import { namedVariables } from "../process/environment.js";
import type { Exit } from "../process/group.js";
import { requireProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import type { CommandOptions, CommandResult } from "../protocol/shell.js";
import { MAX_RESULT_CHARS } from "../protocol/tool.js";
import { entriesOf, realPath } from "../util/disk.js";
import { isInside } from "../util/paths.js";
import { bubblewrapLauncher } from "./bubblewrap/launcher.js";
import type { Isolation } from "./bubblewrap/probe.js";
import { SharedSandbox } from "./bubblewrap/shared.js";
import { directLauncher } from "./direct.js";
import type { Launch, Launcher } from "./launcher.js";
import { Pipes } from "./pipes.js";
import type { ShellSetup } from "./setup.js";
import { start } from "./start.js";

/** The rest of a result is left for notes. */
const MAX_OUTPUT_CHARS = MAX_RESULT_CHARS - 3000;

/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128 * 1024 - 1;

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
  #shared: SharedSandbox | undefined;
  #allSharedEnded: Promise<unknown> = Promise.resolve();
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
    this.#shared?.retire();
    await this.#allSharedEnded;
    this.#removeFolder();
  }

  async #execute(command: string, options: CommandOptions): Promise<CommandResult> {
    const { baseEnv, env, settings, mask } = this.#setup;
    const grants = options.grants ?? NO_GRANTS;
    this.#tools ??= this.#prepare();
    const { bash, pipes, launcher } = this.#tools;
    const launch = await (await launcher)({
      bash,
      command,
      readOnly: options.readOnly === true,
      env: grants.env.length > 0 ? { ...namedVariables(env, grants.env), ...baseEnv } : baseEnv,
      grants: { ...grants, network: [...settings.network, ...grants.network] },
    });

    const capture = new Capture(MAX_OUTPUT_CHARS);
    const running: Promise<Exit> =
      this.#sharedFor(launch, pipes)?.run(command, capture, options) ??
      pipes.into(capture, (pipe) => start(launch.program, pipe, options));
    const { leftovers, ...exit } = await running.catch((error: unknown) => {
      launch.finish("", false);
      throw error;
    });
    // A command that writes may have moved what the shared sandbox has mounted.
    if (!options.readOnly) this.#shared?.retire();
    const output = capture.text(mask);
    const notes = launch.finish(output, exit.exitCode !== 0).map(mask);
    return { ...exit, output, notes: leftovers ? [LEFTOVERS, ...notes] : notes };
  }

  /** A sandbox that earlier commands have left, or that later ones can use, if the launch allows. */
  #sharedFor({ shared }: Launch, pipes: Pipes): SharedSandbox | undefined {
    if (!shared || this.#shared?.busy) return undefined;
    if (this.#shared?.fits(shared.key)) return this.#shared;
    this.#shared?.retire();
    this.#shared = new SharedSandbox(shared.key, shared.program, pipes);
    this.#allSharedEnded = Promise.all([this.#allSharedEnded, this.#shared.ended]);
    return this.#shared;
  }

  #prepare() {
    const setup = this.#setup;
    const bash = requireProgram("bash", setup.findProgram);
    const mkfifo = requireProgram("mkfifo", setup.findProgram);
    const temp = realPath(setup.env.TMPDIR || tmpdir());
    const usable = temp && !isInside(setup.repository?.root ?? setup.workspace, temp);
    const folder = mkdtempSync(join(usable ? temp : "/tmp", "checkrein-"));
    this.#removeFolder = () => {
      process.off("exit", this.#removeFolder);
      remove(folder);
    };
    process.on("exit", this.#removeFolder);
    const launcher = this.#isolation
      ? bubblewrapLauncher(setup, this.#isolation, folder, this.#closed.signal)
      : Promise.resolve(directLauncher(setup, folder));
    return { bash, pipes: new Pipes(mkfifo, folder), launcher };
  }
}

function whyNotRunnable(command: string): string | undefined {
  if (command.includes("\0")) return "Not run: a command cannot hold a NUL character.";
  if (Buffer.byteLength(command) <= MAX_COMMAND_BYTES) return undefined;
  return "Not run: a command must be shorter than 128 KiB. Put long text in a file, in pieces.";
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
