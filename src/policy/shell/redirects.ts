import { basename } from "node:path";
import type * as Bash from "unbash";
import type { Word } from "./line.js";
import { type Place, unreadable } from "./place.js";
import { readText, readWords } from "./words.js";

/** Returns the text of a here-document or here-string. */
export function readRedirect(node: Bash.Redirection, place: Place): Word | undefined {
  place.step();
  const { operator, descriptor } = node;
  const number = descriptor?.type === "FileDescriptor" ? descriptor.value : undefined;
  if (descriptor && (number === undefined || number > 9)) {
    unreadable(place, "This file descriptor", "Use a number from 0 to 9.");
  }
  if (node.type === "HereDoc") return readText(node.body, place);
  if (!node.target) return undefined;
  if (node.type === "HereString") return readText(node.target, place);
  const text = `${number ?? ""}${operator} ${node.target.text}`;
  const isOutput = [1, 2].includes(number ?? (operator[0] === "<" ? 0 : 1));
  for (const target of readWords(node.target, place)) {
    const copies = operator.endsWith("&") && /^(\d+-?|-)$/.test(target.text);
    // `> /dev/stdout` opens for writing whatever that descriptor was opened on.
    if (isOutput && (copies ? !/^[12-]$/.test(target.text) : operator === "<")) {
      unreadable(place, `The redirect \`${text}\``, "Redirect to a file, or use 2>&1.");
    }
    if (copies) continue;
    // Bash expands the target of `>&` twice.
    if (operator === ">&" && (target.kind !== "literal" || /[$`*?[~{<>'"\\]/.test(target.text))) {
      unreadable(place, `The redirect \`${text}\``, "Use > file 2>&1.");
    }
    const access = operator === "<" || operator === "<&" ? "read" : "write";
    // A glob later in the line would turn such a file's name into an option.
    if (access === "write" && basename(target.text).startsWith("-")) {
      unreadable(place, `A file whose name starts with a dash (${text})`, "Give it another name.");
    }
    place.line.redirects.push({ access, target, cwds: place.cwds, text });
  }
  return undefined;
}
