import { closeSync, constants, fchmodSync, openSync, readSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { join } from "node:path";
import type { Capture } from "../process/capture.js";
import { runProgram } from "../process/programs.js";

const CHUNK_BYTES = 65_536;

/** A pipe holds at most 1 MiB. More can come only from a process that escaped. */
const MAX_LAST_READS = 32;

/**
 * Real pipes for a command's output. Node's own are sockets, on which `> /dev/stderr` fails, and
 * it cannot give stdout and stderr the same one, which keeps them in the order written.
 */
export class Pipes {
  readonly #idle: string[] = [];
  #made = 0;

  constructor(
    private readonly mkfifo: string,
    private readonly folder: string,
  ) {}

  /**
   * Lends `work` the writing end of a pipe, and captures what is written until it is done.
   * `flush` captures at once all that has been written so far.
   */
  async into<T>(
    capture: Pick<Capture, "add">,
    work: (descriptor: number, flush: () => void) => Promise<T>,
  ): Promise<T> {
    const path = this.#idle.pop() ?? (await this.#make());
    const reading = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writing = openSync(path, constants.O_WRONLY);
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const take = (length: number) => capture.add(buffer.subarray(0, length));
    // One buffer for every read keeps memory flat, however much is printed.
    const options = { fd: reading, writable: false, onread: { buffer, callback: take } };
    const reader = new Socket(options as SocketConstructorOpts).resume();
    try {
      return await work(writing, () => readToEnd(reading, buffer, take));
    } finally {
      // The command could change the mode through /dev/stdout.
      fchmodSync(writing, 0o600);
      closeSync(writing);
      if (readToEnd(reading, buffer, take)) this.#idle.push(path);
      reader.destroy();
    }
  }

  async #make(): Promise<string> {
    const path = join(this.folder, `output-${this.#made++}`);
    await runProgram(this.mkfifo, [path]);
    return path;
  }
}

/** Takes what is left without waiting. False if some process still holds the pipe open. */
function readToEnd(descriptor: number, buffer: Buffer, take: (length: number) => void): boolean {
  try {
    for (let reads = 0; reads < MAX_LAST_READS; reads++) {
      const length = readSync(descriptor, buffer);
      if (length === 0) return true;
      take(length);
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
  }
  return false;
}
