/** Knows a finding again after its line has moved, or its wording has changed a little. */
import { createHash } from "node:crypto";
import type { Finding } from "../../protocol/events.js";

const MAX_WORDS = 20;
const NEAR_LINES = 3;
/** The share of words that two findings must have in common, by how close they lie in one file. */
const ALIKE = { onSameCode: 0.4, near: 0.6, elsewhere: 0.75 };

const FILLER = new Set(
  "a an and are as at be but by can could for has here if in is it its may might of on or should so that the this to when which will with would".split(
    " ",
  ),
);

/** What a review notes of each finding that it posted. Short, since it counts as part of the body. */
export interface Fingerprint {
  file: string;
  line: number | null;
  /** The line's text, where the diff shows it. */
  code: string | null;
  words: string;
}

export function fingerprintOf(
  { path, line, message }: Finding,
  code: string | undefined,
): Fingerprint {
  const words = message.toLowerCase().match(/\p{Ideographic}|[\p{L}\p{N}]+/gu) ?? [];
  // Five letters stand in for a word's stem.
  const stems = words.filter((word) => !FILLER.has(word)).map((word) => word.slice(0, 5));
  return {
    file: digest(path ?? ""),
    line,
    code: code?.trim() ? digest(code.trim()) : null,
    words: [...new Set(stems)].slice(0, MAX_WORDS).join(" ").slice(0, 120) || digest(message),
  };
}

/** Each earlier finding answers for one only, so the same mistake at a second place is news. */
export function unseen(
  fingerprints: readonly Fingerprint[],
  earlier: readonly Fingerprint[],
): Set<Fingerprint> {
  const pairs = fingerprints.flatMap((now) =>
    earlier
      .map((before) => ({ now, before, score: likeness(now, before) }))
      .filter(({ score }) => score > 0),
  );
  const fresh = new Set(fingerprints);
  const used = new Set<Fingerprint>();
  for (const { now, before } of pairs.sort((a, b) => b.score - a.score)) {
    if (!used.has(before) && fresh.delete(now)) used.add(before);
  }
  return fresh;
}

/** 0 for two different findings. */
function likeness(a: Fingerprint, b: Fingerprint): number {
  if (a.file !== b.file) return 0;
  const [ours, theirs] = [a.words.split(" "), b.words.split(" ")];
  const shared =
    (2 * ours.filter((word) => theirs.includes(word)).length) / (ours.length + theirs.length);
  const sameCode = a.code !== null && a.code === b.code;
  const distance = Math.abs((a.line ?? 0) - (b.line ?? 0));
  const needed = sameCode
    ? ALIKE.onSameCode
    : distance <= NEAR_LINES
      ? ALIKE.near
      : ALIKE.elsewhere;
  if (shared < needed) return 0;
  return shared + Number(sameCode) + 1 / (2 + distance);
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 8);
}
