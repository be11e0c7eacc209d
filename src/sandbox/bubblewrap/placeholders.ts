import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Mount } from "./mounts.js";

/** Makes what is mounted in the place of a path that a command must not see as it is. */
export class Placeholders {
  #made = 0;

  constructor(private readonly folder: string) {
    mkdirSync(join(folder, "blank-folder"));
    writeFileSync(join(folder, "blank-file"), "\n");
  }

  blank(at: string, isFolder: boolean): Mount {
    return { at, from: join(this.folder, isFolder ? "blank-folder" : "blank-file") };
  }

  /** A folder that is empty but for a place to mount `inner` on. */
  holding(at: string, inner: string): Mount {
    const from = this.#next();
    mkdirSync(join(from, basename(inner)), { recursive: true });
    return { at, from };
  }

  withText(at: string, text: string | Buffer): Mount {
    const from = this.#next();
    writeFileSync(from, text);
    return { at, from };
  }

  #next(): string {
    return join(this.folder, `stand-in-${this.#made++}`);
  }
}
