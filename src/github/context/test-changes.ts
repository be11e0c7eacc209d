/** Tells a request that gives `--allow-test-changes` from one that only speaks of it. */
import { spokenText } from "./visible.js";

/** A phone turns two hyphens into a dash. */
const FLAG = /(?<![^\s(])(?:--|[–—])allow-test-changes(?![\w-])/;
const FIRST_OR_LAST = new RegExp(`^\\s*${FLAG.source}|${FLAG.source}[.!) \\r]*$`, "m");
const SENTENCE_END = /(?<=[.!?])\s|(?<![:\s]) *\n\n/;
const DOUBT = /\?|n['’]t\b|\b(?:no|not|never|dont|cannot|without|avoid\w*|forbid\w*|unless)\b/i;
const AS_A_TOPIC = new RegExp(
  `\\b(?:about|of|out|off|is|explain|drop|remove|skip|omit|disable)\\s+${FLAG.source}|${FLAG.source}\\s+(?:is|was|does|has)\\b`,
  "i",
);

/** Nothing if the words do not name the flag. One doubtful mention leaves it off. */
export function givesTestChanges(words: string): boolean | undefined {
  const mentions = spokenText(words)
    .split(SENTENCE_END)
    .filter((sentence) => FLAG.test(sentence));
  if (mentions.length === 0) return undefined;
  return mentions.every((it) => FIRST_OR_LAST.test(it) && !DOUBT.test(it) && !AS_A_TOPIC.test(it));
}

export function testChangesNotice(isOn: boolean): string {
  return isOn
    ? "`--allow-test-changes` is on: this run may change any test."
    : "`--allow-test-changes` is off. Someone with write access can give it as a sentence of its own.";
}
