import { covers, isGlob, ownPart, reaches, unescapeGlob } from "./path-pattern.js";
import type { PathPattern, Rule } from "./policy.js";

export type PathRule = Rule<PathPattern>;

/** Finds the rules that cover a path at a cost that follows its depth, not their number. */
export class PathIndex {
  readonly rules: readonly PathRule[];
  readonly #workspace: string;
  readonly #byBase = new Map<string, PathRule[]>();
  readonly #baseLengths = new Set<number>();
  readonly #byName = new Map<string, PathRule[]>();
  readonly #others: PathRule[] = [];

  constructor(rules: readonly PathRule[], workspace: string) {
    this.rules = rules;
    this.#workspace = workspace;
    for (const rule of rules) {
      const { base, glob } = rule.pattern;
      if (base.length > 1) {
        this.#baseLengths.add(base.toLowerCase().length);
        file(this.#byBase, base.toLowerCase(), rule);
      } else if (base === "" && !isGlob(glob) && !glob.includes("/")) {
        file(this.#byName, unescapeGlob(glob).toLowerCase(), rule);
      } else this.#others.push(rule);
    }
  }

  /** A rule that covers the path; for a folder, with no exception in it. A `stop` rule comes first. */
  find(path: string, wholeFolder = false): PathRule | undefined {
    if (this.rules.length === 0) return undefined;
    let found: PathRule | undefined;
    for (const rule of this.#candidates(path.toLowerCase())) {
      if (found && !rule.entry.stop) continue;
      if (!covers(rule.pattern, path, this.#workspace)) continue;
      const excepted = rule.except.some(({ pattern }) =>
        wholeFolder ? reaches(pattern, path) : covers(pattern, path, this.#workspace),
      );
      if (!excepted) found = rule;
    }
    return found;
  }

  #candidates(path: string): PathRule[] {
    let rules = this.#others;
    for (const length of this.#baseLengths) {
      if (length > path.length || (path[length] ?? "/") !== "/") continue;
      const here = this.#byBase.get(path.slice(0, length));
      if (here) rules = rules.concat(here);
    }
    if (this.#byName.size === 0) return rules;
    for (const name of ownPart(path, this.#workspace.toLowerCase()).split("/")) {
      const here = this.#byName.get(name);
      if (here) rules = rules.concat(here);
    }
    return rules;
  }
}

export function file<T>(index: Map<string, T[]>, key: string, item: T): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}
