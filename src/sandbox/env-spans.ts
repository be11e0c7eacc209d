/** Gives a rule's variables to that rule's commands, and not to the rest of their line. */
import { randomBytes } from "node:crypto";
import type { CommandOptions } from "../protocol/shell.js";

export function withVariables(
  line: string,
  baseEnv: Record<string, string>,
  granted: Record<string, string>,
  spans: CommandOptions["envSpans"],
): { command: string; env: Record<string, string> } {
  const env = { ...granted, ...baseEnv };
  const names = Object.keys(granted).filter((name) => !(name in baseEnv) && /^\w+$/.test(name));
  if (!spans || names.length === 0) return { command: line, env };

  // The shell keeps each value under a name that the line cannot have guessed, and exports none.
  const hidden = `_${randomBytes(6).toString("hex")}_`;
  const kept = names.map((name) => `${hidden}${name}=$${name}`).join(" ");
  const given = names.map((name) => `${name}="$${hidden}${name}"`).join(" ");
  let command = line;
  for (const { start, end, prefix } of spans.toSorted((a, b) => b.start - a.start)) {
    const own = command.slice(start, end);
    const wrapped = prefix ? `${given} ${own}` : ` ( export ${given}; ${own} )`;
    command = command.slice(0, start) + wrapped + command.slice(end);
  }
  return { command: `${kept}; unset ${names.join(" ")}; ${command}`, env };
}
