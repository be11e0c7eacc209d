/** What a command line would do, as far as its text tells. */
import type { Access, Wildcard } from "../policy.js";

export interface Word {
  /** `one` and `many` are known only at run time: one word, or any number of them. */
  kind: "literal" | "glob" | "one" | "many";
  /** The value if it is known; else how it was written. */
  text: string;
  shape: Wildcard;
  /** The word is one match of a glob. When the line runs, bash may find other matches. */
  globbed?: boolean;
  /** For a file that `find` or `git ls-files` hands on. */
  found?: Found | undefined;
}

export interface Found {
  /** The folders that are searched. */
  roots: readonly Word[];
  /** The pattern of `find -name`, which the name of every found file fits. */
  name?: Wildcard | undefined;
  /** The names go through `xargs`, which may make other names of them. */
  piped: boolean;
}

/** A folder that a command may start in. `undefined` is one that is not known. */
export type Cwd = string | undefined;
export type Cwds = readonly Cwd[];

export interface ShellCommand {
  /** Empty where variables are only set. */
  words: readonly Word[];
  /** As `NAME=value`, without the harmless ones. */
  assignments: readonly Word[];
  /** The assignments that need no rule, although a rule may still name them. */
  harmless: readonly Word[];
  /** The words of the wrappers around it. */
  via: readonly Word[];
  cwds: Cwds;
  /** A wrapper: the command that it starts is judged, so it needs no allow. A deny still counts. */
  transparent: boolean;
  /** The line cannot succeed unless this command did. */
  decisive: boolean;
}

export interface Redirect {
  access: Access;
  target: Word;
  cwds: Cwds;
  text: string;
}

/** Syntax whose effect cannot be read. */
export interface Unreadable {
  what: string;
  /** A plainer way to say it. */
  instead: string;
}

/** A simple command as it stands in the line's own text. */
export interface CommandSpan {
  start: number;
  end: number;
  /** The command, its wrappers and all that they start. */
  commands: readonly ShellCommand[];
  /** The command's words or redirects hold further commands. */
  substitutes: boolean;
}

export interface Line {
  text: string;
  spans: CommandSpan[];
  commands: ShellCommand[];
  redirects: Redirect[];
  unreadable: Unreadable[];
  /** Why the line cannot be judged at all: it does not parse, or is past a limit. */
  fault?: string;
}

export function literal(text: string): Word {
  return { kind: "literal", text, shape: [text] };
}

export function unknown(text: string, kind: "one" | "many" = "many"): Word {
  return { kind, text, shape: ["", ""] };
}

/** The base name of a command's program. */
export function nameOf(words: readonly Word[]): string {
  const text = words[0]?.text ?? "";
  return text.slice(text.lastIndexOf("/") + 1);
}

export function isKnown(word: Word): boolean {
  return word.kind === "literal" || word.kind === "glob";
}

export function wordText(words: readonly Word[], assignments: readonly Word[] = []): string {
  const shown = ({ kind, text }: Word) =>
    kind === "literal" && /^$|\s/.test(text) ? `'${text}'` : text;
  return assignments.concat(words).map(shown).join(" ");
}

/** Puts a value where `find` or `xargs` has its `{}`. */
export function replaceMark(word: Word, mark: string, value: Word): Word {
  if (!word.text.includes(mark)) return word;
  if (word.kind !== "literal") return unknown(word.text);
  if (word.text === mark) return { ...value, text: mark };
  return { kind: "one", text: word.text, shape: word.text.split(mark) };
}
