import type { Ending } from "../protocol/ending.js";
import { nearest } from "../util/nearest.js";
import type { AnswerSink, CommandContext } from "./context.js";

export interface Command<Context = CommandContext> {
  /** Without the slash. */
  name: string;
  desc: string;
  /** The form of its arguments, for `/help`. */
  args?: string;
  /** Runs without waiting for tool calls, since it changes neither the history nor what they may do. */
  atOnce?: boolean;
  /** The project has a command of the same name. This says how to tell the two apart. */
  clash?: string;
  /** What is wrong with the arguments, or nothing. Asked before the command is queued. */
  check?(args: string, context: Context): string | undefined;
  /** The text that it returns is its answer. */
  run(args: string, context: Context): Answer | Promise<Answer>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a command without an answer needs no return.
type Answer = string | void;

interface Invocation<Context> {
  command: Command<Context>;
  args: string;
}

/** A command could not do its job. `ending` is how a run that depends on it ends. */
export class CommandError extends Error {
  readonly ending: Ending;

  constructor(cause: string | Ending) {
    const ending: Ending = typeof cause === "string" ? { reason: "usage", message: cause } : cause;
    super(ending.message ?? ending.reason);
    this.name = "CommandError";
    this.ending = ending;
  }
}

/**
 * A further slash or a dot makes the first word a path, as in `/src/a.ts is broken`. The pattern
 * takes a millisecond to compile, so its users try a plain test first.
 */
const COMMAND_LINE = /^\s*\/([\p{L}\p{N}_][\p{L}\p{N}_:-]*)(?:\s+(.*))?$/su;

export class CommandRegistry<Context extends object = AnswerSink> {
  readonly #commands = new Map<string, Command<Context>>();

  register(command: Command<Context>): this {
    const name = command.name.replace(/^\//, "");
    if (!isCommandName(name)) {
      throw new Error(`"${name}" is no command name: use letters, digits, "-", "_" and ":".`);
    }
    if (this.find(name)) throw new Error(`There is already a command named /${name}.`);
    this.#commands.set(name.toLowerCase(), { ...command, name });
    return this;
  }

  list(): Command<Context>[] {
    return [...this.#commands.values()];
  }

  find(name: string): Command<Context> | undefined {
    return this.#commands.get(name.toLowerCase());
  }

  /** The command that the input calls; nothing for plain text. Throws for an unknown name. */
  lookUp(input: string): Invocation<Context> | undefined {
    const line = parseCommand(input);
    if (!line) return undefined;
    const command = this.find(line.name);
    if (command) return { command, args: line.args };
    const near = nearest(line.name, [...this.#commands.keys()]);
    const hint = near ? `Did you mean /${near}?` : "/help lists the commands.";
    throw new CommandError(`Unknown command /${line.name}. ${hint}`);
  }

  /** As `lookUp`, but throws also for arguments that the command does not take. */
  resolve(input: string, context: Context): Invocation<Context> | undefined {
    const found = this.lookUp(input);
    const problem = found?.command.check?.(found.args, context);
    if (!found || problem === undefined) return found;
    const { name, clash = "" } = found.command;
    throw new CommandError(`/${name}: ${problem} ${clash}`.trim());
  }

  /** Runs the input if it is a command, and tells whether it was one. */
  async dispatch(input: string, context: Context): Promise<boolean> {
    const found = this.resolve(input, context);
    if (!found) return false;
    const answer = await found.command.run(found.args, context);
    if (typeof answer === "string") (context as AnswerSink).answer?.(found.command.name, answer);
    return true;
  }
}

export function isCommandName(name: string): boolean {
  return /^[a-z][a-z-]*$/.test(name) || parseCommand(`/${name}`)?.name === name;
}

export function parseCommand(input: string): { name: string; args: string } | undefined {
  if (!input.trimStart().startsWith("/")) return undefined;
  const [, name, args = ""] = COMMAND_LINE.exec(input) ?? [];
  return name === undefined ? undefined : { name, args: args.trim() };
}
