import type { Emit, EventBody, RunEvent, Warn } from "../../protocol/events.js";
import type { Secrets } from "../../secrets/secrets.js";
import { mapStrings } from "../../util/text.js";
import type { RunOptions } from "../options/table.js";

/** The one way out for events: masks them, numbers them, and counts the turns. */
export class EventLog {
  turns = 0;
  #seq = 0;
  #closed = false;
  /** What comes up during set-up waits, so that a stream opens with `run_start`. */
  #early: EventBody[] | undefined = [];
  /** By sub-agent, the streamed text that could still turn out to be the start of a secret. */
  readonly #unsettled = new Map<string | undefined, string>();

  constructor(
    private readonly options: Pick<RunOptions, "onEvent" | "deltas">,
    private readonly secrets: Secrets,
  ) {}

  /** Whether `run_start` is out. */
  get hasStarted(): boolean {
    return this.#early === undefined;
  }

  readonly emit: Emit = (event) => {
    if (this.#early && event.type !== "run_start") this.#early.push(event);
    else if (event.type === "text_delta") this.#stream(event.text, event.parent_id);
    else {
      this.#note(event);
      this.#write(event);
      const early = this.#early ?? [];
      this.#early = undefined;
      for (const waiting of early) this.emit(waiting);
    }
  };

  readonly warn: Warn = (code, message) => this.emit({ type: "warning", code, message });

  /** Writes the last event. Whatever still runs after it is not heard. */
  close<Last extends EventBody>(last: Last): Last & RunEvent {
    // A warning from a set-up that failed may well name the cause.
    for (const event of this.#early ?? []) {
      if (event.type === "warning" || event.type === "control") this.#write(event);
    }
    const written = this.#write(last);
    this.#closed = true;
    return written;
  }

  #note(event: EventBody): void {
    const { parent_id } = event;
    if (event.type === "assistant") this.#stream("", parent_id, { isEnd: true });
    if (event.type === "retry" || event.type === "turn_start") this.#unsettled.delete(parent_id);
    if (event.type === "assistant" && parent_id === undefined) this.turns++;
  }

  #stream(text: string, parent_id: string | undefined, { isEnd = false } = {}): void {
    if (!this.options.deltas) return;
    const all = (this.#unsettled.get(parent_id) ?? "") + text;
    const settled = isEnd ? all.length : this.secrets.settledLength(all);
    this.#unsettled.set(parent_id, all.slice(settled));
    if (settled === 0) return;
    this.#write({
      type: "text_delta",
      text: all.slice(0, settled),
      ...(parent_id && { parent_id }),
    });
  }

  #write<Body extends EventBody>({ type, ...fields }: Body): Body & RunEvent {
    const masked = mapStrings(fields, (text) => this.secrets.mask(text.toWellFormed()));
    const stamp = { seq: this.#seq++, ts: new Date().toISOString() };
    const event = { type, ...stamp, ...masked } as unknown as Body & RunEvent;
    if (!this.#closed) this.options.onEvent?.(event);
    return event;
  }
}
