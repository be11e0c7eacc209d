import type { Mask } from "../util/text.js";
import { isMaskable } from "./values.js";

export const MASKED = "***";

/** Secrets are sought with these taken out, so that no wrapping or indenting hides one. */
const LINE_BREAK = /\r?\n[ \t]*/g;

type Span = [start: number, end: number];

/** Hides each secret, plain or encoded. Line breaks stay, so lines keep their numbers. */
export function createMask(secrets: readonly string[]): Mask {
  const needles = [...new Set(secrets.flatMap(formsOf))];
  if (needles.length === 0) return (text) => text;
  return (text) => {
    const spans = findAll(text.replace(LINE_BREAK, ""), needles);
    return spans.length === 0 ? text : hide(text, spans);
  };
}

function formsOf(given: string): string[] {
  const secret = given.trim().toWellFormed();
  if (secret === "") return [];
  // Line-wise output, such as grep's, shows the lines of a secret apart.
  const lines = secret
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => isMaskable(line) && !/^-----.*-----$/.test(line));
  const encoded = [...base64Forms(secret), ...urlForms(secret), ...jsonForms(secret)];
  return [secret.replace(LINE_BREAK, ""), ...lines, ...encoded.filter((form) => form.length >= 8)];
}

/** For each of the three alignments, the characters that depend on the secret alone. */
function base64Forms(secret: string): string[] {
  return [0, 1, 2].flatMap((shift) => {
    const bytes = Buffer.from(" ".repeat(shift) + secret);
    const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString("base64"), bytes.toString("base64url")].map((form) =>
      form.slice(start, end),
    );
  });
}

/** Encoders differ on punctuation, slashes, spaces and the case of hex digits. */
function urlForms(secret: string): string[] {
  const loose = encodeURIComponent(secret);
  const strict = loose.replace(/[!'()*]/g, (char) => `%${hex(char, 2).toUpperCase()}`);
  return [
    loose,
    strict,
    strict.replaceAll("%2F", "/"),
    strict.replaceAll("%20", "+"),
    encodeURI(secret),
    new URLSearchParams({ "": secret }).toString().slice(1),
  ].flatMap((form) => [form, form.replace(/%[\dA-F]{2}/g, (code) => code.toLowerCase())]);
}

/** As JavaScript, Python, Go and PHP write it, and as JSON inside JSON. */
function jsonForms(secret: string): string[] {
  const quote = (text: string) => JSON.stringify(text).slice(1, -1);
  const unicode = (char: string) => `\\u${hex(char, 4)}`;
  const plain = quote(secret);
  const ascii = plain.replace(/[^ -~]/g, unicode);
  const htmlSafe = plain.replace(/[<>&]/g, unicode);
  return [plain, ascii, htmlSafe, ascii.replaceAll("/", "\\/"), quote(plain)];
}

function hex(char: string, digits: number): string {
  return char.charCodeAt(0).toString(16).padStart(digits, "0");
}

/** Where the needles stand, in order, with overlapping places merged. */
function findAll(text: string, needles: readonly string[]): Span[] {
  const found: Span[] = [];
  for (const needle of needles) {
    for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) {
      found.push([at, at + needle.length]);
    }
  }
  const merged: Span[] = [];
  for (const span of found.sort((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
    else merged.push(span);
  }
  return merged;
}

/** The spans count characters as if the text had no line breaks. */
function hide(text: string, spans: readonly Span[]): string {
  const breaks = text.matchAll(LINE_BREAK);
  let next = breaks.next().value;
  let skipped = 0;
  const inText = (position: number) => {
    while (next && next.index <= position + skipped) {
      skipped += next[0].length;
      next = breaks.next().value;
    }
    return position + skipped;
  };
  let masked = "";
  let done = 0;
  for (const span of spans) {
    const [start, end] = [inText(span[0]), inText(span[1] - 1) + 1];
    masked += text.slice(done, start) + text.slice(start, end).replace(/[^\r\n]+/g, MASKED);
    done = end;
  }
  return masked + text.slice(done);
}
