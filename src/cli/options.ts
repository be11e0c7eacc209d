import { InvalidArgumentError } from "commander";
import { messageOf } from "../protocol/ending.js";
import { list, type OptionValue, variables as variablesValue } from "../util/option.js";

/** In the form that commander takes. */
export function parserOf({ parse }: OptionValue): (text: string, earlier: unknown) => unknown {
  return (text, earlier) => {
    try {
      return parse?.(text, earlier as never);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export const many = parserOf(list("value"));
export const variables = parserOf(variablesValue);
