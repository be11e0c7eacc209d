/** The commands that work on the history. */
import { plural } from "../util/text.js";
import { type Command, CommandError } from "./registry.js";
import { noArguments } from "./show.js";

export const CONVERSATION_COMMANDS: Command[] = [
  {
    name: "compact",
    args: "[FOCUS]",
    desc: "Replace the history by a summary",
    async run(focus, { engine, step }) {
      const hasWork = engine.getMessages().some((message) => message.role === "assistant");
      if (!hasWork) return "There is nothing to compact.";
      const before = engine.contextUse().total;
      const failure = await engine.compact(focus || undefined, step);
      if (failure) throw new CommandError(failure);
      return `Compacted from about ${before} to ${engine.contextUse().total} tokens.`;
    },
  },
  {
    name: "clear",
    desc: "Empty the history. The spend stays",
    check: noArguments,
    run(_, { engine }) {
      engine.setMessages([]);
      return "The history is empty.";
    },
  },
  {
    name: "save",
    ...needs("FILE"),
    desc: "Write the history as a session file",
    async run(file, { engine, saveSession }) {
      await saveSession(file, engine.snapshot());
      return `Saved ${plural(engine.getMessages().length, "message")} to ${file}.`;
    },
  },
  {
    name: "load",
    ...needs("FILE"),
    desc: "Replace the history by that of a session file",
    async run(file, { engine, loadSession }) {
      engine.restore(await loadSession(file), { record: true });
      return `Loaded ${plural(engine.getMessages().length, "message")} from ${file}.`;
    },
  },
  {
    name: "btw",
    ...needs("QUESTION"),
    desc: "Ask a side question, which leaves no trace in the history",
    atOnce: true,
    async run(question, { engine, step, messageId }) {
      const answer = await engine.ask(question, step);
      if (typeof answer !== "string") throw new CommandError(answer);
      step.emit({ type: "side_answer", id: messageId, text: answer });
      return answer;
    },
  },
];

function needs(args: string): Pick<Command, "args" | "check"> {
  return { args, check: (given) => (given === "" ? `give a ${args}.` : undefined) };
}
