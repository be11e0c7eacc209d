/** Compares patterns of hosts, and of variables' names. */
import { fits } from "./wildcard.js";

/** Whether all that `other` stands for is within `pattern`. */
export type Covers = (pattern: string, other: string) => boolean;

export const PORT = /:\d+$/;

export const coversName: Covers = (pattern, name) => fits(pattern.split("*"), name);

/** A pattern with no port has every port. */
export const coversHost: Covers = (pattern, host) => {
  if (pattern === "all" || host === "all") return pattern === "all";
  return coversName(pattern, PORT.test(pattern) ? host : host.replace(PORT, ""));
};

export function beyond(
  some: readonly string[],
  limit: readonly string[],
  covers: Covers,
): string[] {
  return some.filter((each) => !limit.some((pattern) => covers(pattern, each)));
}

/** Of two patterns the narrower. Two that only overlap leave nothing. */
export function inBoth(a: readonly string[], b: readonly string[], covers: Covers): string[] {
  const within = (some: readonly string[], others: readonly string[]) =>
    some.filter((each) => others.some((other) => covers(other, each)));
  return [...new Set([...within(a, b), ...within(b, a)])];
}
