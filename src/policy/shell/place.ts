/** Where the walk over a command line stands. */
import type * as Bash from "unbash";
import type { Cwds, Found, Line } from "./line.js";
import type { WordContext } from "./words.js";

export interface Place {
  line: Line;
  /** Walks a nested script. */
  script(source: string | Bash.ParsedScript | undefined, place: Place): After;
  /** Counts work, and throws past the limit. */
  step(): void;
  /** The text that the positions in the syntax tree refer to. */
  source: string;
  cwds: Cwds;
  bound: ReadonlyMap<string, string>;
  depth: number;
  decisive: boolean;
  /** The files that the command before the pipe lists. */
  input: Found | undefined;
}

/** The folders that the shell may be in after a command: if it succeeded, and in any case. */
export interface After {
  ok: Cwds;
  any: Cwds;
}

/** The line cannot be judged. The message ends the sentence "…, because". */
export class TooMuch extends Error {}

export const MAX_NESTING = 32;
const MAX_CWDS = 8;

export function deeper(place: Place): number {
  if (place.depth >= MAX_NESTING) throw new TooMuch(`it nests deeper than ${MAX_NESTING} levels`);
  return place.depth + 1;
}

/** Written out, as every command passes here and a spread costs several times as much. */
export function onward(
  { line, script, step, source, bound }: Place,
  { cwds, depth, decisive, input }: Pick<Place, "cwds" | "depth" | "decisive" | "input">,
): Place {
  return { line, script, step, source, cwds, bound, depth, decisive, input };
}

export function stay(cwds: Cwds): After {
  return { ok: cwds, any: cwds };
}

export function union(a: Cwds, b: Cwds): Cwds {
  if (a === b) return a;
  const all = [...new Set([...a, ...b])];
  return all.length > MAX_CWDS ? [undefined] : all;
}

export function wordContext(place: Place): WordContext {
  return {
    bound: place.bound,
    script: (script) => void place.script(script, { ...place, decisive: false, input: undefined }),
    unreadable: (what, instead) => void place.line.unreadable.push({ what, instead }),
  };
}
