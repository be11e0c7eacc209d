/** What a deny may mean besides its plain text. It covers each meaning, or a slip would leave a secret open. */
import { escapeGlob } from "../paths/path-pattern.js";
import { Mistake } from "../policy.js";
import type { Variables } from "./variables.js";

const COMMA = /(?<!\\),(?![^{]*\})\s+/g;
const SHELL_VARIABLE = /^\$([A-Z_]+)(?=\/)/;
/** Matches quoted text too, so as to pass over it. */
const BRACES = /'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^}]*\}|\{([^{}'"]*,[^{}'"]*)\}/gs;
const MAX_MEANINGS = 1000;

/** `a, b` and a list without its dashes are lists, and `$HOME/a` is what a shell makes of it. */
export function pathMeanings(text: string, lines: string[], variables: Variables): string[] {
  const items = lines.length > 1 ? lines : (text.match(/.+/g) ?? []);
  const parts = items.flatMap((item) => item.replace(/(?<!\\),$/, "").split(COMMA));
  const whole = items.join(" ").replace(COMMA, "\\$&");
  const paths = parts.length > 1 ? [whole, ...parts] : [whole];
  return paths.flatMap((path) => {
    const name = SHELL_VARIABLE.exec(path)?.[1];
    const value = name && (variables[name] ?? process.env[name]);
    return value ? [path.replace(SHELL_VARIABLE, () => escapeGlob(value)), `\\${path}`] : path;
  });
}

/** `git {push,commit}` is two commands. */
export function commandMeanings(text: string): string[] {
  const list = [...text.matchAll(BRACES)].find(([, items]) => items);
  if (!list?.[1]) return [text];
  const [before, items] = [text.slice(0, list.index), list[1].split(/, */)];
  const ends = commandMeanings(text.slice(list.index + list[0].length));
  if (items.length * ends.length > MAX_MEANINGS)
    throw new Mistake(`Its braces name more than ${MAX_MEANINGS} commands. Use * instead.`);
  return items.flatMap((item) => ends.map((end) => before + item + end));
}
