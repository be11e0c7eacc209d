/** The commands that `find` starts, and the files that it hands on. */
import { isKnown, literal, replaceMark, type Word } from "./line.js";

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

const FIND_VALUED =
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
  const name = words[0]?.text;
  if ((name !== "find" && name !== "git") || !words.every(isKnown)) return undefined;
  const text = words.map((word) => word.text);
  const lists =
    name === "find"
      ? !text.some((each) => /^-(f?printf|f?ls|exec|ok|files0|L$|follow)/.test(each))
      : /^git ls-files( -z| [\w*.][\w*./-]*)*$/.test(text.join(" ")) && !text.join().includes("..");
  if (!lists) return undefined;
  const foundIn = name === "find" ? findRoots(words.slice(1)) : [literal(".")];
  return { kind: "many", text: "(the input of xargs)", shape: ["", ""], foundIn };
}
