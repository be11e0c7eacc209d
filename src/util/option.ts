/** How a row of the table of options describes its value, for a command line and for a program. */
import { refuse } from "../protocol/ending.js";
import { DURATION_FORMS, formatDuration, LONGEST_MS, parseDuration } from "./duration.js";
import { orUndefined } from "./or-undefined.js";
import { formatCost } from "./text.js";

export interface OptionValue<Value = unknown> {
  /** As in `--policy <file>`. A switch has none. */
  placeholder?: string;
  repeatable?: true;
  /** From a command line. Throws what is wrong with the text. */
  parse?(text: string, earlier: never): Value;
  /** From a program: what to give in place of this value, or nothing if it will do. */
  expects(value: unknown): string | undefined;
  /** For a limit. */
  show?(value: number): string;
}

export interface OptionRow<Value = unknown> {
  value: OptionValue<Value>;
  help: string;
  /** Where it is not the key in kebab case. */
  flag?: string;
  /** A workflow has no use for it, so the action has no such input. */
  notInAction?: true;
}

/** One row for each key of `Options`. */
export type OptionRows<Options> = { [Key in keyof Options]-?: OptionRow<Options[Key] & {}> };

/** The options that these rows describe. */
export type OptionsOf<Rows> = {
  [Key in keyof Rows]?: Rows[Key] extends OptionRow<infer Value> ? Value : never;
};

const unless = (holds: boolean, wanted: string): string | undefined => (holds ? undefined : wanted);
const isText = (value: unknown): value is string => typeof value === "string";
// NaN would pass every comparison with a cap.
const isAmount = (value: unknown): value is number => typeof value === "number" && value >= 0;

export const toggle: OptionValue<boolean> = {
  expects: (value) => unless(typeof value === "boolean", "true or false"),
};

export function text(
  placeholder = "text",
  parse = (given: string) => given,
  wanted = "a string",
): OptionValue<string> {
  const fits = (value: unknown) => isText(value) && orUndefined(() => parse(value)) !== undefined;
  return { placeholder, parse, expects: (value) => unless(fits(value), wanted) };
}

/** A second policy or task would silently void the first. */
export function once(value: OptionValue<string>): OptionValue<string> {
  return {
    ...value,
    parse: (given, earlier) =>
      earlier === undefined
        ? (value.parse?.(given, earlier) ?? given)
        : refuse("It is given twice. Give it once."),
  };
}

/** An empty value is nearly always a variable that was not set. */
export function name(placeholder = "file"): OptionValue<string> {
  const filled = (given: string): string =>
    given.trim() === "" ? refuse("It is empty. Is a variable unset?") : given;
  return once(text(placeholder, filled, "a string that is not empty"));
}

const MODEL_ID = "a model id, which is one word";
export const modelId = text(
  "id",
  (given) => (/^\S+$/.test(given.trim()) ? given.trim() : refuse(`Expected ${MODEL_ID}.`)),
  MODEL_ID,
);

export function list(placeholder: string): OptionValue<string[]> {
  return {
    placeholder,
    repeatable: true,
    parse: (given, earlier: string[] = []) => [...earlier, given],
    expects: (value) => unless(Array.isArray(value) && value.every(isText), "a list of strings"),
  };
}

export const variables: OptionValue<Record<string, string>> = {
  placeholder: "name=value",
  repeatable: true,
  parse(pair, earlier: Record<string, string> = {}) {
    const [, key, value = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined) refuse("Expected NAME=VALUE, such as PACKAGE=api.");
    return { ...earlier, [key]: value };
  },
  expects: (value) =>
    unless(
      typeof value === "object" &&
        !Array.isArray(value) &&
        Object.values(value ?? {}).every(isText),
      "an object of strings",
    ),
};

export function oneOf<const Value extends string>(
  placeholder: string,
  values: readonly Value[],
): OptionValue<Value> {
  const wanted = `one of ${values.join(", ")}`;
  return {
    placeholder,
    parse: (given) =>
      values.find((each) => each === given.toLowerCase()) ?? refuse(`Expected ${wanted}.`),
    expects: (value) => unless(values.includes(value as Value), wanted),
  };
}

export function count(least: number, placeholder = "n"): OptionValue<number> {
  return {
    placeholder,
    parse: (given) =>
      /^\d{1,15}$/.test(given.trim()) && Number(given) >= least
        ? Number(given)
        : refuse(`Expected a whole number of at least ${least}.`),
    expects: (value) => unless(isAmount(value), "0 or more"),
  };
}

export const dollars: OptionValue<number | "none"> = {
  placeholder: "usd",
  parse(given) {
    if (given.trim().toLowerCase() === "none") return "none";
    if (/^\d*\.?\d+$/.test(given.trim()) && Number(given) > 0) return Number(given);
    return refuse("Expected an amount of USD above 0, such as 2.50, or none.");
  },
  expects: (value) => unless(value === "none" || isAmount(value), '0 or more, or "none"'),
  show: formatCost,
};

export const duration: OptionValue<number> = {
  placeholder: "duration",
  parse: (given) => parseDuration(given) ?? refuse(`Expected ${DURATION_FORMS}.`),
  expects: (value) =>
    unless(isAmount(value) && value <= LONGEST_MS, `milliseconds, at most ${LONGEST_MS}`),
  show: formatDuration,
};

export function flagOf(key: string, { flag }: OptionRow): string {
  return flag ?? key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
