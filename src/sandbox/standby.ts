import { setImmediate } from "node:timers/promises";
import type { Exit } from "../process/group.js";
import type { ProcessSpec } from "./launcher.js";
import type { Output } from "./output/output.js";
import type { Pipes } from "./pipes.js";
import { type Child, type StartOptions, spawn, start } from "./start.js";

interface Order {
  program: ProcessSpec;
  output?: Output;
  options: StartOptions;
}

/**
 * Bubblewrap, spawned ahead of the next command, since a spawn takes Node as long as a sandbox takes
 * to set up. It waits for its options, so nothing is mounted before that command has been judged.
 */
export class Standby {
  readonly #program: ProcessSpec;
  readonly #exit: Promise<Exit>;
  #order!: (order: Order) => void;
  #child: Child | undefined;

  constructor(program: ProcessSpec, pipes: Pipes) {
    this.#program = program;
    const ordered = new Promise<Order>((resolve) => {
      this.#order = resolve;
    });
    let output: Output | undefined;
    this.#exit = pipes.into({ add: (chunk) => output?.add(chunk) }, async (pipe) => {
      // The current command gets its options first.
      await setImmediate();
      this.#child = spawn(program, pipe);
      const order = await ordered;
      output = order.output;
      return start(order.program, pipe, order.options, this.#child);
    });
    this.#exit.catch(() => {});
  }

  fits({ file, args }: ProcessSpec): boolean {
    const isWaiting = this.#child?.exitCode === null && this.#child.signalCode === null;
    return isWaiting && file === this.#program.file && `${args}` === `${this.#program.args}`;
  }

  run(program: ProcessSpec, output: Output, options: StartOptions): Promise<Exit> {
    this.#order({ program, output, options });
    return this.#exit;
  }

  async close(): Promise<void> {
    this.#order({ program: this.#program, options: { signal: AbortSignal.abort() } });
    await this.#exit.catch(() => {});
  }
}
