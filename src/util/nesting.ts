/** Whether a JSON value nests more than so many levels. It never recurses further than that. */
export function deeperThan(levels: number, value: unknown): boolean {
  if (value === null || typeof value !== "object") return false;
  return levels === 0 || Object.values(value).some((item) => deeperThan(levels - 1, item));
}
