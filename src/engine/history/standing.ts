/** The instructions that came in the course of the work: loaded skills, and those of sub-folders. */
import { callsOf, type Message, type UserBlock } from "../../protocol/messages.js";
import { firstLine } from "../../util/text.js";
import { tokensOf } from "../budget/prompt-size.js";

/** They are known by their headings, since a resumed history has nothing else to tell them by. */
const HEADING = /^# (Project instructions from|Loaded with Skill) /;
const LEFT_OUT = "Left out for lack of room. Load or read it again before you go on with its work.";

/** What `messages` hold and `kept` does not. The latest that fit are whole, and the rest are named. */
export function standing(
  messages: readonly Message[],
  kept: readonly Message[],
  tokens: number,
): string[] {
  const texts = byHeading(messages);
  for (const heading of byHeading(kept).keys()) texts.delete(heading);
  const carried: string[] = [];
  let left = tokens;
  for (const [heading, text] of [...texts].reverse()) {
    const fitting = tokensOf(text) <= left ? text : `${heading}\n\n${LEFT_OUT}`;
    left -= tokensOf(fitting);
    carried.unshift(fitting);
  }
  return carried;
}

/** Gives the text that a block of these messages stands for, if it is such an instruction. */
export function standingTextIn(messages: readonly Message[]) {
  const calls = messages.flatMap((it) => (it.role === "assistant" ? callsOf(it.content) : []));
  const skills = new Map(calls.filter(({ name }) => name === "Skill").map((it) => [it.id, it]));
  return (block: UserBlock): string | undefined => {
    if (block.type === "text") return HEADING.test(block.text) ? block.text : undefined;
    if (block.type !== "tool_result" || block.is_error) return undefined;
    const call = skills.get(block.tool_use_id);
    return call && `# Loaded with Skill ${JSON.stringify(call.input)}\n\n${block.content}`;
  };
}

function byHeading(messages: readonly Message[]): Map<string, string> {
  const textOf = standingTextIn(messages);
  const blocks = messages.flatMap((message) => (message.role === "user" ? message.content : []));
  const texts = blocks.flatMap((block) => textOf(block) ?? []);
  return new Map(texts.map((text) => [firstLine(text), text]));
}
