/** How few results an assertion accepts, as far as its text tells. */
import { either } from "./syntax.js";

/**
 * `none` demands that there is no value or error, which is exact, and `some` that there is one,
 * which is loose. `plain` is neither: a bare condition, or a helper that we do not know.
 */
export type Strictness = "exact" | "none" | "plain" | "some" | "loose";

const SOME = either(
  /(?:!==?|is not) (?:nil|null|None|undefined)\b|\.not\.toBe(?:Null|Undefined)\(/,
  /(?:Not(?:Nil|Null|None)|toBeDefined|is_some|is_err)\(|\.Error(?:Contains)?\(t,/,
);
const NONE = either(
  /(?:==|\bis) (?:nil|null|None|undefined)\b|, None\);?$/,
  /(?:Nil|Null|IsNone|is_none|is_ok|Undefined|NoError)\(/,
);
const LOOSE = either(
  /!=| [<>]=? | (?:or|is not) | in (?<!\bfor [\w, ()]{1,80})|\|\||\.not\b|\b(?:ANY|typeof|instanceof)\b/,
  /(?:\b|_)(?:(?:starts|ends)_with|contains?|includes?|approx|ne|[gl][te]|any(?:thing)?|match|search|isinstance|not[A-Z]\w*)!?\(/,
  /(?:Not|Greater|Less|Contain|Almost|CloseTo|InDelta|Regex|Instance(?:Of)?\b|Has(?:Pre|Suf)fix|(?:tarts|nds)[wW]ith)\w*\(/,
  /\[-?\d*:-?\d*\] ==|\)\.(?:slice|substring)\(/,
  /(?:toMatch(?:Object)?|Matching|assertIn|_(?:NE|[GL][TE]))\(/,
  /(?:toThrow(?:Error)?|BeenCalled|assert_called)\(\)|[rR]aises\((?:Base)?Exception\)/,
);
const EXACT = either(
  /==| is |\.be\b|(?:\b|_)(?:eq|EQ|eql|is|same|toBe|assertIs)!?\(/,
  /(?:[eE]qual|Same|Exactly|[sS]napshot|NaN|Error(?:Is|As)|[eE]mpty|Zero|Len|[cC]alled)\w*\(/,
  /(?:[rR]aises|[tT]hrow|rejects|Panics)\w*[(.]/,
  /\bmatches!\((?!.*(?:\b_\b|\.\.|\|))/,
);
/** To compare with a boolean says no more than the bare condition. */
const BOOLEAN = either(
  /(?:== | is |[(,] ?|\.be\.)(?:[tT]rue|[fF]alse),? ?\)?;?$/,
  /^[\w.!]+\((?:t, )?(?:[tT]rue|[fF]alse),/,
);
const OPPOSITES: Record<string, string> = { "!=": "==", "==": "!=", "&&": "||", "||": "&&" };

export function strictnessOf(claim: string): Strictness {
  const has = (pattern: RegExp): boolean => claim.search(pattern) >= 0;
  if (has(SOME)) return "some";
  if (has(LOOSE)) return "loose";
  if (has(NONE)) return "none";
  return has(EXACT) && !has(BOOLEAN) ? "exact" : "plain";
}

/** Of the condition under which a test fails. */
export function strictnessOfGuard(guard: string): Strictness {
  return strictnessOf(guard.replace(/[!=]=|&&|\|\|/g, (operator) => OPPOSITES[operator] ?? ""));
}

export type Counts = Record<Strictness, number>;
export const NO_COUNTS: Counts = { exact: 0, none: 0, plain: 0, some: 0, loose: 0 };
export const STRICTNESSES = Object.keys(NO_COUNTS) as Strictness[];

/** A weaker kind must grow as a stricter one shrinks, since assertions may also be added, or move away. */
export function isLooser(old: Counts, now: Counts): boolean {
  const gain = (kind: Strictness): number => now[kind] - old[kind];
  // To expect an error where there was none is to expect the opposite, and no less.
  const inverted = Math.max(0, Math.min(-gain("none"), gain("some")));
  const exact = gain("exact") + gain("none") + inverted;
  const loose = gain("loose") + gain("some") - inverted;
  const plain = gain("plain");
  return (exact < 0 && plain + loose > 0) || (loose > 0 && plain + exact < 0);
}
