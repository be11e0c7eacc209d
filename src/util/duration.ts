const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 } as const;

/** Node fires a timer at once if its delay is longer than this. */
export const LONGEST_MS = 2 ** 31 - 1;

export const DURATION_FORMS = "a duration such as 500ms, 90s, 15m or 1h, of at most 596h";

/** Milliseconds, or nothing if it is no duration. A bare number is seconds. */
export function parseDuration(value: string | number): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/.exec(String(value).trim().toLowerCase());
  if (!match) return undefined;
  const ms = Math.round(Number(match[1]) * UNIT_MS[(match[2] ?? "s") as keyof typeof UNIT_MS]);
  return ms > 0 && ms <= LONGEST_MS ? ms : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const rest = seconds % 60;
  return `${Math.floor(seconds / 60)}m${rest === 0 ? "" : `${rest}s`}`;
}
