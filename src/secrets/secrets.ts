import type { Mask } from "../util/text.js";
import { createMask } from "./mask.js";

/** The run's secrets. More become known as it goes, and `mask` always hides all of them. */
export class Secrets {
  #values: readonly string[] = [];
  #mask: Mask = (text) => text;

  readonly mask: Mask = (text) => this.#mask(text);
  readonly add = (value: string): void => this.reset([...this.#values, value]);

  constructor(values: readonly string[]) {
    this.reset(values);
  }

  reset(values: readonly string[]): void {
    this.#values = values;
    this.#mask = createMask(values);
  }

  /** How much of a growing text can be masked and shown now, whatever follows it. */
  settledLength(text: string): number {
    const hasSpaces = this.#values.some((value) => value.includes(" "));
    return Math.max(text.lastIndexOf("\n"), hasSpaces ? -1 : text.lastIndexOf(" ")) + 1;
  }
}
