/** What a command may lack in the sandbox, and the policy lines that give it. */

import { stringify } from "yaml";
import { escapeGlob } from "../policy/paths/path-pattern.js";
import { isFolder } from "../util/disk.js";
import { pathBelow } from "../util/paths.js";

export interface Gap {
  kind: "env" | "unprotect" | "network" | "read" | "scratch";
  /** A variable's name, a path from the workspace, a host, or an absolute path. */
  value: string;
}

export const gapsOf = (kind: Gap["kind"], values: Iterable<string>): Gap[] =>
  Array.from(values, (value) => ({ kind, value }));

export function policyLines(gaps: readonly Gap[], home: string | undefined): string {
  const of = (kind: Gap["kind"]) => gaps.filter((gap) => gap.kind === kind).map((gap) => gap.value);
  const pattern = (path: string) => {
    const below = home ? pathBelow(home, path) : undefined;
    return below ? `~/${escapeGlob(below)}` : escapeGlob(path);
  };
  const line = (key: string, values: string[]) =>
    values.length === 0 ? "" : `${key}: ${stringify(values, FLOW)}`;
  const written = of("scratch").map((path) => pattern(path) + (isFolder(path) ? "/**" : ""));
  return [
    line("env", of("env")),
    line("network", of("network")),
    line("unprotect", of("unprotect").map(pattern)),
    line("scratch", written),
    line("allow:\n  - read", of("read").map(pattern)),
  ].join("");
}

const FLOW = { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 } as const;

/**
 * A part of `items` that passes, and from which none can be taken. All of them together must pass.
 * This is QuickXplain, which takes about k log n tries to find k among n. Earlier ones are preferred.
 */
export async function fewest<T>(
  items: readonly T[],
  passes: (some: T[]) => Promise<boolean>,
  kept: T[] = [],
): Promise<T[]> {
  if (items.length === 0 || (await passes(kept))) return [];
  if (items.length === 1) return [...items];
  const half = Math.ceil(items.length / 2);
  const [first, second] = [items.slice(0, half), items.slice(half)];
  const fromSecond = await fewest(second, passes, [...kept, ...first]);
  return [...(await fewest(first, passes, [...kept, ...fromSecond])), ...fromSecond];
}
