import { mkdirSync } from "node:fs";
import { namedVariables } from "../process/environment.js";
import type { Exit } from "../process/group.js";
import { requireProgram } from "../process/programs.js";
import { messageOf } from "../protocol/ending.js";
import type { CommandOptions, CommandResult } from "../protocol/shell.js";
import { directLauncher } from "./direct.js";
import { withVariables } from "./env-spans.js";
import { Jobs } from "./jobs.js";
import type { Launch, Launcher } from "./launcher.js";
import { CommandOutput, type Output } from "./output/output.js";
import { noRoom } from "./own-folder.js";
import { Pipes } from "./pipes.js";
import type { ShellSetup } from "./setup.js";
import { SharedSandbox } from "./shared.js";
import { Spare } from "./spare.js";
import { start } from "./start.js";

/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128 * 1024 - 1;

/** Python would keep its log back until it ends, and a closing `&` would end the job at once. */
const JOB_PRELUDE = "export PYTHONUNBUFFERED=1; trap wait EXIT;";

const NO_SPACE = /ENOSPC|no space left on device/i;

const NO_GRANTS = { env: [], network: [], gitWrite: false };
const NOT_RUN: CommandResult = { output: "", exitCode: null, timedOut: false, notes: [] };
const LEFTOVERS =
  "A background process was ended with the command that started it. To keep a server, start it in a call of its own with run_in_background, and not as a daemon.";

/** Runs the commands of one shell, in a sandbox or without. */
export class Runner {
  readonly jobs: Jobs;
  /** Holds each caller's signal: with only `AbortSignal.any` on it, Node may collect a timeout. */
  readonly #running = new Map<Promise<unknown>, AbortSignal>();
  readonly #closed = new AbortController();
  readonly #shared = new Set<SharedSandbox>();
  readonly #spare = new Spare();
  #tools: { bash: string; pipes: Pipes; launcher: Promise<Launcher> } | undefined;

  constructor(private readonly setup: ShellSetup) {
    this.jobs = new Jobs(setup.logs, setup.mask);
  }

