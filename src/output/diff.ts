/** Changes as lines that start with `+`, `-` or a space, for people to read. */
import { diffLines } from "diff";
import { clip } from "../util/text.js";

const MAX_EDIT_LINES = 500;
const MAX_FILE_CHARS = 8000;

export function signedLines(before: string, after: string): string {
  const ended = (text: string) => text.replace(/[^\n]$/, "$&\n");
  const [old, next] = [ended(before), ended(after)];
  const changes = diffLines(old, next, { maxEditLength: MAX_EDIT_LINES }) ?? [
    ...diffLines(old, ""),
    ...diffLines("", next),
  ];
  return changes
    .map(({ added, removed, value }) =>
      value.replace(/[^\n]*\n/g, `${added ? "+" : removed ? "-" : " "} $&`),
    )
    .join("");
}

/** Each file of a git patch, without the headers that tell a reader nothing. */
export function filesIn(patch = ""): { name: string; lines: string }[] {
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map((part) => {
      const [head = ""] = part.split(/(?<=\n)(?=@@ )|(?<=\nGIT binary patch\n)/, 1);
      const name = /^diff --git .*? "?b\/(.*?)"?\n/.exec(head)?.[1] ?? "";
      const facts = head.replace(/^(?:diff --git|index|---|\+\+\+) .*\n/gm, "");
      const hunks = head.endsWith("\nGIT binary patch\n") ? "" : part.slice(head.length);
      return { name, lines: clip(facts + hunks, MAX_FILE_CHARS) };
    });
}
