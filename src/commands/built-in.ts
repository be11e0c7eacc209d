import type { Warn } from "../protocol/events.js";
import type { PromptFile } from "../protocol/workspace.js";
import type { CommandContext } from "./context.js";
import { CONVERSATION_COMMANDS } from "./conversation.js";
import { type Command, CommandRegistry, isCommandName } from "./registry.js";
import { SET_COMMANDS } from "./set.js";
import { SHOW_COMMANDS } from "./show.js";

const BUILT_IN = [...SHOW_COMMANDS, ...SET_COMMANDS, ...CONVERSATION_COMMANDS];

export const BUILT_IN_NAMES = BUILT_IN.map((command) => command.name);

/** The built-in commands, and then the project's own, which only ever yield a prompt. */
export function createCommands(
  prompts: readonly PromptFile[],
  warn: Warn,
): CommandRegistry<CommandContext> {
  const registry = new CommandRegistry<CommandContext>();
  const offer = (name: string, prompt: PromptFile): boolean => {
    const isFree = isCommandName(name) && !registry.find(name);
    if (isFree) registry.register(asCommand(name, prompt));
    return isFree;
  };
  for (const command of BUILT_IN) {
    const { name } = command;
    const rival = prompts.find((prompt) => prompt.name.toLowerCase() === name);
    if (!rival) {
      registry.register(command);
      continue;
    }
    const clash = `The project has its own /${name}: call it as /project:${name}, and the built-in one as /builtin:${name}.`;
    warn("command_skipped", clash);
    registry.register({ ...command, clash }).register({ ...command, name: `builtin:${name}` });
    offer(`project:${name}`, rival);
  }
  for (const prompt of prompts) {
    if (BUILT_IN_NAMES.includes(prompt.name.toLowerCase()) || offer(prompt.name, prompt)) continue;
    const why = registry.find(prompt.name) ? "the name is taken" : "that is no command name";
    warn(
      "command_skipped",
      `The project's /${prompt.name} is not a command here: ${why}. Rename it.`,
    );
  }
  for (const prompt of prompts) if (prompt.alias) offer(prompt.alias, prompt);
  return registry;
}

function asCommand(name: string, { description, expand }: PromptFile): Command {
  return {
    name,
    desc: description,
    run(args, { prompt }) {
      const text = expand(args);
      prompt(text);
      return text;
    },
  };
}
