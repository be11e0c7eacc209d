import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Replaces every secret in a text. */
export type Mask = (text: string) => string;

/** Whoever cuts text keeps this much more than it shows, masks, and only then cuts. */
export const SECRET_SPAN = 16_384;

/** A file that a person saved, as text with LF line ends. Its BOM, if any, names the encoding. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8").replaceAll("\r\n", "\n");
}

/** The encoding that a file's first bytes name. */
export function encodingOf(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  return getBOMEncoding(bytes) ?? "utf-8";
}

/** Git's test: a NUL among the first bytes. */
export function isBinary(start: Uint8Array): boolean {
  return encodingOf(start) === "utf-8" && start.includes(0);
}

/** At most `limit` code units from the start, and never half a character. */
export function headOf(text: string, limit: number): string {
  return text.slice(0, limit).replace(/[\ud800-\udbff]$/, "");
}

export function tailOf(text: string, limit: number): string {
  return text.slice(Math.max(0, text.length - limit)).replace(/^[\udc00-\udfff]/, "");
}

/** Keeps head and tail within about `limit` characters, and says how much is left out. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const gap = `\n[… ${text.length - 2 * half} characters left out …]\n`;
  return headOf(text, half) + gap + tailOf(text, half);
}

export function firstLine(text: string): string {
  return text.split("\n", 1).join();
}

/** One line of at most `limit` characters. */
export function oneLine(text: string, limit: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length <= limit ? line : `${headOf(line, limit - 1)}…`;
}

/** A copy of a JSON value in which `change` was applied to every string, keys included. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as T;
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value).map(([key, item]) => [
    change(key),
    mapStrings(item, change),
  ]);
  return Object.fromEntries(entries) as T;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatCost(usd: number | null): string {
  return usd === null ? "cost unknown" : `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/\W/g, "\\$&");
}

/** Matches a whole name against patterns in which only `*` is special. */
export function anyOf(patterns: readonly string[]): RegExp {
  const sources = patterns.map((pattern) => pattern.split(/\*+/).map(escapeRegExp).join(".*"));
  return new RegExp(`^(?:${sources.join("|")})$`);
}

/** As one word of a shell command, quoted only if it needs it. */
export function shellWord(text: string): string {
  return /^[\w./:@%+=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** As in "a, b and 4 more". No item is cut, since half a secret would not be masked. */
export function listOf(items: readonly string[], max = 10): string {
  const more = items.length > max ? ` and ${items.length - max} more` : "";
  return oneLine(items.slice(0, max).join(", "), Infinity) + more;
}
