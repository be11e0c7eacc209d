import { lstatSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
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

  /** An empty folder, or blank lines. Git takes a file of another size or mode for modified. */
  blank(at: string): Mount[] {
    const stats = lstatSync(at, { throwIfNoEntry: false });
    if (!stats) return [];
    if (stats.isDirectory()) return [{ at, from: this.#empty }];
    const blankLines = "\n".repeat(Math.min(stats.size, MAX_BLANK_LINES));
    const mount = this.withText(at, blankLines, stats.mode & 0o100 ? 0o755 : 0o644);
    truncateSync(mount.from, stats.size);
    return [mount];
  }

  /** A folder that is empty but for a place to mount `inner` on. */
  holding(at: string, inner: string): Mount {
    const from = join(this.#folder, `stand-in-${this.#made++}`);
    mkdirSync(join(from, basename(inner)), { recursive: true });
    return { at, from };
  }

  withText(at: string, text: string, mode = 0o644): Mount {
    const from = join(this.#folder, `stand-in-${this.#made++}`);
    writeFileSync(from, text, { mode });
    return { at, from };
  }
}
