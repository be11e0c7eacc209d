import { setImmediate } from "node:timers/promises";
import type { ProcessSpec, SharedSpec } from "./launcher.js";
import type { Pipes } from "./pipes.js";
import { SharedSandbox } from "./shared.js";

/**
 * The sandbox of the next command that writes, made while the model thinks. Bubblewrap is spawned
 * during the command before, and waits for its mounts, since that command may change them.
 */
export class Spare {
  #sandbox: SharedSandbox | undefined;
  #give: ((options: NonNullable<ProcessSpec["options"]>) => void) | undefined;
  #commands = 0;

  get needsMounts(): boolean {
    return this.#give !== undefined;
  }

  async spawn(program: ProcessSpec, pipes: Pipes): Promise<void> {
    // Many runs have only one command.
    if (this.#commands++ === 0) return;
    // The current command starts first.
    await setImmediate();
    if (this.#sandbox) return;
    const options = new Promise<string[]>((resolve) => {
      this.#give = resolve;
    });
    const spec = { key: "", program: { ...program, options }, once: true };
    this.#sandbox = new SharedSandbox(spec, pipes);
  }

  async mount({ key, program }: SharedSpec): Promise<void> {
    if (!this.#sandbox || !this.#give) return;
    this.#sandbox.spec.key = key;
    this.#give(program.options ?? []);
    this.#give = undefined;
    // Bubblewrap begins once its pipe has closed, which would wait behind the rest of the turn.
    await setImmediate();
  }

  /** Gives the sandbox if it fits. Otherwise ends it, as a cache's overlay serves one mount at a time. */
  async take(wanted?: SharedSpec): Promise<SharedSandbox | undefined> {
    const sandbox = this.#sandbox;
    this.#sandbox = this.#give = undefined;
    if (wanted && sandbox?.fits(wanted.key)) return sandbox;
    sandbox?.retire();
    await sandbox?.ended;
    return undefined;
  }
}