  async run(line: string, options: CommandOptions): Promise<CommandResult> {
    const { baseEnv, env, mask } = this.setup;
    const granted = options.grants?.env.length ? namedVariables(env, options.grants.env) : {};
    const call = withVariables(line, baseEnv, granted, options.envSpans);
    if (options.background) call.command = `${JOB_PRELUDE} ${call.command}`;
    const refusal = whyNotRunnable(call.command) ?? (options.background && this.jobs.whyNoMore());
    if (refusal) return { ...NOT_RUN, exitCode: 126, output: refusal };
    const signal = AbortSignal.any([options.signal, this.#closed.signal]);
    if (signal.aborted) return NOT_RUN;

    const result = this.#execute(line, call, { ...options, signal }).catch((error) =>
      signal.aborted ? NOT_RUN : { ...NOT_RUN, sandboxFault: mask(messageOf(error)) },
    );
    this.#running.set(result, options.signal);
    return result.finally(() => this.#running.delete(result));
  }

  async hiddenPaths(): Promise<string[] | undefined> {
    return (await this.#tools?.launcher.catch(() => undefined))?.hidden;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([...this.#running.keys(), this.jobs.stopAll()]);
    for (const sandbox of this.#shared) sandbox.retire();
    await Promise.all([...this.#shared].map(({ ended }) => ended));
    await this.#spare.take();
    await (await this.#tools?.launcher.catch(() => undefined))?.close?.();
  }

  async #execute(
    line: string,
    call: { command: string; env: Record<string, string> },
    options: CommandOptions,
  ): Promise<CommandResult> {
    const { settings, logs, mask } = this.setup;
    const { grants = NO_GRANTS, background = false, timeoutMs } = options;
    this.#tools ??= this.#prepare();
    const { bash, pipes, launcher } = this.#tools;
    const request = {
      ...call,
      bash,
      background,
      withJobs: background || this.jobs.running > 0,
      readOnly: options.readOnly === true && !background,
      grants: {
        ...grants,
        network: [...settings.network, ...grants.network],
        // What a command plants in `.git` is removed when it ends, which for a job is too late.
        gitWrite: grants.gitWrite && !background,
      },
    };
    const plan = async () => (await launcher).launch(request);
    const launch = await plan();

    const complete = async (output: Output, signal: AbortSignal): Promise<CommandResult> => {
      const running = this.#start(launch, call.command, pipes, output, { signal, timeoutMs });
      const { leftovers, ...exit } = await running.catch(async (error: unknown) => {
        await launch.finish("", false);
        throw error;
      });
      // A command that writes may have moved what a shared sandbox has mounted.
      for (const sandbox of options.readOnly ? [] : this.#shared) {
        if (!sandbox.spec.lasting) sandbox.retire();
      }
      const text = output.text();
      const said = await launch.finish(text, exit.exitCode !== 0);
      // A fault in the next command's mounts is that command's to report.
      if (launch.spare && this.#spare.needsMounts) await this.#mountSpare(plan).catch(() => {});
      const notes = said.map((note) => mask(typeof note === "string" ? note : note.text));
      const lacked = said.flatMap((note) => (typeof note === "string" ? [] : note.lacked));
      const full = exit.exitCode !== 0 && NO_SPACE.test(text) && noRoom(this.setup.folder);
      if (full) notes.push(full);
      // What the line itself killed may still have been on its way out.
      if (leftovers && !/\bp?kill\b/.test(line)) notes.unshift(LEFTOVERS);
      return { ...exit, output: text, notes, ...(lacked.length > 0 && { lacked }) };
    };
    if (!background || options.signal.aborted) {
      return complete(new CommandOutput(logs, mask, options.brief), options.signal);
    }
    const output = this.jobs.start(line, complete);
    return { output, exitCode: 0, timedOut: false, notes: launch.notes ?? [] };
  }

  async #start(
    launch: Launch,
    command: string,
    pipes: Pipes,
    output: Output,
    options: Pick<CommandOptions, "signal" | "timeoutMs">,
  ): Promise<Exit> {
    const { program, shared } = launch;
    const idle = [...this.#shared].filter(({ busy }) => !busy);
    if (program && (!shared || idle.length < this.#shared.size)) {
      const anew = () => pipes.into(output, (pipe) => start(program, pipe, options));
      const spare = await this.#spare.take(launch.spare);
      // A shell on a copy runs too few commands to gain by a spare.
      const next = this.setup.copies.length === 0 && launch.spare;
      const [exit] = await Promise.all([
        spare?.run(command, output, options) ?? anew(),
        next && this.#spare.spawn(next.program, pipes),
      ]);
      return exit;
    }
    const spec = shared as NonNullable<typeof shared>;
    const fitting = idle.find((sandbox) => sandbox.fits(spec.key));
    if (fitting) return fitting.run(command, output, options);
    for (const sandbox of idle) sandbox.retire();
    const sandbox = new SharedSandbox(spec, pipes);
    this.#shared.add(sandbox);
    void sandbox.ended.then(() => this.#shared.delete(sandbox));
    return sandbox.run(command, output, options);
  }

  async #mountSpare(plan: () => Promise<Launch>): Promise<void> {
    // Another command could change what is being mounted.
    if (this.#running.size > 1) return;
    const next = await plan();
    await next.finish("", false);
    if (next.spare) await this.#spare.mount(next.spare);
  }

  #prepare() {
    const { setup } = this;
    const bash = requireProgram("bash", setup.findProgram);
    const pipes = pipesFor(setup);
    mkdirSync(setup.ownFolder, { recursive: true });
    return { bash, pipes, launcher: launcherFor(setup, this.#closed.signal) };
  }
}

/** Each pipe costs a process, so the shells of a run share them where that is safe. */
function pipesFor({ isolation, findProgram, folder, ownFolder, run }: ShellSetup): Pipes {
  const mkfifo = requireProgram("mkfifo", findProgram);
  if (!isolation || !("bwrap" in isolation)) return new Pipes(mkfifo, ownFolder);
  run.pipes ??= new Pipes(mkfifo, folder);
  return run.pipes;
}

async function launcherFor(setup: ShellSetup, signal: AbortSignal): Promise<Launcher> {
  const { isolation } = setup;
  if (!isolation) return directLauncher(setup);
  return "bwrap" in isolation
    ? (await import("./bubblewrap/launcher.js")).bubblewrapLauncher(setup, isolation, signal)
    : (await import("./landlock/launcher.js")).landlockLauncher(setup, isolation, signal);
}

function whyNotRunnable(command: string): string | undefined {
  if (command.includes("\0")) return "Not run: a command cannot hold a NUL character.";
  if (Buffer.byteLength(command) <= MAX_COMMAND_BYTES) return undefined;
  return "Not run: a command must be shorter than 128 KiB. Put long text in a file, in pieces.";
}
