/** The text of a `run` rule. Quotes and backslashes work as in the shell; `*` is the one wildcard. */
import { homedir } from "node:os";
import { fillVariables, type Variables } from "../config/variables.js";
import { Mistake, type RunPattern, type Wildcard } from "../policy.js";
import { literal, type Word } from "../shell/line.js";
import { isAnything } from "../wildcard.js";

const TOKEN = /\s+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^}]*\}?|[^\s'"\\$*|&;<>`]+|./gs;

export function parseRunPattern(text: string, exact = false, variables?: Variables): RunPattern {
  const filled = (part: string) => (variables ? fillVariables(part, variables, checkValue) : part);
  const words: string[][] = [];
  let word: string[] | undefined;
  let syntax: string | undefined;
  const append = (piece: string) => {
    if (!word) {
      word = [""];
      words.push(word);
    }
    word[word.length - 1] += piece;
    return word;
  };
  for (const token of text.trim().match(TOKEN) ?? []) {
    if (token.trim() === "") {
      if (token.includes("\n")) syntax ??= "a line break";
      word = undefined;
    } else if (token === "*") append("").push("");
    else if (/^['"\\]$/.test(token)) {
      throw new Mistake(`The pattern \`${text}\` has an unpaired ${token}. Close or remove it.`);
    } else if (token[0] === "\\") append(token.slice(1));
    else if (token[0] === "'") append(filled(token.slice(1, -1)));
    else if (token[0] === '"') {
      const parts = token.slice(1, -1).split(/\\(["\\$`])/);
      append(parts.map((part, index) => (index % 2 ? part : filled(part))).join(""));
    } else if (token.startsWith("${")) {
      for (const [index, piece] of filled(token).trim().split(/\s+/).entries()) {
        if (index > 0) word = undefined;
        append(piece);
      }
    } else {
      if (/^[|&;<>`]$/.test(token)) syntax ??= `"${token}"`;
      // A command's `~` is expanded before it is matched.
      append(word ? token : token.replace(/^~(?=\/|$)/, homedir));
    }
  }
  if (words.length === 0) throw new Mistake('The pattern is empty. Write "*" for any command.');
  const program = words.findIndex((word) => !setsVariable(word));
  const assignments = words.splice(0, program < 0 ? words.length : program);
  return { assignments, words, exact, syntax };
}

export function isAnyCommand({ assignments, words, exact }: RunPattern): boolean {
  return assignments.length === 0 && words.length === 1 && isAnything(words[0]) && !exact;
}

/** The pattern read as a command, in which each wildcard is a plain `*`. */
export function literalWords({ words }: RunPattern): Word[] {
  return words.map((shape) => literal(shape.join("*")));
}

/** Writes a word of a rule, quoted so that only its wildcards are special. */
export function writeWord(shape: Wildcard): string {
  if (shape.length === 1 && shape[0] === "") return "''";
  const piece = (text: string) =>
    !/[\s'"\\$*|&;<>`]|\{.*,/.test(text) ? text : `"${text.replace(/["\\$`]/g, "\\$&")}"`;
  return shape.map(piece).join("*");
}

function checkValue(value: string, name: string): string {
  if (!/(^|[\s/])\.\.([\s/]|$)/.test(value)) return value;
  throw new Mistake(`--var ${name}=${value} would widen the rule. Give a value with no "..".`);
}

export function setsVariable([start = ""]: Wildcard): boolean {
  return /^[A-Za-z_]\w*=/.test(start);
}
