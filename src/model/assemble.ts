import {
  type AssistantBlock,
  callsOf,
  deeperThan,
  isJsonObject,
  type JsonObject,
} from "../protocol/messages.js";
import { type Charge, type ModelReply, type ModelRequest, noUsage } from "../protocol/model.js";
import { orUndefined } from "../util/or-undefined.js";
import { oneLine } from "../util/text.js";
import { chargeOf, isPlausible, updated, type WireUsage } from "./usage.js";

/** Code takes more tokens than prose, and an estimate of spend should err upwards. */
const BYTES_PER_TOKEN = 3;

/** The stop reasons after which every tool call must be whole. Any other may have cut one. */
const FINISHED = ["tool_use", "end_turn", "stop_sequence", "pause_turn"];

/** Far above any real input, and far below what would overflow the stack of whoever walks it. */
const MAX_NESTING = 200;

type Typed = JsonObject & { type: string };

export type StreamEvent =
  | { type: "message_start"; message: { model?: unknown; usage?: WireUsage } }
  | { type: "content_block_start"; index: number; content_block: Typed }
  | { type: "content_block_delta"; index: number; delta: Typed }
  | { type: "content_block_stop"; index: number }
  | { type: "message_delta"; delta: Stop; usage?: WireUsage }
  | { type: "message_stop" };

interface Stop {
  stop_reason?: string | null;
  stop_details?: { category?: string | null } | null;
}

interface Draft {
  index: number;
  block: Typed;
  /** A call's id as the service sent it. */
  sentId: unknown;
  /** The fragments of a call's input. */
  json: string;
  closed: boolean;
}

/**
 * Builds a reply from the events of a stream, and throws if they do not make a whole one. The SDK
 * has its own, but that fixes a cut tool call into one that looks whole.
 */
export class Assembly {
  complete = false;
  readonly #drafts: Draft[] = [];
  /** The model that the service says has answered. */
  model: string | undefined;
  readonly #request: ModelRequest;
  readonly #body: string | Buffer;
  readonly #onText: (text: string) => void;
  #usage: WireUsage = {};
  #charge: ReturnType<typeof chargeOf> | undefined;
  #stop: Stop = {};
  #bytes = 0;

  constructor(request: ModelRequest, body: string | Buffer, onText: (text: string) => void) {
    this.#request = request;
    this.#body = body;
    this.#onText = onText;
  }

