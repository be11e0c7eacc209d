/** Line separators split lines for some readers, and `##[` is a workflow command anywhere. */
const UNSAFE = /[\u0085\u2028\u2029]|#(?=#\[)/g;

/** One line of JSON that parses to the value, and is inert in a CI log. */
export function jsonLine(value: unknown): string {
  const json = JSON.stringify(value).replace(
    UNSAFE,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `${json}\n`;
}
