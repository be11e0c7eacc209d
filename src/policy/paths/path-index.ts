import { escapeRegExp } from "../../util/text.js";
import type { PathPattern, Rule } from "../policy.js";
import { covers, reaches } from "./path-pattern.js";

export type PathRule = Rule<PathPattern>;

/** Finds the rules that cover a path without trying each one. */
export class PathIndex {
  readonly rules: readonly PathRule[];
  readonly #workspace: string;
  readonly #byBase = new Map<string, PathRule[]>();
  readonly #baseLengths = new Set<number>();
  /** The rules for any depth, and one test for whether a path holds the literal text of any. */
  readonly #anyDepth: { rule: PathRule; needle: string }[] = [];
  readonly #anyNeedle: RegExp | undefined;

  constructor(rules: readonly PathRule[], workspace: string) {
    this.rules = rules;
    this.#workspace = workspace;
    for (const rule of rules) {
      const { base, glob } = rule.pattern;
      if (base === "") this.#anyDepth.push({ rule, needle: longestLiteral(glob.toLowerCase()) });
      else {
        const key = base === "/" ? "" : base.toLowerCase();
        this.#baseLengths.add(key.length);
        file(this.#byBase, key, rule);
      }
    }
    const needles = this.#anyDepth.map(({ needle }) => escapeRegExp(needle));
    this.#anyNeedle = needles.length > 0 ? new RegExp(needles.join("|")) : undefined;
  }

  /** A rule that covers the path; for a folder, with no exception in it. A `stop` rule comes first. */
  find(path: string, wholeFolder = false): PathRule | undefined {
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
    let rules: PathRule[] = [];
    for (const length of this.#baseLengths) {
      if (length !== path.length && path[length] !== "/") continue;
      const here = this.#byBase.get(path.slice(0, length));
      if (here) rules = rules.concat(here);
    }
    if (!this.#anyNeedle?.test(path)) return rules;
    for (const { rule, needle } of this.#anyDepth) if (path.includes(needle)) rules.push(rule);
    return rules;
  }
}

function longestLiteral(glob: string): string {
  const pieces = glob.replace(/[[{\\].*[\]}]|\\./gs, "*").split(/[*?]/);
  return pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest), "");
}

export function file<T>(index: Map<string, T[]>, key: string, item: T): void {
  const items = index.get(key);
  if (items) items.push(item);
  else index.set(key, [item]);
}
