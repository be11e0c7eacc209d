import { groupBy } from "../../util/group-by.js";
import type { PathPattern, Rule } from "../policy.js";
import { covers, reaches } from "./path-pattern.js";

export type PathRule = Rule<PathPattern>;

/** Finds the rules that cover a path without trying each one. */
export class PathIndex {
  readonly #byBase: Map<string, PathRule[]>;
  readonly #baseLengths: Set<number>;
  /** The rules for any depth, each with the longest text that a path must hold to match it. */
  readonly #anyDepth: { rule: PathRule; needle: string }[];

  constructor(
    readonly rules: readonly PathRule[],
    private readonly workspace: string,
  ) {
    const rooted = rules.filter(({ pattern }) => pattern.base !== "");
    this.#byBase = groupBy(rooted, ({ pattern: { base } }) =>
      base.toLowerCase().replace(/^\/$/, ""),
    );
    this.#baseLengths = new Set([...this.#byBase.keys()].map((base) => base.length));
    this.#anyDepth = rules
      .filter(({ pattern }) => pattern.base === "")
      .map((rule) => ({ rule, needle: longestLiteral(rule.pattern.glob.toLowerCase()) }));
  }

  /** A rule that covers the path; for a folder, with no exception in it. A `stop` rule comes first. */
  find(path: string, wholeFolder = false): PathRule | undefined {
    let found: PathRule | undefined;
    for (const rule of this.#candidates(path.toLowerCase())) {
      if (found && !rule.entry.stop) continue;
      if (!covers(rule.pattern, path, this.workspace)) continue;
      const excepted = rule.except.some(({ pattern }) =>
        wholeFolder ? reaches(pattern, path) : covers(pattern, path, this.workspace),
      );
      if (!excepted) found = rule;
    }
    return found;
  }

  #candidates(path: string): PathRule[] {
    let rules: PathRule[] = [];
    for (const length of this.#baseLengths) {
      if (length !== path.length && path[length] !== "/") continue;
      const here = this.#byBase.get(path.slice(0, length));
      if (here) rules = rules.concat(here);
    }
    for (const { rule, needle } of this.#anyDepth) if (path.includes(needle)) rules.push(rule);
    return rules;
  }
}

function longestLiteral(glob: string): string {
  const pieces = glob.replace(/[[{\\].*[\]}]|\\./gs, "*").split(/[*?]/);
  return pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest), "");
}
