import { isDeepStrictEqual } from "node:util";
import { isJsonObject } from "../../protocol/messages.js";

type Entry = Record<string, unknown>;

/** GitHub's own limit. */
const MAX_ENTRIES = 256;

const UNUSUAL =
  /nightly|beta|alpha|canary|head|dev|next|experimental|pypy|graal|jruby|truffle|musl|lowest|minim|oldest|msrv|true|\d(t|rc\d*|-ea)\b/gi;

/** The plainest entry on a stable toolchain comes first, and among such the one with the newest versions. */
export function entriesOfMatrix(matrix: Entry): Entry[] {
  const { include, exclude, ...axes } = matrix;
  const listed = (list: unknown) => (Array.isArray(list) ? list.filter(isJsonObject) : []);
  const agrees = (entry: Entry, other: Entry, keys: string[]) =>
    keys.every((key) => isDeepStrictEqual(entry[key], other[key]));

  let product: Entry[] = Object.keys(axes).length > 0 ? [{}] : [];
  for (const [key, values] of Object.entries(axes)) {
    product = product
      .flatMap((entry) => [values].flat().map((value) => ({ ...entry, [key]: value })))
      .slice(-4 * MAX_ENTRIES);
  }
  product = product.filter(
    (entry) => !listed(exclude).some((it) => agrees(entry, it, Object.keys(it))),
  );
  const added = listed(include).filter((extra) => {
    const shared = Object.keys(extra).filter((key) => key in axes);
    const extended = product.filter((entry) => agrees(entry, extra, shared));
    for (const entry of extended) Object.assign(entry, extra);
    return extended.length === 0;
  });

  // Only some versions are quoted, as in [3.9, "3.10"].
  const text = (entry: Entry) => JSON.stringify(Object.values(entry)).replaceAll('"', "");
  const oddness = (entry: Entry) =>
    10 * (text(entry).match(UNUSUAL)?.length ?? 0) +
    Object.values(entry).filter(Boolean).length +
    (added.includes(entry) ? 5 : 0) -
    (/\bstable\b/.test(text(entry)) ? 15 : 0);
  return [...product, ...added]
    .sort(
      (a, b) => oddness(a) - oddness(b) || text(b).localeCompare(text(a), "en", { numeric: true }),
    )
    .slice(0, MAX_ENTRIES);
}
