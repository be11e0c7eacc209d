import type { CommandContext } from "../../commands/context.js";
import { CommandError } from "../../commands/registry.js";
import type { Input, Instruction } from "../../engine/inbox.js";
import type { Outcome } from "../../engine/loop.js";
import { describePolicy } from "../../policy/describe.js";
import type { MessageId } from "../../protocol/events.js";
import { textBlock, type UserBlock } from "../../protocol/messages.js";
import type { StepContext } from "../../protocol/tool.js";
import type { ConnectedRun } from "../connected-run.js";
import type { MainEngine } from "../engine.js";
import { endingOfError } from "../lifecycle/conclude.js";
import { describeLimits } from "../options/limits.js";
import { fireSessionStart } from "./session-start.js";
import { surelyCallsModel } from "./task.js";

/** A control message, whose mistakes must not end the run. */
interface ControlOrigin {
  id: MessageId;
}

/** Turns what the user says, a slash command or a prompt, into input for one engine. */
export class Messages {
  /** Goes with the next prompt, so that a command before it cannot clear it away. */
  readonly pendingData: UserBlock[] = [];
  readonly #prompts: string[] = [];

  /** Throws for a command among the task and its follow-ups that cannot run. */
  constructor(
    private readonly run: ConnectedRun,
    readonly main: MainEngine,
    private readonly isFirstAttempt: boolean,
  ) {
    const { task, commands } = run;
    const texts = [task.text, ...task.followUps];
    for (const text of texts) this.inspect(text);
    for (const text of task.followUps) main.engine.followUp(this.input(text));
    // A command of the project's would have given the model work, where a built-in one gives none.
    for (const text of surelyCallsModel(task) ? [] : texts) {
      const command = commands.lookUp(text)?.command;
      if (command?.clash) throw new CommandError(`/${command.name} is ambiguous. ${command.clash}`);
    }
  }

  /** All that the model was asked to do, also in a resumed session or before a `/clear`. */
  instructions(): string[] {
    const { engine } = this.main;
    const pinned = engine.snapshot().flatMap((it) => (it.type === "history" ? it.pinned : []));
    const cleared = this.#prompts.map(this.run.secrets.mask).filter((it) => !pinned.includes(it));
    return [...cleared, ...pinned];
  }

  runTask(): Promise<Outcome> {
    return this.main.engine.run((step) => this.#takeTask(step), this.run.events.emit);
  }

  /** Whether the text is a command that need not wait. Throws if it is one that cannot run. */
  inspect(text: string): { isCommand: boolean; atOnce: boolean } {
    const { commands, step } = this.run;
    const found = commands.resolve(text, this.#context(step, null, []));
    return { isCommand: found !== undefined, atOnce: found?.command.atOnce === true };
  }

  input(text: string, origin?: ControlOrigin): Input {
    return (step) => this.take(text, step, origin);
  }

  async take(text: string, step: StepContext, origin?: ControlOrigin): Promise<Instruction> {
    const { commands, hooks, gates } = this.run;
    const prompts: string[] = [];
    const context = this.#context(step, origin?.id ?? null, prompts);
    const isEmpty = () => context.engine.getMessages().length === 0;
    const wasEmpty = isEmpty();
    try {
      if (!(await commands.dispatch(text, context))) prompts.push(text);
    } catch (error) {
      const ending = endingOfError(error);
      if (!origin || step.signal.aborted || ending.reason === "crash") return { ending };
      const message = ending.message ?? ending.reason;
      step.emit({ type: "warning", code: "command_failed", message, id: origin.id });
    }
    if (prompts.length === 0) return isEmpty() && !wasEmpty ? this.#start("clear", step) : {};

    const prompt = prompts.join("\n\n");
    const effect = await hooks?.userPrompt(text, step, prompt);
    if (effect?.ending) return { ending: effect.ending };
    if (effect?.context) this.pendingData.push(textBlock(effect.context));
    gates.reset();
    const isOriented = this.#prompts.length > 0 && !isEmpty();
    this.#prompts.push(prompt);
    const data = [
      ...(isOriented ? [] : [textBlock(this.main.surroundings())]),
      ...this.pendingData.splice(0),
    ];
    return { text: prompt, data };
  }

  /** Each attempt hears the SessionStart hooks, since their work is undone too. */
  async #takeTask(step: StepContext): Promise<Instruction> {
    const { task, hooks, gates, options, teardown } = this.run;
    this.pendingData.push(...task.attachments);
    if (hooks && this.isFirstAttempt)
      teardown.defer("last", () => hooks.sessionEnd("other", this.run.step));
    const started = await this.#start(options.resume === undefined ? "startup" : "resume", step);
    if (started.ending) return started;
    const { ending, text } = await gates.start();
    if (ending) return { ending };
    if (text) this.pendingData.push(textBlock(text));
    return this.take(task.text, step);
  }

  async #start(source: "startup" | "resume" | "clear", step: StepContext): Promise<Instruction> {
    const { context, ending } = await fireSessionStart(this.run, source, step);
    if (context) this.pendingData.push(textBlock(context));
    return { ending };
  }

  /** The parts of a run that its slash commands may touch. What they tell the model joins `prompts`. */
  #context(step: StepContext, messageId: MessageId, prompts: string[]): CommandContext {
    const { state, policy, metered, commands, memory, recording, reach, ownFiles, tally } =
      this.run;
    const { engine, registry } = this.main;
    const limits = { ...this.run.limits, context_window: engine.window };
    return {
      state,
      engine,
      step,
      messageId,
      prompt: (text) => void prompts.push(text),
      answer: (name, text) => step.emit({ type: "command", name, text }),
      limits,
      describeLimits: () => describeLimits(limits),
      tools: registry,
      cost: metered.cost,
      budget: metered.budget,
      modelInfo: metered.model.info,
      commands: () => commands.list(),
      policy: {
        source: policy.source,
        describe: () => describePolicy(policy),
        denials: tally.denials,
      },
      notes: () => memory?.notes(),
      debugLogPath: this.run.debugLog.path,
      async loadSession(file) {
        reach?.read("/load", file);
        return recording.loadHistory(file);
      },
      async saveSession(file, history) {
        reach?.write("/save", file);
        recording.saveHistory(file, history, ownFiles);
      },
    };
  }
}
