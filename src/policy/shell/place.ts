/** Where the walk over a command line stands. */
import type * as Bash from "unbash";
import type { Cwds, Found, Line } from "./line.js";

export interface Place {
  line: Line;
  /** Walks a nested script. */
  script(source: string | Bash.ParsedScript | undefined, place: Place): After;
  /** Counts work, and throws past the limit. */
  step(): void;
  /** The text that the positions in the syntax tree refer to. */
  source: string;
  cwds: Cwds;
  /** The variables of the loops that are being judged value by value. */
  bound: ReadonlyMap<string, string>;
  depth: number;
  decisive: boolean;
  /** The files that the command before the pipe lists. */
  input?: Found | undefined;
}

/** The folders that the shell may be in after a command: if it succeeded, and in any case. */
export interface After {
  ok: Cwds;
  any: Cwds;
}

/** The line cannot be judged. The message completes "The command is denied because …". */
export class LineFault extends Error {}

export const MAX_NESTING = 32;
const MAX_CWDS = 8;

export function deeper(place: Place): number {
  if (place.depth >= MAX_NESTING) throw new LineFault(`it nests deeper than ${MAX_NESTING} levels`);
  return place.depth + 1;
}

export function stay(cwds: Cwds): After {
  return { ok: cwds, any: cwds };
}

export function union(a: Cwds, b: Cwds): Cwds {
  if (a === b) return a;
  const all = [...new Set([...a, ...b])];
  return all.length > MAX_CWDS ? [undefined] : all;
}

/** Notes syntax whose effect cannot be read, with a plainer way to say it. */
export function unreadable({ line }: Place, what: string, instead: string): void {
  line.unreadable.push({ what, instead });
}
