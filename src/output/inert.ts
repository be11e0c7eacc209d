/**
 * A runner obeys a line that starts with `::` or holds `##[` anywhere, and a terminal obeys control
 * characters. These functions keep foreign text from doing either.
 */
import { stripVTControlCharacters } from "node:util";

/** With LF line ends, and without colours or any other control character but the tab. */
export function printable(text: string): string {
  return stripVTControlCharacters(text.toWellFormed())
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\n\t]|[\ufffe\uffff]/gu, "");
}

/** Breaks a command with a space: a runner's comparison may skip an invisible character. */
export function inertText(text: string): string {
  return printable(text)
    .replace(/^((?:[^\S\n]|\p{Cf})*:)(?=:)/gmu, "$1 ")
    .replaceAll("##[", "## [");
}

/** JSON that parses to the same value. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /#(?=#\[)|[\u0085\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
