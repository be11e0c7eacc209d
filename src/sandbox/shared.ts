import { PassThrough } from "node:stream";
import type { Exit } from "../process/group.js";
import type { CommandOptions } from "../protocol/shell.js";
import { commandLine, DONE, LEFTOVERS } from "./init.js";
import type { SharedSpec } from "./launcher.js";
import type { Output } from "./output/output.js";
import type { Pipes } from "./pipes.js";
import { start } from "./start.js";

const DONE_LINE = new RegExp(`${DONE} (\\d+)\\n`);

interface Current {
  output: Output;
  resolve(exit: Exit): void;
  reject(error: unknown): void;
}

/**
 * One sandbox for a series of commands, since making one takes several times as long as `ls` or
 * `grep` does. Under bubblewrap they must only read: other code could tamper with it.
 */
export class SharedSandbox {
  readonly ended: Promise<void>;
  readonly spec: SharedSpec;
  readonly #commands = new PassThrough();
  readonly #stop = new AbortController();
  #current: Current | undefined;
  #reported = "";

  constructor(spec: SharedSpec, pipes: Pipes) {
    this.spec = spec;
    const sink = { add: (chunk: Uint8Array) => this.#current?.output.add(chunk) };
    const life = pipes.into(sink, (pipe, flush) => {
      const onReport = (text: string) => this.#hear(text, flush);
      const options = { signal: this.#stop.signal, input: this.#commands, onReport };
      return start(spec.program, pipe, options);
    });
    this.ended = life
      .finally(() => this.retire())
      .then(
        (exit) => this.#current?.resolve(exit),
        (error: unknown) => this.#current?.reject(error),
      );
  }

  get busy(): boolean {
    return this.#current !== undefined;
  }

  /** Whether it is just what a new sandbox with this key would be. */
  fits(key: string): boolean {
    return key === this.spec.key && !this.#commands.writableEnded;
  }

  async run(
    command: string,
    output: Output,
    options: Pick<CommandOptions, "signal" | "timeoutMs">,
  ): Promise<Exit> {
    const { signal, timeoutMs } = options;
    signal.throwIfAborted();
    let timedOut = false;
    const stop = () => {
      this.retire();
      this.#stop.abort();
    };
    const expire = () => {
      timedOut = !signal.aborted;
      stop();
    };
    const deadline = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
    signal.addEventListener("abort", stop);
    try {
      const exit = await new Promise<Exit>((resolve, reject) => {
        this.#current = { output, resolve, reject };
        this.#commands.write(this.spec.once ? commandLine(command) : `${command}\0`);
      }).catch((error: unknown): Exit => {
        if (timedOut) return { exitCode: null, timedOut, leftovers: false };
        throw error;
      });
      return { ...exit, timedOut: timedOut && exit.exitCode === null };
    } finally {
      this.#current = undefined;
      clearTimeout(deadline);
      signal.removeEventListener("abort", stop);
      if (this.#commands.writableEnded) this.retire();
    }
  }

  /** The sandbox takes no more commands, and ends after the current one. */
  retire(): void {
    this.#commands.end();
    if (!this.busy) this.#stop.abort();
  }

  #hear(text: string, flush: () => void): void {
    this.#reported += text;
    const exitCode = DONE_LINE.exec(this.#reported)?.[1];
    if (exitCode === undefined || this.spec.once) return;
    const leftovers = this.#reported.includes(LEFTOVERS);
    this.#reported = "";
    flush();
    this.#current?.resolve({ exitCode: Number(exitCode), timedOut: false, leftovers });
  }
}
