/** What bash's own commands do that no parser shows. */
import { overlap } from "../wildcard.js";
import { type Unreadable, unknown, type Word } from "./line.js";
import { assignment, isAssignment } from "./variables.js";

const RUNS_TEXT =
  /^(eval|trap|alias|shopt|enable|hash|let|mapfile|readarray|getopts|compgen|complete|bind|fc|history|jobs)$/;
const DECLARES = new Set(["export", "declare", "typeset", "local", "readonly", "unset"]);
const PLAIN_SET = /^([-+][euxv]*o?|pipefail|errexit|nounset|xtrace)$/;
const NAME = /^[A-Za-z_]\w*$/;

export function unreadableBuiltin(name: string, args: readonly Word[]): Unreadable | undefined {
  const unreadableUse = (instead: string) => ({ what: `This use of \`${name}\``, instead });
  const plain = (test: RegExp) => (word: Word) => word.kind === "literal" && test.test(word.text);
  const [first] = args;
  if (RUNS_TEXT.test(name)) return { what: `\`${name}\``, instead: "Write the commands out." };
  if (DECLARES.has(name)) {
    // A value in brackets or parentheses would be evaluated as an array's.
    const fine = (word: Word) =>
      plain(NAME)(word) ||
      (isAssignment(word) && (name === "export" || plain(/^\w+=(?!\()/)(word)));
    return args.every(fine) ? undefined : unreadableUse("Write NAME=value, with no options.");
  }
  switch (name) {
    case "set":
      return args.every(plain(PLAIN_SET))
        ? undefined
        : unreadableUse("Use only -e, -u, -x and pipefail.");
    case "printf": {
      const format = first?.text === "--" ? args[1] : first;
      const fine = !format || plain(/^(?!-v)(?![\s\S]*%[^a-zA-Z%]*[hjlLtz]*n)/)(format);
      return fine ? undefined : unreadableUse("Give a literal format, without -v or %n.");
    }
    case "read":
      return args.every(plain(/^(-r|-r?d|[A-Za-z_]\w*|)$/))
        ? undefined
        : unreadableUse("Write `read -r name`.");
    case "wait":
      return args.every((word) => plain(/^%?\d+$|^-n$/)(word) || /^"?\$!"?$/.test(word.text))
        ? undefined
        : unreadableUse("Write `wait` alone.");
    case "test":
    case "[":
      return args.some((word, index) => testEvaluates(word, args[index + 1]))
        ? unreadableUse("Put variables in double quotes, and leave out -v and globs.")
        : undefined;
    case "source":
    case ".":
      return first && plain(/^(?!\/dev\/|\/proc\/|-)/)(first)
        ? undefined
        : unreadableUse("Name a file.");
    default:
      return undefined;
  }
}

/** The variables that a builtin sets. */
export function assignedBy(name: string, args: readonly Word[]): Word[] {
  if (name !== "read" && !DECLARES.has(name)) return [];
  const set = (word: Word) => assignment(word.text, unknown("…", "one"));
  return args.flatMap((word) =>
    isAssignment(word) ? [word] : NAME.test(word.text) ? [set(word)] : [],
  );
}

/** `test -v 'a[$(cmd)]'` runs the command. */
function testEvaluates(word: Word, next: Word | undefined): boolean {
  if (word.kind === "many" || word.kind === "glob") return true;
  if (!next || !overlap(["-v"], word.shape)) return false;
  return next.kind !== "literal" || next.text.includes("[");
}