  add(event: StreamEvent): void {
    switch (event.type) {
      case "message_start":
        if (this.#charge) throw new Error("a second message began before the first had ended");
        if (typeof event.message.model === "string") this.model = event.message.model;
        this.#count(event.message.usage);
        break;
      case "content_block_start":
        this.#begin(event.index, event.content_block);
        break;
      case "content_block_delta":
        this.#extend(this.#draft(event.index), event.delta);
        break;
      case "content_block_stop":
        this.#draft(event.index).closed = true;
        break;
      case "message_delta":
        if (event.delta.stop_reason) this.#stop = event.delta;
        this.#count(event.usage);
        break;
      case "message_stop":
        this.complete = true;
    }
  }

  reply(): ModelReply {
    const stopReason = this.#stop.stop_reason;
    if (!this.complete) throw new Error("it ended before the reply was complete");
    if (!stopReason) throw new Error("it gave no stop reason");
    if (!this.#charge) throw new Error("it never began a message");
    const finished = FINISHED.includes(stopReason);
    const drafts = this.#drafts.filter((draft, at, all) => !repeats(draft, all.slice(0, at)));
    const blocks: AssistantBlock[] = [];
    const badInputs: [string, string][] = [];
    let cutCalls = 0;
    for (const draft of drafts) {
      const isCall = draft.block.type === "tool_use";
      // Gateways forget to close a block. That the reply was finished says as much.
      draft.closed ||= finished;
      const block = whole(draft, finished || draft !== drafts.at(-1));
      if (block) blocks.push(block);
      else if (!finished) cutCalls += Number(isCall);
      else if (!isCall) throw new Error("a block's input is not JSON");
      else {
        blocks.push({ ...draft.block, input: {} } as AssistantBlock);
        badInputs.push([String(draft.block.id), oneLine(draft.json, 200)]);
      }
    }
    const content = blocks.filter(canBeSentBack);
    if (deeperThan(MAX_NESTING, content))
      throw new Error(`it nests over ${MAX_NESTING} levels deep`);
    checkCalls(content, stopReason);
    const stopDetail = this.#stop.stop_details?.category;
    return {
      content,
      stopReason,
      ...(stopDetail && { stopDetail }),
      ...(cutCalls > 0 && { cutCalls }),
      ...(badInputs.length > 0 && { badInputs: Object.fromEntries(badInputs) }),
      ...this.charge(),
    } as ModelReply;
  }

  /** What the stream is billed so far. Output that it did not count is estimated from its bytes. */
  charge(): Charge | undefined {
    if (!this.#charge) return undefined;
    const { usage } = this.#charge;
    const estimate = Math.min(Math.ceil(this.#bytes / BYTES_PER_TOKEN), this.#request.maxTokens);
    const output_tokens = this.isCounted
      ? usage.output_tokens
      : Math.max(usage.output_tokens, estimate);
    if (!isPlausible(this.#usage, this.#body)) {
      return { usage: { ...noUsage(), output_tokens }, estimated: true };
    }
    const isVague = this.complete && output_tokens > usage.output_tokens;
    return {
      ...this.#charge,
      usage: { ...usage, output_tokens },
      ...(isVague && { estimated: true }),
    };
  }

  /** Whether the last count of the output has come. */
  get isCounted(): boolean {
    return Boolean(this.#stop.stop_reason && this.#charge?.usage.output_tokens);
  }

  /** Thinking is hidden, and a call's parameter is held back until it is whole. Text is not. */
  get mayHideOutput(): boolean {
    // Before the first block, a gateway may be holding back either.
    if (this.#drafts.length === 0) return this.#charge !== undefined;
    return this.#drafts.some(({ block }) => block.type !== "text");
  }

  /** Ollama gives thinking the index of the text before it. A call that begins twice is garbled. */
  #begin(index: number, block: Typed): void {
    const last = this.#drafts.at(-1);
    if (last?.index === index && last.block.type === "tool_use" && !last.closed)
      throw new Error(`block ${index} began twice`);
    const sentId = block.id;
    if (block.type === "tool_use") this.#giveOwnId(block);
    this.#drafts.push({ index, block, sentId, json: "", closed: false });
  }

  /** Some services give a call no id, or number the calls of each reply from zero. */
  #giveOwnId(call: Typed): void {
    const hasSameId = (block: object) => "id" in block && block.id === call.id;
    const isTaken =
      this.#request.messages.some(({ content }) => content.some(hasSameId)) ||
      this.#drafts.some(({ block }) => hasSameId(block));
    if (!call.id || isTaken) call.id = `call_${crypto.randomUUID()}`;
  }

  #count(usage: WireUsage | undefined): void {
    this.#usage = updated(this.#usage, usage);
    this.#charge = chargeOf(this.#usage, this.#request.cacheTtl === "1h");
  }

  #draft(index: number): Draft {
    const draft = this.#drafts.findLast((each) => each.index === index);
    if (!draft) throw new Error(`block ${index} never began`);
    return draft;
  }

  #extend(draft: Draft, { type, ...fields }: Typed): void {
    const { block } = draft;
    if (type === "signature_delta") {
      if (block.type === "thinking") block.signature = fields.signature;
    } else if (type === "citations_delta") {
      block.citations = [block.citations ?? [], fields.citation].flat();
    } else {
      // Text, thinking and the deltas of blocks that we do not know all extend a field by its name.
      for (const [name, text] of Object.entries(fields)) {
        if (typeof text !== "string") continue;
        this.#bytes += Buffer.byteLength(text);
        if (type === "input_json_delta") draft.json += text;
        else if (name in block) block[name] = `${block[name] ?? ""}${text}`;
        if (type === "text_delta" && text) this.#onText(text);
      }
    }
  }
}

/** A call that is sent again must not run again. Some services give all calls one index and id. */
function repeats(draft: Draft, earlier: readonly Draft[]): boolean {
  const keyOf = ({ index, block, json }: Draft) =>
    JSON.stringify([index, block.name, json || block.input]);
  const isSame = (other: Draft) => other.sentId === draft.sentId && keyOf(other) === keyOf(draft);
  return Boolean(draft.sentId) && earlier.some(isSame);
}

/** The block, or nothing if it is cut. A call with no input counts as whole if the reply went on. */
function whole({ block, json, closed }: Draft, wentOn: boolean): AssistantBlock | undefined {
  if (block.type !== "tool_use" && !("input" in block))
    return closed || !wentOn ? (block as unknown as AssistantBlock) : undefined;
  const input = json ? orUndefined<unknown>(() => JSON.parse(json)) : wentOn && block.input;
  return closed && isJsonObject(input) ? ({ ...block, input } as AssistantBlock) : undefined;
}

/** The API sends blank text, and thinking cut before its signature, but takes neither back. */
function canBeSentBack(block: AssistantBlock): boolean {
  if (block.type === "text") return block.text.trim() !== "";
  return block.type !== "thinking" || Boolean(block.signature);
}

function checkCalls(content: readonly AssistantBlock[], stopReason: string): void {
  const calls = callsOf(content);
  if (stopReason === "tool_use" && calls.length === 0) {
    throw new Error("it stopped for a tool call and made none");
  }
  if (calls.some(({ name }) => !name)) throw new Error("a tool call has no name");
}
