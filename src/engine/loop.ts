import type { Ending } from "../protocol/ending.js";
import type { UserMessageKind } from "../protocol/events.js";
import { textBlock } from "../protocol/messages.js";
import type { StepContext } from "../protocol/tool.js";
import { plural } from "../util/text.js";
import { endingOfAbort } from "./abort.js";
import { LimitWatch } from "./budget/limit-watch.js";
import type { Conversation } from "./conversation.js";
import { compactIfDue } from "./history/compaction.js";
import type { Input } from "./inbox.js";
import { runStopChecks } from "./stop-checks.js";
import { Turns } from "./turns.js";

export interface Outcome {
  ending: Ending;
  /** The model's final answer, if it came to one. */
  text: string | null;
  turns: number;
}

/** Advice is given only if the model has the turns to act on it and to answer again. */
const ADVICE_TURNS = 3;

const CLEARED: Ending = {
  reason: "control",
  message: "The history was cleared before the task was done, and no other task followed.",
};

/** Takes one task to its end. */
export class Loop {
  readonly #turns: Turns;
  readonly #limits: LimitWatch;
  /** Whether the history holds something that the model has not answered. */
  #callIsDue = false;

  constructor(
    private readonly conversation: Conversation,
    private readonly step: StepContext,
  ) {
    this.#turns = new Turns(conversation, step);
    this.#limits = new LimitWatch(conversation.settings, conversation.caller.meter);
  }

  async run(task: Input): Promise<Outcome> {
    this.conversation.history.closeInterrupted();
    const ending = (await this.#take(task)) ?? (await this.#untilDone());
    let text = this.#callIsDue ? null : this.#turns.answer;
    const isCapped = ending.reason === "max_cost" || ending.reason === "max_total_tokens";
    if (isCapped && this.conversation.purpose === "main") text ??= await this.#turns.close();
    return { ending, text, turns: this.#turns.count };
  }

  /** The outer loop: when the model would stop, follow-ups come first, then the stop checks. */
  async #untilDone(): Promise<Ending> {
    const { inbox, settings, cache } = this.conversation;
    for (;;) {
      const stopped = await this.#untilModelStops();
      if (stopped) return stopped;

      const followUp = inbox.followUps.shift();
      if (followUp !== undefined) {
        const refused = await this.#take(followUp, "follow_up");
        if (refused) return refused;
        continue;
      }

      const context = { ...this.step, text: this.#turns.answer };
      const hasRoom =
        !this.#limits.hasWarned && this.#turns.count + ADVICE_TURNS <= settings.maxRounds;
      const checks = runStopChecks(settings, context, hasRoom);
      const { ending, repair, fatal } = await cache.during("checks", checks, this.step);
      if (repair !== undefined && !settings.timeShare?.signal.aborted) this.#tell("gate", repair);
      else if (fatal || inbox.isEmpty) return ending;
    }
  }

  /** The inner loop: steering, limits, compaction, the model, its tools. */
  async #untilModelStops(): Promise<Ending | undefined> {
    const { history, inbox, settings } = this.conversation;
    const { signal } = this.step;
    for (;;) {
      for (let next = inbox.steering.shift(); next !== undefined; next = inbox.steering.shift()) {
        const refused = await this.#take(next, "steer");
        if (refused) return refused;
      }
      if (signal.aborted) return endingOfAbort(signal);
      if (!this.#callIsDue) return undefined;
      if (history.messages.length === 0) return inbox.isEmpty ? CLEARED : undefined;

      if (settings.timeShare?.signal.aborted) return endingOfAbort(settings.timeShare.signal);
      if (this.#turns.count >= settings.maxRounds) {
        const message = `The work was not done after ${plural(settings.maxRounds, "turn")}. Raise --max-turns.`;
        return { reason: "max_turns", message };
      }
      const tooLong = await compactIfDue(this.conversation, this.step);
      if (tooLong) return tooLong;
      const next = this.conversation.request();
      const warning = await this.#limits.review(this.#turns.count, next, this.step);
      if (warning) this.#tell("notice", warning);

      const { ending, notice, finished } = await this.#turns.next();
      if (ending) return signal.aborted ? endingOfAbort(signal) : ending;
      if (notice) this.#tell("notice", notice);
      if (finished) this.#callIsDue = false;
    }
  }

  async #take(input: Input, kind?: UserMessageKind): Promise<Ending | undefined> {
    const { history } = this.conversation;
    const given = typeof input === "function" ? await input(this.step) : input;
    const { text, data = [], ending } = typeof given === "string" ? { text: given } : given;
    if (ending) return ending;
    history.addUser(data);
    if (text?.trim()) {
      history.addInstruction(text);
      if (kind) this.step.emit({ type: "user_message", kind, text });
      this.#callIsDue = true;
    }
    // A command may have loaded a history that is already answered.
    const isAnswered = history.messages.at(-1)?.role === "assistant";
    if (this.#callIsDue && isAnswered) this.#tell("notice", "Go on with the task.");
    return undefined;
  }

  #tell(kind: UserMessageKind, text: string): void {
    this.conversation.history.addUser([textBlock(text)]);
    this.step.emit({ type: "user_message", kind, text });
    this.#callIsDue = true;
  }
}
