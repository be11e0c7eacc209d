/** Where a command's output goes: into its result, or for a job into a log. */
import { appendFileSync, writeFileSync } from "node:fs";
import { Capture } from "../../process/capture.js";
import { MAX_RESULT_CHARS } from "../../protocol/tool.js";
import { orUndefined } from "../../util/or-undefined.js";
import { type Mask, SECRET_SPAN, tailOf } from "../../util/text.js";
import { cleanOutput } from "./clean.js";
import { BRIEF_CHARS, failuresOf } from "./excerpt.js";
import type { Logs } from "./logs.js";

/** The rest of a result is left for notes. */
const MAX_SHOWN_CHARS = MAX_RESULT_CHARS - 3000;
const MAX_LOG_CHARS = 2_000_000;
const JOB_END_CHARS = 1000;

export interface Output {
  /** The bytes are copied, so the caller may use its buffer again. */
  add(chunk: Uint8Array): void;
  /** What the model is shown, once the command has ended. */
  text(): string;
}

export class CommandOutput implements Output {
  readonly #capture = new Capture(MAX_LOG_CHARS);

  constructor(
    private readonly logs: Logs,
    private readonly mask: Mask,
    private readonly brief = false,
  ) {}

  add(chunk: Uint8Array): void {
    this.#capture.add(chunk);
  }

  text(): string {
    const clean = (raw: string) => cleanOutput(raw, this.mask);
    const whole = this.#capture.text(clean);
    if (whole.length <= (this.brief ? BRIEF_CHARS : MAX_SHOWN_CHARS)) return whole;
    // Lines that were far apart now stand side by side, and may make up a secret.
    const shown = this.brief
      ? this.mask(failuresOf(whole))
      : this.#capture.text(clean, MAX_SHOWN_CHARS);
    // A full disk must not cost the model the rest.
    const log = orUndefined(() => this.logs.create(undefined, whole));
    if (!log) return shown;
    this.logs.release(log);
    const part = whole.length > MAX_LOG_CHARS ? "More of the" : "The whole";
    return `${shown.trimEnd()}\n[${part} output is in ${log}]`;
  }
}

/** Writes each line as soon as it is whole. A log that is full starts again. */
export class JobOutput implements Output {
  #unwritten = new Capture(MAX_LOG_CHARS);
  /** The lines last written, in which a secret may have begun. */
  #before = "";
  #size = 0;

  constructor(
    private readonly log: string,
    private readonly mask: Mask,
  ) {}

  add(chunk: Uint8Array): void {
    const end = chunk.lastIndexOf(10) + 1;
    this.#unwritten.add(chunk.subarray(0, end));
    if (end > 0) this.#write();
    this.#unwritten.add(chunk.subarray(end));
  }

  text(): string {
    this.#write();
    const end = tailOf(this.mask(this.#before), JOB_END_CHARS);
    return end.length < JOB_END_CHARS ? end : end.slice(end.indexOf("\n") + 1);
  }

  #write(): void {
    const lines = this.#unwritten.text((raw) => cleanOutput(raw, this.mask));
    this.#unwritten = new Capture(MAX_LOG_CHARS);
    // The mask keeps line breaks, so the new lines are found again by counting.
    const masked = this.mask(this.#before + lines).split("\n");
    const text = masked.slice(this.#before.split("\n").length - 1).join("\n");
    this.#before = (this.#before + lines).slice(-SECRET_SPAN);
    this.#size += text.length;
    const isFull = this.#size > MAX_LOG_CHARS;
    if (isFull) this.#size = text.length;
    orUndefined(() => {
      if (isFull) writeFileSync(this.log, "[… earlier output left out …]\n");
      appendFileSync(this.log, text);
    });
  }
}
