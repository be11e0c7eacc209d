import type { Ending } from "../protocol/ending.js";
import type { Emit, EventBody } from "../protocol/events.js";
import type { HistoryChange } from "../protocol/journal.js";
import type { Message } from "../protocol/messages.js";
import type { StepContext } from "../protocol/tool.js";
import { onAbort } from "./abort.js";
import { tokensOf } from "./budget/prompt-size.js";
import { Channel } from "./channel.js";
import { Conversation } from "./conversation.js";
import { compact } from "./history/compaction.js";
import { instructionsIn } from "./history/history.js";
import type { Input } from "./inbox.js";
import { Loop, type Outcome } from "./loop.js";
import { type EngineOptions, settingsOf, windowOf } from "./options.js";
import { askAside } from "./side-query.js";

/** Estimates, in tokens. */
export interface ContextUse {
  window: number;
  total: number;
  system: number;
  tools: number;
}

/** Runs a model with tools. It does no I/O of its own: all of that is passed in. */
export class QueryEngine {
  /** How the last `submitMessage` ended, for callers who iterate with `for await`. */
  outcome: Outcome | undefined;
  readonly #conversation: Conversation;
  #stop: AbortController | undefined;

  constructor(options: EngineOptions) {
    this.#conversation = new Conversation(settingsOf(options));
  }

  /** Takes a task to its end, without waiting for the caller. To stop iterating aborts the rest. */
  async *submitMessage(task: Input): AsyncGenerator<EventBody, Outcome> {
    const events = new Channel<EventBody>();
    const finished = this.run(task, (event) => events.push(event));
    const stop = this.#stop;
    // A failure is thrown below, after the events that came before it.
    const settled = finished.catch(() => {}).then(() => events.close());
    try {
      yield* events;
      return await finished;
    } finally {
      stop?.abort();
      await settled;
      // A slow caller may have added to a task that was over.
      if (!this.isRunning) this.#conversation.inbox.clear();
    }
  }

  /** As `submitMessage`, but each event goes to `onEvent` the moment that it happens. */
  run(task: Input, onEvent: Emit): Promise<Outcome> {
    if (this.#stop) throw new Error("A task is under way. Add to it with steer() or followUp().");
    const { parentId, signal } = this.#conversation.settings;
    const stop = new AbortController();
    const unlisten = onAbort(signal, () => stop.abort(signal?.reason));
    const emit: Emit = (event) =>
      onEvent(parentId === undefined ? event : { parent_id: parentId, ...event });
    this.#stop = stop;
    return new Loop(this.#conversation, { signal: stop.signal, emit })
      .run(task)
      .then((outcome) => {
        this.outcome = outcome;
        return outcome;
      })
      .finally(() => {
        this.#stop = undefined;
        this.#conversation.inbox.clear();
        unlisten();
      });
  }

  get isRunning(): boolean {
    return this.#stop !== undefined;
  }

  /** How many messages wait for their turn. */
  get waiting(): { steering: number; followUps: number } {
    const { steering, followUps } = this.#conversation.inbox;
    return { steering: steering.length, followUps: followUps.length };
  }

  /** The tokens that the prompt is kept within. */
  get window(): number {
    return windowOf(this.#conversation.settings);
  }

  /** Enters after the current batch of tools, before the next model call. */
  steer(input: Input): void {
    this.#conversation.inbox.steering.push(input);
  }

  /** Enters when the model would stop. */
  followUp(input: Input): void {
    this.#conversation.inbox.followUps.push(input);
  }

  /** A side question, at any time. It is billed, and leaves no trace in the history. */
  ask(question: string, step: StepContext = this.#silentStep()): Promise<string | Ending> {
    return askAside(this.#conversation, question, step);
  }

  /** Call it between tasks, or from an input that is a function. An ending tells why it failed. */
  compact(focus?: string, step: StepContext = this.#silentStep()): Promise<Ending | undefined> {
    return compact(this.#conversation, { trigger: "manual", focus }, step);
  }

  getMessages(): readonly Message[] {
    return [...this.#conversation.history.messages];
  }

  /** Thinking blocks are dropped, since a changed history voids their signatures. */
  setMessages(messages: readonly Message[]): void {
    this.#conversation.history.replace(messages, instructionsIn(messages));
  }

  /** The history in the form that `restore` takes. */
  snapshot(): HistoryChange[] {
    return this.#conversation.history.snapshot();
  }

  /** Takes over a recorded history, and returns the ids of the calls in it that had no result. */
  restore(changes: readonly HistoryChange[], { record = false } = {}): string[] {
    const { history, settings } = this.#conversation;
    history.restore(changes);
    if (record) for (const change of history.snapshot()) settings.record(change);
    return history.closeInterrupted().map((call) => call.id);
  }

  contextUse(): ContextUse {
    const { system, tools } = this.#conversation.currentPrefix();
    return {
      window: this.window,
      total: this.#conversation.size(),
      system: tokensOf(system),
      tools: tokensOf(tools),
    };
  }

  #silentStep(): StepContext {
    const signal = this.#conversation.settings.signal ?? new AbortController().signal;
    return { signal, emit: () => {} };
  }
}
