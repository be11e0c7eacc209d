import { groupBy } from "../../util/group-by.js";
import { foldersUp } from "../../util/paths.js";
import type { Link, PathPattern, Rule } from "../policy.js";
import { covers, loosely, reaches } from "./path-pattern.js";

export type PathRule = Rule<PathPattern>;

/** Finds the rules that cover a path without trying each one. */
export class PathIndex {
  readonly #byBase: Map<string, PathRule[]>;
  readonly #baseLengths: Set<number>;
  /** The rules for any depth, each with the longest text that a path must hold to match it. */
  readonly #anyDepth: { rule: PathRule; needle: string }[];
  readonly #byTarget: Map<string, Link[]>;

  constructor(
    readonly rules: readonly PathRule[],
    private readonly workspace: string,
    links: readonly Link[] = [],
  ) {
    this.#byTarget = groupBy(links, ({ target }) => target);
    const rooted = rules.filter(({ pattern }) => pattern.base !== "");
    this.#byBase = groupBy(rooted, ({ pattern: { base } }) => loosely(base).replace(/^\/$/, ""));
    this.#baseLengths = new Set([...this.#byBase.keys()].map((base) => base.length));
    this.#anyDepth = rules
      .filter(({ pattern }) => pattern.base === "")
      .map((rule) => ({ rule, needle: longestLiteral(loosely(rule.pattern.glob)) }));
  }

  /** A rule that covers the path; for a folder, with no exception in it. A `stop` rule comes first. */
  find(path: string, wholeFolder = false): PathRule | undefined {
    return this.match(path, wholeFolder)?.rule;
  }

  /** As `find`, with the name by which the rule covers the path. */
  match(path: string, wholeFolder = false): { rule: PathRule; name: string } | undefined {
    let found: { rule: PathRule; name: string } | undefined;
    for (const name of this.#namesOf(path)) {
      for (const rule of this.#candidates(loosely(name))) {
        if (found && !rule.entry.stop) continue;
        if (!covers(rule.pattern, name, this.workspace)) continue;
        const excepted = rule.except.some(({ pattern }) =>
          [path, name].some((each) =>
            wholeFolder ? reaches(pattern, each) : covers(pattern, each, this.workspace),
          ),
        );
        if (!excepted) found = { rule, name };
      }
    }
    return found;
  }

  /** The path, and each way to it through links. No link is taken twice, so a circle ends. */
  #namesOf(path: string): string[] {
    const names = [path];
    if (this.#byTarget.size === 0) return names;
    const taken = new Set<Link>();
    for (const name of names) {
      for (const link of foldersUp(name).flatMap((each) => this.#byTarget.get(each) ?? [])) {
        if (!taken.has(link)) names.push(link.at + name.slice(link.target.length));
        taken.add(link);
      }
    }
    return names;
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
