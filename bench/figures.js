export function quantile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

export const median = (values) => quantile(values, 0.5);

export const shown = (value) =>
  value.toLocaleString(
    "en-US",
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );

/** The median, and the range in which the middle half lies. */
export const withSpread = (values) =>
  `${shown(median(values))} (${shown(quantile(values, 0.25))}–${shown(quantile(values, 0.75))})`;

/** Each one's results. They take turns, and turns at going first, so that drift hits all alike. */
export async function interleaved(runs, ...measures) {
  const results = measures.map(() => []);
  for (let run = 0; run < runs; run++) {
    for (let turn = 0; turn < measures.length; turn++) {
      const index = (run + turn) % measures.length;
      results[index].push(await measures[index]());
    }
  }
  return results;
}
