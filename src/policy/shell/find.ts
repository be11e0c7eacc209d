/** The commands that `find` starts, and the files that it hands on. */
import type { Wildcard } from "../policy.js";
import { type Found, isKnown, literal, replaceMark, type Word } from "./line.js";

/** `own` are the words of `find` without the commands that it starts. */
export function splitFind(words: readonly Word[]) {
  const own: Word[] = [];
  const actions: { words: Word[]; elsewhere: boolean }[] = [];
  const roots = findRoots(words.slice(1));
  // What `find` hands on starts with the folder that it searches, so never with a dash.
  const [root] = roots;
  const shape = roots.length === 1 && root?.kind === "literal" ? [root.text, ""] : ["", ""];
  let found: Found | undefined;
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as Word;
    if (!/^-(exec|ok)(dir)?$/.test(word.text)) {
      own.push(word);
      // A value is not an action: `-name -exec`.
      if (FIND_VALUED.test(word.text) && at + 1 < words.length) own.push(words[++at] as Word);
      continue;
    }
    const action: Word[] = [];
    const ends = ({ text }: Word) => text === ";" || (text === "+" && action.at(-1)?.text === "{}");
    while (++at < words.length && !ends(words[at] as Word)) action.push(words[at] as Word);
    found ??= { roots, name: nameTested(words), piped: false };
    const file: Word = { kind: "one", text: "{}", shape, found };
    const inner = action.map((each) => replaceMark(each, "{}", file));
    actions.push({ words: inner, elsewhere: word.text.endsWith("dir") });
  }
  return { own, actions };
}

const FIND_VALUED =
  /^-(i?(l?name|path|wholename|regex)|regextype|x?type|printf|fprint[0f]?|fls|(max|min)depth|[acm](time|min|newer)|newer(..)?|samefile|size|perm|user|group|[ug]id|inum|links|used|fstype|context|files0-from|D)$/;

export function findRoots(args: readonly Word[]): Word[] {
  const start = args.findIndex(({ text }) => !/^(-[HLP]|-O\d|--)$/.test(text));
  const rest = start < 0 ? [] : args.slice(start);
  const end = rest.findIndex(({ text }) => /^(-.|[(!]$)/.test(text));
  const roots = end < 0 ? rest : rest.slice(0, end);
  return roots.length > 0 ? roots : [literal(".")];
}

/** The `-name` that a file must have to reach any action, where the tests are a plain chain. */
function nameTested(words: readonly Word[]): Wildcard | undefined {
  const branches = ({ kind, text }: Word) => kind !== "literal" || /^(-or?|[,(])$/.test(text);
  if (words.some(branches)) return undefined;
  for (let at = 1; at < words.length; at++) {
    const [before, test = "", value = ""] = words.slice(at - 1, at + 2).map(({ text }) => text);
    if (/^-(exec|ok|f?print|f?ls)/.test(test)) break;
    const negated = before === "!" || before === "-not";
    if (test === "-name" && !negated && /^[\w.*-]+$/.test(value)) return value.split("*");
    if (FIND_VALUED.test(test)) at++;
  }
  return undefined;
}

/** Filters that drop or reorder whole lines, and add none. */
const FILTER = /^((head|tail)( -\d+| -n ?\d+)?|sort( -[nru]+)?|uniq|grep( -[viEFwx]+)* \0)$/;

/** The files that a command prints, if it prints nothing else. `input` is those that it is given. */
export function listedBy(words: readonly Word[], input: Found | undefined): Found | undefined {
  const name = words[0]?.text;
  if ((!input && name !== "find" && name !== "git") || !words.every(isKnown)) return undefined;
  const text = words.map((word) => word.text);
  if (name === "find") {
    const printsMore = text.some((each) => /^-(f?printf|f?ls|exec|ok|files0|L$|follow)/.test(each));
    if (printsMore) return undefined;
    return { roots: findRoots(words.slice(1)), name: nameTested(words), piped: true };
  }
  if (name === "git") {
    const line = text.join(" ");
    const lists = /^git ls-files( -z| [\w*.][\w*./-]*)*$/.test(line) && !line.includes("..");
    return lists ? { roots: [literal(".")], piped: true } : undefined;
  }
  const pattern = name === "grep" && /^[^-]/.test(text.at(-1) ?? "");
  const plain = words.every(({ kind }) => kind === "literal");
  return plain && FILTER.test((pattern ? text.with(-1, "\0") : text).join(" ")) ? input : undefined;
}
