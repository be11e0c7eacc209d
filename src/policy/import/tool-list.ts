import { refuse } from "../../protocol/ending.js";
import { oneLine } from "../../util/text.js";

/** The rules of `--allowedTools`. Commas, spaces and quotes part them, but not inside brackets. */
export function splitToolList(list: string): string[] {
  const rules = [""];
  let depth = 0;
  for (const character of list) {
    if (character === "(") depth++;
    if (character === ")" && --depth < 0) break;
    if (depth === 0 && /[\s,"']/.test(character)) rules.push("");
    else rules[rules.length - 1] += character;
  }
  if (depth === 0) return rules.filter(Boolean);
  const near = oneLine(rules.at(-1) ?? "", 80);
  return refuse(
    `The tool list has an unpaired bracket at "${near}". Write rules as in "Bash(npm test:*),Edit".`,
  );
}
