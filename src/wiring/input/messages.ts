import type { CommandContext } from "../../commands/context.js";
import { CommandError, type CommandRegistry } from "../../commands/registry.js";
import type { Input, Instruction } from "../../engine/inbox.js";
import type { Gates } from "../../gates/gates.js";
import type { Hooks } from "../../hooks/hooks.js";
import type { MessageId } from "../../protocol/events.js";
import { textBlock, type UserBlock } from "../../protocol/messages.js";
import type { StepContext } from "../../protocol/tool.js";
import { endingOfError } from "../lifecycle/conclude.js";

export type SharedContext = Omit<CommandContext, "step" | "messageId" | "prompt" | "answer">;

/** A control message, whose mistakes must not end the run. */
export interface ControlOrigin {
  id: MessageId;
}

interface Parts {
  commands: CommandRegistry<CommandContext>;
  context: SharedContext;
  hooks: Hooks | undefined;
  gates: Gates;
  /** Goes with the run's first prompt, and again with the first after `/clear`. */
  surroundings(): string;
  step: StepContext;
}

/** Turns what the user says, a slash command or a prompt, into input for the engine. */
export class Messages {
  readonly #parts: Parts;
  /** Goes with the next prompt, so that a command before it cannot clear it away. */
  readonly pendingData: UserBlock[] = [];
  #hasPrompted = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether the text is a command that need not wait. Throws if it is one that cannot run. */
  inspect(text: string): { isCommand: boolean; atOnce: boolean } {
    const { commands, step } = this.#parts;
    const found = commands.resolve(
      text,
      this.#context(step, null, () => {}),
    );
    return { isCommand: found !== undefined, atOnce: found?.command.atOnce === true };
  }

  /** For a run with no work for the model, which a command of the project's would have given it. */
  refuseAmbiguous(text: string): void {
    const command = this.#parts.commands.lookUp(text)?.command;
    if (command?.clash) throw new CommandError(`/${command.name} is ambiguous. ${command.clash}`);
  }

  input(text: string, origin?: ControlOrigin): Input {
    return (step) => this.take(text, step, origin);
  }

  async take(text: string, step: StepContext, origin?: ControlOrigin): Promise<Instruction> {
    const { commands, hooks, gates, surroundings } = this.#parts;
    const prompts: string[] = [];
    const context = this.#context(step, origin?.id ?? null, (prompt) => prompts.push(prompt));
    try {
      if (!(await commands.dispatch(text, context))) prompts.push(text);
    } catch (error) {
      const ending = endingOfError(error);
      if (!origin || step.signal.aborted || ending.reason === "crash") return { ending };
      step.emit({
        type: "warning",
        code: "command_failed",
        message: ending.message ?? ending.reason,
      });
    }
    if (prompts.length === 0) return {};

    const prompt = prompts.join("\n\n");
    const effect = await hooks?.userPrompt(text, step, prompt);
    if (effect?.ending) return { ending: effect.ending };
    if (effect?.context) this.pendingData.push(textBlock(effect.context));
    gates.reset();
    const isOriented = this.#hasPrompted && context.engine.getMessages().length > 0;
    this.#hasPrompted = true;
    const data = [
      ...(isOriented ? [] : [textBlock(surroundings())]),
      ...this.pendingData.splice(0),
    ];
    return { text: prompt, data };
  }

  #context(
    step: StepContext,
    messageId: MessageId,
    prompt: (text: string) => void,
  ): CommandContext {
    const answer = (name: string, text: string): void => step.emit({ type: "command", name, text });
    return { ...this.#parts.context, step, messageId, prompt, answer };
  }
}
