/** Programs whose job is to start another command. */
import { basename } from "node:path";
import { isKnown, literal, unknown, type Word } from "./line.js";
import { isAssignment } from "./variables.js";

export interface Wrapped {
  /** The command inside; nothing where the wrapper's own words cannot be read. */
  inner: readonly Word[] | undefined;
  assignments: readonly Word[];
  /** It does more than pass the command on, so it needs a rule of its own. */
  needsRule: boolean;
}

interface Wrapper {
  flag?: RegExp;
  /** An option whose value is the next word. */
  valued?: RegExp;
  operands?: number;
}

const WRAPPERS = new Map<string, Wrapper>([
  ["builtin", {}],
  ["command", { flag: /^-p$/ }],
  ["env", { flag: /^(-i?|--ignore-environment|--unset=.*|-u.+)$/, valued: /^(-u|--unset)$/ }],
  ["exec", {}],
  ["nice", { flag: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^(-n|--adjustment)$/ }],
  ["nohup", {}],
  ["stdbuf", { flag: /^(-[ioe].+|--(input|output|error)=.*)$/, valued: /^-[ioe]$/ }],
  ["time", { flag: /^-[pv]$/ }],
  [
    "timeout",
    {
      flag: /^(-v|-[sk].+|--(verbose|foreground|preserve-status|signal=.*|kill-after=.*))$/,
      valued: /^(-[sk]|--signal|--kill-after)$/,
      operands: 1,
    },
  ],
  [
    "xargs",
    {
      flag: /^(-[0rtx]+|-[0rtx]*[nPLs]\d+|-[dI].+|-i|--(null|no-run-if-empty|verbose|max-(args|procs)=\d+))$/,
      valued: /^(-[0rtx]*[nPLs]|-[dI])$/,
    },
  ],
]);

export const SHELLS = new Set(["bash", "sh", "dash", "ash", "ksh", "zsh"]);

export function isWrapper(name: string): boolean {
  return WRAPPERS.has(name);
}

/** Nothing for a program that is no wrapper, or that starts no command here. */
export function unwrap(name: string, args: readonly Word[], input?: Word): Wrapped | undefined {
  const wrapper = WRAPPERS.get(name);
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

function withInput(
  options: Word[],
  words: Word[],
  input = unknown("(the input of xargs)"),
): Word[] {
  const at = options.findLastIndex(({ text }) => /^-[iI]/.test(text));
  const option = options[at]?.text;
  if (option === undefined) return [...words, input];
  const mark = option === "-i" ? "{}" : option.slice(2) || (options[at + 1]?.text ?? "");
  const replaced = words.map((word) => replaceMark(word, mark, { ...input, kind: "one" }));
  // A later -n or -L cancels -I.
  const cancelled = options.slice(at).some(({ text }) => /^-[0rtx]*[nL]|^--max-args/.test(text));
  return cancelled ? [...replaced, input] : replaced;
}

function replaceMark(word: Word, mark: string, value: Word): Word {
  if (!word.text.includes(mark)) return word;
  if (word.kind !== "literal") return unknown(word.text);
  if (word.text === mark) return { ...value, text: mark };
  return { kind: "one", text: word.text, shape: word.text.split(mark) };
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

export interface Find {
  /** Its words without the commands that it starts. */
  own: Word[];
  actions: { words: Word[]; elsewhere: boolean }[];
}

export function splitFind(words: readonly Word[]): Find {
  const find: Find = { own: [], actions: [] };
  const foundIn = findRoots(words.slice(1));
  // What `find` hands on starts with the folder that it searches, so never with a dash.
  const [root] = foundIn;
  const shape = foundIn.length === 1 && root?.kind === "literal" ? [root.text, ""] : ["", ""];
  const found: Word = { kind: "one", text: "{}", shape, foundIn };
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as Word;
    if (!/^-(exec|ok)(dir)?$/.test(word.text)) {
      find.own.push(word);
      // A value is not an action: `-name -exec`.
      if (FIND_VALUED.test(word.text) && at + 1 < words.length) find.own.push(words[++at] as Word);
      continue;
    }
    const action: Word[] = [];
    const ends = ({ text }: Word) => text === ";" || (text === "+" && action.at(-1)?.text === "{}");
    while (++at < words.length && !ends(words[at] as Word)) action.push(words[at] as Word);
    const inner = action.map((each) => replaceMark(each, "{}", found));
    find.actions.push({ words: inner, elsewhere: word.text.endsWith("dir") });
  }
  return find;
}

export const FIND_VALUED =
  /^-(i?(l?name|path|wholename|regex)|regextype|x?type|printf|fprint[0f]?|fls|(max|min)depth|[acm](time|min|newer)|newer(..)?|samefile|size|perm|user|group|[ug]id|inum|links|used|fstype|context|files0-from|D)$/;

export function findRoots(args: readonly Word[]): Word[] {
  const start = args.findIndex(({ text }) => !/^(-[HLP]|-O\d|--)$/.test(text));
  const rest = start < 0 ? [] : args.slice(start);
  const end = rest.findIndex(({ text }) => /^(-.|[(!]$)/.test(text));
  const roots = end < 0 ? rest : rest.slice(0, end);
  return roots.length > 0 ? roots : [literal(".")];
}

/** What `xargs` gets from a command that only lists files. */
export function listedBy(words: readonly Word[]): Word | undefined {
  const text = words.map((word) => word.text);
  if (!words.every(isKnown)) return undefined;
  const lists =
    text[0] === "find"
      ? !text.some((each) => /^-(f?printf|f?ls|exec|ok|files0|L$|follow)/.test(each))
      : /^git ls-files( -z| [\w*.][\w*./-]*)*$/.test(text.join(" ")) && !text.join().includes("..");
  if (!lists) return undefined;
  const foundIn = text[0] === "find" ? findRoots(words.slice(1)) : [literal(".")];
  return { ...unknown("(the input of xargs)"), foundIn };
}

const LAUNCHERS =
  /^(sudo|doas|su|runuser|setsid|watch|flock|ionice|chrt|taskset|[sl]trace|unshare|nsenter|chroot|busybox|parallel|script|xvfb-run|npx|bunx|uvx|pipx|corepack|cross-env|dotenv)( |$)|^(uv|poetry|pipenv|pdm|hatch|conda|npm|pnpm|yarn|bundle|mise) (run|exec|dlx|x)$|^python[\d.]* -m$/;

/** For a deny alone: every command that a program with a syntax of its own might start. */
export function launchedBy(words: readonly Word[]): (readonly Word[])[] {
  const name = basename(words[0]?.text ?? "");
  const aliases = name === "git" && words.some(({ text }) => /^alias\./i.test(text));
  if (!aliases && !LAUNCHERS.test(`${name} ${words[1]?.text ?? ""}`)) return [];
  const split = (word: Word) =>
    word.kind === "literal" ? word.text.split(/[\s;&|()`'"=!]+/).map(literal) : [word];
  const all = words.flatMap(split).slice(0, MAX_LAUNCHER_WORDS);
  return all.map((_, index) => all.slice(index));
}

const MAX_LAUNCHER_WORDS = 500;
