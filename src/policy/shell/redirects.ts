import { basename } from "node:path";
import type * as Bash from "unbash";
import type { Word } from "./line.js";
import { type Place, wordContext } from "./place.js";
import { readText, readWords } from "./words.js";

/** Returns the text of a here-document or here-string. */
export function readRedirect(node: Bash.Redirection, place: Place): Word | undefined {
  place.step();
  const context = wordContext(place);
  const { operator, descriptor } = node;
  const number = descriptor?.type === "FileDescriptor" ? descriptor.value : undefined;
  if (descriptor && (number === undefined || number > 9)) {
    context.unreadable("This file descriptor", "Use a number from 0 to 9.");
  }
  if (node.type === "HereDoc") return readText(node.body, node.body.text, context);
  if (!node.target) return undefined;
  if (node.type === "HereString") return readText(node.target, node.target.value, context);
  const text = `${number ?? ""}${operator} ${node.target.text}`;
  const isOutput = [1, 2].includes(number ?? (operator[0] === "<" ? 0 : 1));
  for (const target of readWords(node.target, context)) {
    const copies = operator.endsWith("&") && /^(\d+-?|-)$/.test(target.text);
    // `> /dev/stdout` opens for writing whatever that descriptor was opened on.
    if (isOutput && (copies ? !/^[12-]$/.test(target.text) : operator === "<")) {
      context.unreadable(`The redirect \`${text}\``, "Redirect to a file, or use 2>&1.");
    }
    if (copies) continue;
    // Bash expands the target of `>&` twice.
    if (operator === ">&" && (target.kind !== "literal" || /[$`*?[~{<>'"\\]/.test(target.text))) {
      context.unreadable(`The redirect \`${text}\``, "Use > file 2>&1.");
    }
    const access = operator === "<" || operator === "<&" ? "read" : "write";
    // A glob later in the line would make an option of it.
    if (access === "write" && basename(target.text).startsWith("-")) {
      context.unreadable(`A file whose name starts with a dash (${text})`, "Give it another name.");
    }
    place.line.redirects.push({ access, target, cwds: place.cwds, text });
  }
  return undefined;
}
