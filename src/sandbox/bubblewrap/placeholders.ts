import { lstatSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileKind } from "../../util/disk.js";
import { isInside } from "../../util/paths.js";
import type { Mount } from "./mounts.js";

const MAX_BLANK_LINES = 65_536;

/** Makes what is mounted in the place of a path that a command must not see as it is. */
export class Placeholders {
  readonly #folder: string;
  readonly #empty: string;
  #made = 0;

  constructor(ownFolder: string) {
    this.#folder = ownFolder;
    this.#empty = join(ownFolder, "empty");
    // It can be listed but not entered, so git does not take the files in it for deleted.
    mkdirSync(this.#empty, { mode: 0o444 });
  }

  /** Blank lines, or a folder with nothing but blanks for those of the `tracked` files in it. */
  blank(at: string, tracked: readonly string[]): Mount[] {
    const kind = fileKind(at);
    const files = kind === "folder" ? tracked.filter((file) => isInside(at, file)) : [at];
    if (!kind) return [];
    if (files.length === 0) return [{ at, from: this.#empty }];
    const from = this.#next();
    for (const file of files) writeBlank(file, from + file.slice(at.length));
    return [{ at, from }];
  }

  /** A folder that is empty but for a place to mount `inner` on. */
  holding(at: string, inner: string): Mount {
    const from = this.#next();
    mkdirSync(join(from, basename(inner)), { recursive: true });
    return { at, from };
  }

  withText(at: string, text: string): Mount {
    const from = this.#next();
    writeFileSync(from, text);
    return { at, from };
  }

  #next(): string {
    return join(this.#folder, `stand-in-${this.#made++}`);
  }
}

/** Git takes a file of another size or mode for modified. */
function writeBlank(original: string, to: string): void {
  const { size, mode } = lstatSync(original);
  mkdirSync(dirname(to), { recursive: true });
  writeFileSync(to, "\n".repeat(Math.min(size, MAX_BLANK_LINES)), {
    mode: mode & 0o100 ? 0o755 : 0o644,
  });
  truncateSync(to, size);
}
