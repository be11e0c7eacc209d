import type { Word } from "../shell/line.js";

export interface Operand {
  word: Word;
  /** `tree`: all that is in a folder too. `mention`: a path, a revision or other text. */
  use: "content" | "names" | "tree" | "mention";
  /** No operand was given, so it is the current folder. */
  implied?: boolean;
  /** What a search of a tree leaves out. */
  skips?: ((name: string, isFolder: boolean) => boolean) | undefined;
  followsLinks?: boolean | undefined;
  /** The names go through `xargs`, which may split them into other names. */
  splitsNames?: boolean;
}

export interface Inspection {
  /** What makes it more than a look, such as "the option -i". */
  unsafe?: string | undefined;
  operands: Operand[];
}
