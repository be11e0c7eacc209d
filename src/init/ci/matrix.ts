import { isDeepStrictEqual } from "node:util";
import { isJsonObject } from "../../protocol/messages.js";
import { isUnknown } from "./expressions.js";

type Entry = Record<string, unknown>;

/** GitHub's own limit. */
const MAX_ENTRIES = 256;

/** What stands for a list of versions that another job works out. */
const CURRENT = Object.entries({ py: "3.13", node: "24", go: "stable", rust: "stable" });

const UNUSUAL =
  /nightly|beta|alpha|canary|head|dev|next|experimental|pypy|free.?thread|nogil|graal|jruby|truffle|musl|wasm|android|i686|arm|aarch|lowest|minim|oldest|msrv|true|\d(t|rc\d*|-ea)\b/gi;

/** The plainest entry on a stable toolchain comes first, and among such the one with the newest versions. */
export function entriesOfMatrix(matrix: Entry): Entry[] {
  const { include, exclude, ...axes } = matrix;
  const listed = (list: unknown) => (Array.isArray(list) ? list.filter(isJsonObject) : []);
  const agrees = (entry: Entry, other: Entry, keys: string[]) =>
    keys.every((key) => isDeepStrictEqual(entry[key], other[key]));

  let product: Entry[] = Object.keys(axes).length > 0 ? [{}] : [];
  for (const [key, values] of Object.entries(axes)) {
    const current = isUnknown(values) && CURRENT.find(([axis]) => key.startsWith(axis))?.[1];
    product = product
      .flatMap((entry) => [current || values].flat().map((value) => ({ ...entry, [key]: value })))
      .slice(-4 * MAX_ENTRIES);
  }
  for (const it of listed(exclude))
    product = product.filter((entry) => !agrees(entry, it, Object.keys(it)));
  const added = listed(include).filter((extra) => {
    const shared = Object.keys(extra).filter((key) => key in axes);
    const extended = product.filter((entry) => agrees(entry, extra, shared));
    for (const entry of extended) Object.assign(entry, extra);
    return extended.length === 0;
  });

  const oddness = (entry: Entry) =>
    10 * (labelOf(entry).match(UNUSUAL)?.length ?? 0) +
    Object.values(entry).filter(Boolean).length +
    (added.includes(entry) ? 5 : 0) -
    (/\bstable\b/.test(labelOf(entry)) ? 15 : 0);
  const newer = (a: Entry, b: Entry) =>
    labelOf(b).localeCompare(labelOf(a), "en", { numeric: true });
  const all = [...product, ...added].sort((a, b) => oddness(a) - oddness(b) || newer(a, b));
  return all.slice(0, MAX_ENTRIES);
}

/** As in "[nightly,ubuntu-latest]". Only some versions are quoted, as in [3.9, "3.10"]. */
export function labelOf(entry: Entry): string {
  return JSON.stringify(Object.values(entry)).replaceAll('"', "");
}
