import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { supervise } from "../../process/group.js";
import { messageOf } from "../../protocol/ending.js";

interface Place {
  cwd: string;
  env: Record<string, string>;
}

/** How long a server has to exit after its stdin is closed, before it gets a signal. */
const GRACE_MS = 300;
const DRAIN_MS = 100;
const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const STDERR_CHARS = 2000;

/**
 * A server as a child process. The client's own transport signals only the process that it
 * started, which under `npx` or `uvx` is not the server. This one ends the whole process group.
 */
export class StdioLink implements Transport {
  readonly transport = this;
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #started: Promise<unknown>;
  readonly #gone: Promise<void>;
  readonly #stop = new AbortController();
  #stderr = "";
  #end: string | undefined;

  constructor(command: string, args: string[], place: Place) {
    const child = spawn(command, args, { ...place, detached: true });
    this.#child = child;
    this.#started = once(child, "spawn");
    this.#gone = child.pid === undefined ? Promise.resolve() : this.#watch(child.pid);
    child.on("error", (error) => {
      this.#end = `it could not start (${error.message}). Check its command`;
    });
    // A server that has gone is reported by its exit, which says more than a broken pipe does.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS);
    });
  }

  async start(): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    this.#child.stdout.on("data", (chunk: Buffer) => this.#receive(buffer, chunk));
    await this.#started;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(serializeMessage(message));
  }

  explain(error: unknown): string {
    // The first line of a full buffer may be the rest of a secret, which masking would miss.
    const lines = this.#stderr.split("\n").slice(this.#stderr.length < STDERR_CHARS ? 0 : 1);
    const said = stripVTControlCharacters(lines.join("\n")).trim();
    return `${this.#end ?? messageOf(error)}.${said && ` Its stderr ends:\n${said}`}`;
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    await Promise.race([this.#gone, sleep(GRACE_MS, undefined, { ref: false })]);
    this.#stop.abort();
    await this.#gone;
  }

  /** Settles when the server has exited and all that it left behind is killed. */
  async #watch(group: number): Promise<void> {
    // The reaper waits on a pipe from us, so it ends the group even when we are killed.
    const reaper = spawn("/bin/sh", ["-c", `read -r _ || kill -s KILL -- -${group}`], {
      detached: true,
      env: {},
      stdio: ["pipe", "ignore", "ignore"],
    });
    const drained = new Promise((resolve) => this.#child.once("close", resolve));
    const { exitCode } = await supervise(this.#child, group, { signal: this.#stop.signal });
    if (exitCode !== null) this.#end = `it exited with code ${exitCode}`;
    reaper.kill("SIGKILL");
    // A process that left the group could hold the pipes open for ever.
    await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
    for (const stream of this.#child.stdio) stream?.destroy();
    this.onclose?.();
  }

  #receive(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      this.#end ??= "it sent a message of more than 32 MiB";
      this.#stop.abort();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch {
        // Servers log to stdout by mistake, some of them in JSON. The buffer has dropped the line.
      }
    }
  }
}
