import { clip, headOf, type Mask, SECRET_SPAN, tailOf } from "../util/text.js";

/** Keeps the head and the tail of a stream of any length, in bounded memory. */
export class Capture {
  readonly #limit: number;
  /** Bytes kept at each end: what is shown at three bytes a character, and room for a secret. */
  readonly #kept: number;
  readonly #head: Buffer[] = [];
  #ring: Buffer | undefined;
  #total = 0;

  /** `limit` is the length of the final text, in characters. */
  constructor(limit: number) {
    this.#limit = limit;
    this.#kept = 3 * (Math.ceil(limit / 2) + SECRET_SPAN);
  }

  /** The bytes are copied, so the caller may use its buffer again. */
  add(chunk: Uint8Array): void {
    let rest = chunk;
    while (rest.length > 0) {
      const at = this.#total % this.#kept;
      const piece = rest.subarray(0, this.#kept - at);
      if (this.#total < this.#kept) this.#head.push(Buffer.from(piece));
      else {
        this.#ring ??= Buffer.allocUnsafe(this.#kept);
        this.#ring.set(piece, at);
      }
      this.#total += piece.length;
      rest = rest.subarray(piece.length);
    }
  }

  text(mask: Mask, limit = this.#limit): string {
    const ring = this.#ring ?? Buffer.alloc(0);
    if (this.#total <= 2 * this.#kept) {
      const rest = ring.subarray(0, Math.max(0, this.#total - this.#kept));
      return clip(mask(Buffer.concat([...this.#head, rest]).toString()), limit);
    }
    const oldest = this.#total % this.#kept;
    const end = Buffer.concat([ring.subarray(oldest), ring.subarray(0, oldest)]);
    const half = Math.floor(limit / 2);
    // Beside the gap may lie part of a secret, which no mask knows, so that much is never shown.
    const head = headOf(mask(Buffer.concat(this.#head).toString()).slice(0, -SECRET_SPAN), half);
    const tail = tailOf(mask(end.toString()).slice(SECRET_SPAN), half);
    const leftOut = this.#total - Buffer.byteLength(head) - Buffer.byteLength(tail);
    return `${head}\n[… ${leftOut} bytes left out …]\n${tail}`;
  }
}
