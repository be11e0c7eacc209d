import type { Warn } from "../protocol/events.js";
import type { CommandContext } from "./context.js";
import { CONVERSATION_COMMANDS } from "./conversation.js";
import { CommandRegistry, parseCommand } from "./registry.js";
import { SET_COMMANDS } from "./set.js";
import { SHOW_COMMANDS } from "./show.js";

interface PromptCommand {
  name: string;
  description: string;
  expand(args: string): string;
}

const BUILT_IN = [...SHOW_COMMANDS, ...SET_COMMANDS, ...CONVERSATION_COMMANDS];

export const BUILT_IN_NAMES = BUILT_IN.map((command) => command.name);

/** The built-in commands, and then the project's own, which only ever yield a prompt. */
export function createCommands(
  prompts: readonly PromptCommand[],
  warn: Warn,
): CommandRegistry<CommandContext> {
  const registry = new CommandRegistry<CommandContext>();
  for (const command of BUILT_IN) registry.register(command);
  for (const { name, description, expand } of prompts) {
    if (registry.find(name) || parseCommand(`/${name}`)?.name !== name) {
      const why = registry.find(name) ? "the name is taken" : "that is no command name";
      warn("command_skipped", `The project's /${name} is not a command here: ${why}. Rename it.`);
      continue;
    }
    registry.register({
      name,
      desc: description,
      run(args, { prompt }) {
        const text = expand(args);
        prompt(text);
        return text;
      },
    });
  }
  return registry;
}
