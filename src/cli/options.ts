/** Parsers for flag values that more than one command takes. */
import { InvalidArgumentError } from "commander";

export function many(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function variables(
  pair: string,
  earlier: Record<string, string> = {},
): Record<string, string> {
  const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined || value === undefined) {
    throw new InvalidArgumentError("Expected NAME=VALUE, such as PACKAGE=api.");
  }
  return { ...earlier, [name]: value };
}
