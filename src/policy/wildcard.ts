import type { Wildcard } from "./policy.js";

/** Whether the text matches. It uses no regular expression, which a model's pattern could stall. */
export function fits(pieces: Wildcard, text: string): boolean {
  const first = pieces[0] ?? "";
  if (pieces.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let from = first.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, from);
    if (found < 0) return false;
    from = found + piece.length;
  }
  const last = pieces.at(-1) ?? "";
  return text.length - last.length >= from && text.endsWith(last);
}

/** Whether some text fits both. */
export function overlap(a: Wildcard, b: Wildcard): boolean {
  const [aStart = "", bStart = "", aEnd = "", bEnd = ""] = [a[0], b[0], a.at(-1), b.at(-1)];
  if (a.length === 1) return fits(b, aStart);
  if (b.length === 1) return fits(a, bStart);
  const starts = aStart.startsWith(bStart) || bStart.startsWith(aStart);
  return starts && (aEnd.endsWith(bEnd) || bEnd.endsWith(aEnd));
}

export function isAnything(pieces: Wildcard | undefined): boolean {
  return pieces !== undefined && pieces.length > 1 && pieces.every((piece) => piece === "");
}

export function lowerCase(pieces: Wildcard): Wildcard {
  return pieces.map((piece) => piece.toLowerCase());
}
