import { CommandError } from "../../commands/registry.js";
import { messageOf } from "../../protocol/ending.js";
import type { RunContext } from "../lifecycle/context.js";
import { ABORTED, type ControlMessage } from "./control-lines.js";
import type { Messages } from "./messages.js";

const MAX_WAITING = 1000;
const MAX_AT_ONCE = 10;

/** Acknowledges each control message, and hands it to the engine or runs it at once. */
export class Control {
  readonly #running = new Set<Promise<unknown>>();
  #isOver = false;

  constructor(
    private readonly run: RunContext,
    private readonly messages: Messages,
  ) {}

  async serve(incoming: AsyncIterable<ControlMessage>): Promise<void> {
    for await (const message of incoming) {
      const { id } = message;
      try {
        const act = this.#actionFor(message);
        this.run.events.emit({ type: "control", id, accepted: true });
        act();
      } catch (error) {
        if (!(error instanceof CommandError)) throw error;
        this.run.events.emit({ type: "control", id, accepted: false, message: error.message });
      }
    }
  }

  /** Waits for the side questions that are still open. After that no abort changes the ending. */
  async settled(): Promise<void> {
    await Promise.all(this.#running);
    this.#isOver = true;
  }

  #actionFor(message: ControlMessage): () => void {
    const { engine } = this.messages.main;
    if (message.type === "invalid") throw new CommandError(message.problem);
    if (message.type === "abort" && !this.#isOver) return () => this.run.abort(ABORTED);
    if (message.type === "abort" || !engine.isRunning) throw new CommandError("The run is ending.");
    const { steering, followUps } = engine.waiting;
    if (steering + followUps >= MAX_WAITING) {
      throw new CommandError(`${MAX_WAITING} messages are waiting already. Send it again later.`);
    }

    const text = message.type === "btw" ? `/btw ${message.text}` : message.text;
    const { isCommand, atOnce } = this.messages.inspect(text);
    if (message.type === "command" && !isCommand) {
      throw new CommandError("A command starts with /name. Send other text as a steer.");
    }
    const input = this.messages.input(text, message);
    if (message.type === "follow_up") return () => engine.followUp(input);
    // Commands keep their order, so one that comes behind waiting input waits too.
    const mayOvertake = steering === 0 || /^\s*\/btw\s/i.test(text);
    if (!atOnce || !mayOvertake) return () => engine.steer(input);
    if (this.#running.size >= MAX_AT_ONCE) {
      throw new CommandError(`${MAX_AT_ONCE} side questions are open. Wait for an answer.`);
    }
    return () => this.#runNow(this.messages.take(text, this.run.step, message));
  }

  #runNow(work: Promise<unknown>): void {
    const watched = work
      .catch((error: unknown) => this.run.abort({ reason: "crash", message: messageOf(error) }))
      .finally(() => this.#running.delete(watched));
    this.#running.add(watched);
  }
}
