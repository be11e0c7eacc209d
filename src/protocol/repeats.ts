/** Knows a finding again after its line has moved, or its wording has changed a little. */
import { createHash } from "node:crypto";
import { type Finding, SEVERITIES } from "./events.js";

const MAX_WORDS = 20;
const NEAR_LINES = 3;
/** The share of words that two findings must have in common, by how close they lie in one file. */
const ALIKE = { onSameCode: 0.4, near: 0.6, elsewhere: 0.75 };
/** For what a maintainer has dismissed, and does not want to read again in other words. */
const LOOSELY_ALIKE = { ...ALIKE, onSameCode: 0.15, near: 0.3 };

const FILLER = new Set(
  "a an and are as at be but by can check could for has here if in is it its may might missing of on or should so that the this to when which will with would".split(
    " ",
  ),
);

/** What a review notes of each finding that it posted. Short, since it counts as part of the body. */
export interface Fingerprint {
  file: string;
  line: number | null;
  /** The line's text, where it is known. */
  code: string | null;
  words: string;
  /** 0 for an error. The markers of earlier releases lack it. */
  rank?: number;
}

export function fingerprintOf(
  { path, line, message, severity }: Finding,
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
    rank: SEVERITIES.indexOf(severity),
  };
}

/**
 * The earlier finding that each repeats, if any. An earlier one answers for one only, so the same
 * mistake at a second place is news.
 */
export function repeatsAmong<Now extends Fingerprint, Before extends Fingerprint>(
  findings: readonly Now[],
  earlier: readonly Before[],
  alike = ALIKE,
): Map<Now, Before> {
  const pairs = findings.flatMap((now) =>
    earlier
      .map((before) => ({ now, before, score: likeness(now, before, alike) }))
      .filter(({ score }) => score > 0),
  );
  const repeats = new Map<Now, Before>();
  const used = new Set<Before>();
  for (const { now, before } of pairs.sort((a, b) => b.score - a.score)) {
    if (repeats.has(now) || used.has(before)) continue;
    repeats.set(now, before);
    used.add(before);
  }
  return repeats;
}

/** Leaves out what a maintainer has dismissed. A finding that is still open only resembles that. */
export function undismissed<Now extends Fingerprint>(
  findings: readonly Now[],
  open: readonly Fingerprint[],
  dismissed: readonly Fingerprint[],
): Now[] {
  const standing = repeatsAmong(findings, open);
  const news = findings.filter((now) => !standing.has(now));
  const unwanted = repeatsAmong(news, dismissed, LOOSELY_ALIKE);
  return findings.filter((now) => !unwanted.has(now));
}

/** 0 for two different findings. One that is graver than before is news. */
function likeness(now: Fingerprint, before: Fingerprint, alike: typeof ALIKE): number {
  if (now.file !== before.file || (now.rank ?? 0) < (before.rank ?? 0)) return 0;
  const [ours, theirs] = [now.words.split(" "), before.words.split(" ")];
  const shared =
    (2 * ours.filter((word) => theirs.includes(word)).length) / (ours.length + theirs.length);
  const sameCode = now.code !== null && now.code === before.code;
  const distance = Math.abs((now.line ?? 0) - (before.line ?? 0));
  const needed = sameCode
    ? alike.onSameCode
    : distance <= NEAR_LINES
      ? alike.near
      : alike.elsewhere;
  if (shared < needed) return 0;
  return shared + Number(sameCode) + 1 / (2 + distance);
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 8);
}
