/** Paths as bash reads them. */

import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { entriesOf } from "../../util/disk.js";
import type { Wildcard } from "../policy.js";
import { fits } from "../wildcard.js";

const MAX_GLOB_MATCHES = 10_000;

/** Joins without normalising: after a link, `..` leads to the parent of the link's target. */
export function joinAsWritten(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** What bash could make of a glob, or nothing if that is too much. `?` and `[…]` count as `*`. */
export function expandGlob(shape: Wildcard, cwd: string): string[] | undefined {
  let found = [""];
  const segments = shape.join("\0").split("/");
  for (const [index, segment] of segments.entries()) {
    const pieces = segment.split("\0");
    const slash = index < segments.length - 1 ? "/" : "";
    const next: string[] = [];
    for (const start of found) {
      const names = pieces.length === 1 ? pieces : matchesIn(joinAsWritten(cwd, start), pieces);
      for (const name of names) next.push(start + name + slash);
      if (next.length > MAX_GLOB_MATCHES) return undefined;
    }
    found = next;
  }
  return found.filter((path) => existsSync(joinAsWritten(cwd, path))).sort();
}

function matchesIn(folder: string, pieces: Wildcard): string[] {
  const dotFiles = pieces[0]?.startsWith(".");
  // Before version 5.2, bash lets `.*` match the folder above.
  return ["..", ...entriesOf(folder).map(({ name }) => name)].filter(
    (name) => (dotFiles || !name.startsWith(".")) && fits(pieces, name),
  );
}
