import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const MAX_KEPT = 50;

/** The files that hold commands' masked output. The model can read them, and never write them. */
export class Logs {
  readonly #finished: string[] = [];
  #made = 0;

  constructor(readonly folder: string) {}

  open(): void {
    mkdirSync(this.folder, { recursive: true });
  }

  create(name = String(++this.#made), text = ""): string {
    const path = join(this.folder, `${name}.log`);
    this.open();
    writeFileSync(path, text);
    return path;
  }

  /** Marks a log as finished. Only the newest finished logs are kept. */
  release(path: string): void {
    this.#finished.push(path);
    for (const old of this.#finished.splice(0, this.#finished.length - MAX_KEPT)) {
      rmSync(old, { force: true });
    }
  }
}
