import type { Mask } from "../util/text.js";
import type { FoundSecrets } from "./find.js";
import { createMask } from "./mask.js";

/** The run's secrets. More become known as it goes, and `mask` always hides all of them. */
export class Secrets {
  #found: FoundSecrets = new Map();
  #mask: Mask = (text) => text;

  readonly mask: Mask = (text) => this.#mask(text);
  readonly add = (value: string): void =>
    this.reset(this.#found.set(value, "a credential of the run"));

  readonly addAll = (found: FoundSecrets): void => this.reset(new Map([...found, ...this.#found]));

  /** The variables and files whose secrets the text holds. */
  readonly sourcesIn = (text: string): string[] => {
    const held = [...this.#found].filter(([value]) => createMask([value])(text) !== text);
    return [...new Set(held.map(([, source]) => source))];
  };

  constructor(found: FoundSecrets) {
    this.reset(found);
  }

  reset(found: FoundSecrets): void {
    this.#found = found;
    this.#mask = createMask([...found.keys()]);
  }

  /** How much of a growing text can be masked and shown now, whatever follows it. */
  settledLength(text: string): number {
    const hasSpaces = [...this.#found.keys()].some((value) => value.includes(" "));
    return Math.max(text.lastIndexOf("\n"), hasSpaces ? -1 : text.lastIndexOf(" ")) + 1;
  }
}
