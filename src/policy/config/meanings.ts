/** What a deny may mean besides its plain text. It covers each meaning, or a slip would leave a secret open. */
import { escapeGlob } from "../paths/path-pattern.js";
import { Mistake } from "../policy.js";
import type { Variables } from "./variables.js";

/** With no space after it, a comma after a wildcard may be part of a name, as in `*.py,cover`. */
const COMMA = /(?<!\\),(?![^{]*\}|[^[]*\])(?:\s+|(?=[*.]|$)|(?<!\*.*))/g;
const GLOBS_IN_A_ROW = /^\S*\*\S*( \S*\*\S*)+$/;
const SHELL_VARIABLE = /^\$([A-Z_]+)(?=\/)/;
/** The commas of `--only=a,b` and `sort -t, -k2` are plain text. */
const COMMAND_COMMA = /(?<![\\ ]),(?![^{]*\})(?:\s+(?![-\s])|(?<=^\S*))/;
/** Matches quoted text too, so as to pass over it. */
const BRACES = /'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^}]*\}|\{([^{}'"]*,[^{}'"]*)\}/gs;
const MAX_MEANINGS = 1000;

/** `a, b` and a list without its dashes are lists, and `$HOME/a` is what a shell makes of it. */
export function pathMeanings(text: string, lines: string[], variables: Variables): string[] {
  const items = lines.length > 1 ? lines : (text.match(/.+/g) ?? []);
  const parts = items
    .flatMap((item) => item.split(COMMA))
    .flatMap((item) =>
      GLOBS_IN_A_ROW.test(item) ? item.split(" ") : item.replace(/(?<!\\), +/g, ","),
    );
  const whole = items.join(" ").replace(COMMA, "\\$&");
  return [...new Set([whole, ...parts.filter(Boolean)])].flatMap((path) => {
    const name = SHELL_VARIABLE.exec(path)?.[1];
    const value = name && (variables[name] ?? process.env[name]);
    return value ? [path.replace(SHELL_VARIABLE, () => escapeGlob(value)), `\\${path}`] : path;
  });
}

/** The same for commands, unless quotes or a line of flags show that the text is one. */
export function commandMeanings(text: string, lines: string[]): string[] {
  const isList = lines.length > 1 && lines.every((line) => /^[\w./][^'"]*$/.test(line));
  const items = isList ? [lines.join(" "), ...lines] : [text];
  const parts = items.flatMap((item) => (/['"]/.test(item) ? item : item.split(COMMAND_COMMA)));
  const atHome = parts.map((part) => part.replace(/(?<= )\$HOME(?=[/ ]|$)/g, "~"));
  return [...new Set([...parts, ...atHome])].filter((part) => part || !text).flatMap(withoutBraces);
}

/** `git {push,commit}` is two commands. */
function withoutBraces(text: string): string[] {
  const list = [...text.matchAll(BRACES)].find(([, items]) => items);
  if (!list?.[1]) return [text];
  const [before, items] = [text.slice(0, list.index), list[1].split(/, */)];
  const ends = withoutBraces(text.slice(list.index + list[0].length));
  if (items.length * ends.length > MAX_MEANINGS)
    throw new Mistake(`Its braces name more than ${MAX_MEANINGS} commands. Use * instead.`);
  return items.flatMap((item) => ends.map((end) => before + item + end));
}
