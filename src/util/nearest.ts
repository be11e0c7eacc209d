import { closest, distance } from "fastest-levenshtein";

/** The candidate that a misspelt word probably means, if one is near enough. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lower = word.toLowerCase();
  const names = candidates.map((name) => name.toLowerCase());
  const best = closest(lower, names);
  const near = distance(lower, best) <= Math.max(2, word.length / 3);
  return near ? candidates[names.indexOf(best)] : undefined;
}
