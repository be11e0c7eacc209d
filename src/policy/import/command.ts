/** Translates `Bash(…)`. Claude Code matches a command's text, and a policy matches word by word. */

import { parseRunPattern, setsVariable, writeWord } from "../commands/run-pattern.js";
import type { Wildcard } from "../policy.js";
import { isAnything } from "../wildcard.js";
import { type DraftRule, leftOut, type Translation } from "./draft.js";

/** The start of a pattern that is plain words: no operator, expansion or open quote. */
const PLAIN = /^(?:[ \t]|'[^']*'|"[^"\\$`]*"|\\[^*]|[^\s'"\\$|&;<>`()])*/;
const HARMLESS_REDIRECT = / (2>&1|[12]?> ?\/dev\/null)(?= |$)/g;
const NEVER_BY_PREFIX = ["watch", "setsid", "ionice", "flock"];
const FIND_ACTIONS = ["-exec", "-execdir", "-ok", "-okdir", "-delete"];
const ONLY_ARGUMENTS =
  "Text after a * is found in arguments, but not in a here-document or a redirect. A PreToolUse hook sees the whole line.";

export function allowCommand(pattern: string): Translation {
  const { words, open, whole } = readPattern(pattern);
  if (!whole) return leftOut("It holds shell syntax, and a rule names one plain command.");
  if (words.length === 0) return { rules: [run("*")] };
  if (!open && words.every(setsVariable)) return leftOut("It names no command.");
  const program = words[0]?.join("") ?? "";
  if (open && NEVER_BY_PREFIX.includes(program)) {
    const why = "It starts any other command, so Claude Code does not allow it by prefix either.";
    return leftOut(why);
  }
  const rule = run(words.map(writeWord).join(" "));
  if (!open) rule.options = { exact: true };
  else if (program === "find")
    rule.options = { except: FIND_ACTIONS.map((each) => `find ${each}`) };
  const spans = words.some(
    (word, index) => word.length > (index === words.length - 1 && word.at(-1) === "" ? 2 : 1),
  );
  const note = "A * before the end now stands for one word, or a part of one.";
  return spans ? { rules: [rule], note: ["stricter", note] } : { rules: [rule] };
}

export function denyCommand(pattern: string): Translation {
  const { words, open, whole } = readPattern(pattern);
  const start = words.findIndex((word) => !setsVariable(word));
  const assignments = words.splice(0, start < 0 ? words.length : start);
  if (!whole && assignments.length === 0 && words.every(isAnything)) {
    return { rules: [], note: ["wider", "It is about shell syntax, which a rule cannot name."] };
  }
  const text = words.map((word) => word.join("*")).join("\0");
  const rules = [words, ...withinArguments(open ? `${text}\0*` : text)]
    .flatMap(spread)
    .map((each) => run([...assignments, ...each].map(writeWord).join(" ") || "*"));
  if (whole && /\*\0?[^-*\0]/.test(text)) return { rules, note: ["wider", ONLY_ARGUMENTS] };
  if (!whole) return { rules, note: ["stricter", "What comes before its shell syntax is denied."] };
  if (!open) return { rules, note: ["stricter", "It is now denied with further arguments too."] };
  return { rules };
}

/** `open`: further words may follow. `whole`: the words are all of the pattern. */
function readPattern(written: string): { words: Wildcard[]; open: boolean; whole: boolean } {
  const pattern = written
    .replaceAll("\u00a0", " ")
    .replace(/:\*$/, " *")
    .replace(HARMLESS_REDIRECT, "");
  const [plain = ""] = PLAIN.exec(pattern) ?? [];
  const whole = plain === pattern;
  // The digit of `2>` is no word, and a word that a quote or an expansion goes on with is unfinished.
  const rest = pattern.slice(plain.length);
  const text = /^[<>]/.test(rest)
    ? plain.replace(/ \d$/, "")
    : plain + (/^['"\\$`]/.test(rest) ? "*" : "");
  const parsed = text.trim() === "" ? undefined : parseRunPattern(text);
  // Quotes do not hide a `*` from Claude Code.
  const words = [...(parsed?.assignments ?? []), ...(parsed?.words ?? [])].map((word) =>
    word.join("*").split(/\*+/),
  );
  const open = /\*$/.test(pattern);
  if (open && isAnything(words.at(-1))) words.pop();
  return { words, open, whole };
}

/** The text between two `*` may lie in one quoted argument. NUL parts the words of `text`. */
function withinArguments(text: string): Wildcard[][] {
  const joined = text
    .replace(/\*\0\*/g, "*")
    .replace(/(?<=\*)[^*]+(?=\*)/g, (piece) => piece.replaceAll("\0", " "));
  return joined.includes(" ") ? [joined.split("\0").map((word) => word.split("*"))] : [];
}

/** A `*` could span spaces, so what lies on its two sides may be in different words. */
function spread([program, ...args]: Wildcard[]): Wildcard[][] {
  return program ? programsOf(program).map((head) => [...head, ...args.flatMap(apart)]) : [[]];
}

/** `a*b*c` as `a*`, `*b*` and `*c`. */
function apart(word: Wildcard): Wildcard[] {
  if (word.length === 1) return [word];
  const last = word.length - 1;
  return word.flatMap((piece, index) =>
    piece === "" ? [] : [[...(index > 0 ? [""] : []), piece, ...(index < last ? [""] : [])]],
  );
}

/** Each way to share a first word's pieces between the program and its arguments. */
function programsOf(word: Wildcard): Wildcard[][] {
  return word.map((_, index) =>
    index === word.length - 1
      ? [word]
      : [[...word.slice(0, index + 1), ""], ...apart(["", ...word.slice(index + 1)])],
  );
}

function run(pattern: string): DraftRule {
  return { kind: "run", pattern };
}
