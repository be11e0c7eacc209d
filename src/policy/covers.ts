/** Compares patterns of hosts, and of variables' names. */
import { fits } from "./wildcard.js";

/** Whether all that `other` stands for is within `pattern`. */
export type Covers = (pattern: string, other: string) => boolean;

type Patterns = readonly string[];

export const PORT = /:\d+$/;

export const coversName: Covers = (pattern, name) => fits(pattern.split("*"), name);

/** A pattern with no port has every port. */
export const coversHost: Covers = (pattern, host) => {
  if (pattern === "all" || host === "all") return pattern === "all";
  return coversName(pattern, PORT.test(pattern) ? host : host.replace(PORT, ""));
};

/** The patterns of `asked` that no pattern of `limit` covers. */
export function beyond(asked: Patterns, limit: Patterns, covers: Covers): string[] {
  return asked.filter((each) => !limit.some((pattern) => covers(pattern, each)));
}

/** What both lists cover: the narrower of two patterns stays, and two that only overlap both go. */
export function inBoth(a: Patterns, b: Patterns, covers: Covers): string[] {
  const within = (some: Patterns, others: Patterns) =>
    some.filter((each) => others.some((other) => covers(other, each)));
  return [...new Set([...within(a, b), ...within(b, a)])];
}
