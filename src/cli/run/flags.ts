import { type Command, InvalidArgumentError } from "commander";
import { flagOf } from "../../util/option.js";
import { helpOf } from "../../wiring/options/limits.js";
import type { RunOption } from "../../wiring/options/table.js";
import { parserOf } from "../options.js";

export function addRunFlags(command: Command, rows: [string, RunOption][]): Command {
  for (const [key, row] of rows) {
    const { placeholder, repeatable } = row.value;
    const flag = `--${flagOf(key, row)}`;
    const help = helpOf(row) + (repeatable ? " (repeatable)" : "");
    const parse = parserOf(row.value);
    if (row.group) command.optionsGroup(row.group);
    if (!placeholder) command.option(flag, help);
    else {
      command.option(`${flag} <${placeholder}>`, help, (text, earlier: unknown) =>
        parse(unlessFlag(text, command), earlier),
      );
    }
  }
  return command
    .option("--quiet", "no progress on stderr")
    .option("--no-github", "no step summary, step outputs or annotations");
}

/** `--instructions $UNSET --require-changes` would drop the gate, and the run could pass. */
function unlessFlag(value: string, { options }: Command): string {
  const [name] = value.split("=", 1);
  if (!options.some(({ long }) => long === name)) return value;
  throw new InvalidArgumentError("That is a flag, so the value is missing. Is a variable unset?");
}
