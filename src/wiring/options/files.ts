import { flagOf } from "../../util/option.js";
import { OPTIONS, type RunOptions } from "./table.js";

export type OptionKey = keyof typeof OPTIONS;

export interface Named {
  flag: string;
  file: string;
}

/** The options whose files instruct a run. */
export const INPUTS = ["taskFile", "attach", "outputSchema", "apply", "earlierFindings"] as const;

/** Each value of these options, with its flag. */
export function namedBy(options: RunOptions, ...keys: OptionKey[]): Named[] {
  return keys.flatMap((key) => {
    const flag = `--${flagOf(key, OPTIONS[key])}`;
    return [options[key] ?? []].flat().map((value) => ({ flag, file: String(value) }));
  });
}
