/** Programs whose job is to start another command. */
import { type Found, replaceMark, unknown, type Word } from "./line.js";
import { isAssignment } from "./variables.js";

export interface Wrapped {
  /** The command inside; nothing where the wrapper's own words cannot be read. */
  inner: readonly Word[] | undefined;
  assignments: readonly Word[];
  /** The wrapper does more than pass the command on, so it needs a rule of its own. */
  needsRule: boolean;
}

interface Wrapper {
  flag?: RegExp;
  /** An option whose value is the next word. */
  valued?: RegExp;
  operands?: number;
}

const WRAPPERS: Readonly<Record<string, Wrapper>> = {
  builtin: {},
  command: { flag: /^-p$/ },
  env: { flag: /^(-i?|--ignore-environment|--unset=.*|-u.+)$/, valued: /^(-u|--unset)$/ },
  exec: {},
  nice: { flag: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^(-n|--adjustment)$/ },
  nohup: {},
  stdbuf: { flag: /^(-[ioe].+|--(input|output|error)=.*)$/, valued: /^-[ioe]$/ },
  time: { flag: /^-[pv]$/ },
  timeout: {
    flag: /^(-v|-[sk].+|--(verbose|foreground|preserve-status|signal=.*|kill-after=.*))$/,
    valued: /^(-[sk]|--signal|--kill-after)$/,
    operands: 1,
  },
  xargs: {
    flag: /^(-[0rtx]+|-[0rtx]*[nPLs]\d+|-[dI].+|-i|--(null|no-run-if-empty|verbose|max-(args|procs)=\d+))$/,
    valued: /^(-[0rtx]*[nPLs]|-[dI])$/,
  },
};

export const SHELLS = new Set(["bash", "sh", "dash", "ash", "ksh", "zsh"]);

export function isWrapper(name: string): boolean {
  return Object.hasOwn(WRAPPERS, name);
}

/** Nothing for a program that is no wrapper, or that starts no command here. */
export function unwrap(name: string, args: readonly Word[], input?: Found): Wrapped | undefined {
  const wrapper = isWrapper(name) && WRAPPERS[name];
  if (!wrapper || (name === "command" && /^-[vV]$/.test(args[0]?.text ?? ""))) return undefined;
  if (args.length === 1 && /^--(help|version)$/.test(args[0]?.text ?? "")) return undefined;
  const unreadable = { inner: undefined, assignments: [], needsRule: false };
  let at = 0;
  for (let word = args[0]; word?.text.startsWith("-"); word = args[at]) {
    at += wrapper.valued?.test(word.text) ? 2 : 1;
    if (word.text === "--") break;
    if (!wrapper.valued?.test(word.text) && !wrapper.flag?.test(word.text)) return unreadable;
  }
  const options = args.slice(0, at + (wrapper.operands ?? 0));
  if (options.some(({ kind }) => kind !== "literal")) return unreadable;
  const rest = args.slice(options.length);
  const sets = (word: Word) => isAssignment(word) || word.shape[0]?.includes("=");
  const count = name === "env" ? rest.findIndex((word) => !sets(word)) : 0;
  if (count < 0 || rest.length === 0) return undefined;
  const assignments = rest.splice(0, count);
  if (!assignments.every(isAssignment)) return unreadable;
  const inner = name === "xargs" ? withInput(options, rest, input) : rest;
  return { inner, assignments, needsRule: name === "env" && options.length > 0 };
}

function withInput(options: Word[], words: Word[], found: Found | undefined): Word[] {
  // With a delimiter of its own, `xargs` could cut any name out of a longer one.
  const cuts = options.some(
    ({ text }, at) => text.startsWith("-d") && (text.slice(2) || options[at + 1]?.text) !== "\\n",
  );
  const input = { ...unknown("(the input of xargs)"), found: cuts ? undefined : found };
  const at = options.findLastIndex(({ text }) => /^-[iI]/.test(text));
  const option = options[at]?.text;
  if (option === undefined) return [...words, input];
  const mark = option === "-i" ? "{}" : option.slice(2) || (options[at + 1]?.text ?? "");
  const replaced = words.map((word) => replaceMark(word, mark, { ...input, kind: "one" }));
  // A later -n or -L cancels -I.
  const cancelled = options.slice(at).some(({ text }) => /^-[0rtx]*[nL]|^--max-args/.test(text));
  return cancelled ? [...replaced, input] : replaced;
}

/** The text that a shell would run: `stdin` if it reads it there, nothing if it runs a file. */
export function shellScript(args: readonly Word[]): Word | "stdin" | undefined {
  let command = false;
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as Word;
    if (!/^[-+]/.test(word.text) || word.kind !== "literal") {
      if (command || word.kind !== "literal") return word;
      return /^\/(dev|proc)\//.test(word.text) ? unknown(word.text) : undefined;
    }
    if (/^(--version|--help|-n)$/.test(word.text) && at === 0 && args.length <= 2) return undefined;
    if (!/^-[euxvlc]*o?$/.test(word.text)) return unknown(word.text);
    if (word.text.endsWith("o") && args[++at]?.text !== "pipefail") return unknown(word.text);
    command ||= word.text.includes("c");
  }
  return "stdin";
}
