import type { Prefix } from "../../protocol/journal.js";
import type { Message } from "../../protocol/messages.js";
import { type ModelReply, promptTokensOf } from "../../protocol/model.js";

export interface Prompt extends Prefix {
  messages: readonly Message[];
}

interface Size {
  bytes: number;
  images: number;
}

/** The API scales an image down until it takes fewer tokens than this. */
const IMAGE_TOKENS = 5000;
/** The API adds instructions of its own to a prompt with tools. */
const HIDDEN_TOKENS = 800;
const BYTES_PER_TOKEN = 3.5;
/** Plain prose has the longest tokens. */
const MOST_BYTES_PER_TOKEN = 5;

/** Sizes a prompt in tokens: what the API has counted before, plus the bytes that are new. */
export class PromptSizer {
  /** By the last message of an earlier prompt. */
  readonly #counted = new WeakMap<Message, Prefix & { prompt: number; reply: number }>();
  /** A turn asks for the size of its new messages several times. */
  readonly #sizes = new WeakMap<Message, Size>();

  learn({ model, system, tools, messages }: Prompt, reply: ModelReply): void {
    const last = messages.at(-1);
    const prompt = reply.promptTokens ?? promptTokensOf(reply.usage);
    // A gateway that reports no usage has counted nothing.
    if (!last || prompt === 0) return;
    this.#counted.set(last, { model, system, tools, prompt, reply: reply.usage.output_tokens });
  }

  /** For the caps: no token is shorter than a byte. */
  atMost(prompt: Prompt): number {
    return this.#size(prompt, 1, HIDDEN_TOKENS);
  }

  /** The part of the prompt that an earlier call was billed for. */
  known(prompt: Prompt): number {
    return this.#size(prompt, Infinity, 0);
  }

  /** For a bill that the service left blank. Code has short tokens, so this errs upwards. */
  toBill(prompt: Prompt): number {
    return this.#size(prompt, 3, 0);
  }

  /** For the context window. */
  likely(prompt: Prompt): number {
    return this.#size(prompt, BYTES_PER_TOKEN, 0);
  }

  /** For refusing a prompt that the service has not counted. An image may be tiny. */
  atLeast({ system, tools, messages }: Prompt): number {
    return Math.floor(sizeOf([system, tools, messages]).bytes / MOST_BYTES_PER_TOKEN);
  }

  #size(prompt: Prompt, bytesPerToken: number, hiddenTokens: number): number {
    const { model, system, tools, messages } = prompt;
    let added = 0;
    let addedAfterReply = 0;
    for (let index = messages.length - 1; index >= 0; index--) {
      const message = messages[index] as Message;
      const known = this.#counted.get(message);
      if (known?.model === model && known.system === system && known.tools === tools) {
        // Thinking that we are not shown makes a reply longer than its bytes suggest.
        const hasReply = messages[index + 1]?.role === "assistant";
        return known.prompt + Math.max(added, hasReply ? known.reply + addedAfterReply : 0);
      }
      addedAfterReply = added;
      const size = this.#sizes.get(message) ?? sizeOf(message);
      this.#sizes.set(message, size);
      added += inTokens(size, bytesPerToken);
    }
    return added + tokensOf({ system, tools }, bytesPerToken) + hiddenTokens;
  }
}

/** An estimate for any part of a request. */
export function tokensOf(part: unknown, bytesPerToken = BYTES_PER_TOKEN): number {
  return inTokens(sizeOf(part), bytesPerToken);
}

function inTokens({ bytes, images }: Size, bytesPerToken: number): number {
  return Math.ceil(bytes / bytesPerToken) + images * IMAGE_TOKENS;
}

function sizeOf(part: unknown): Size {
  let images = 0;
  const json = JSON.stringify(part, (key, value: unknown) => {
    const isImage = key === "source" && (value as { type?: unknown } | null)?.type === "base64";
    if (isImage) images++;
    return isImage ? undefined : value;
  });
  return { bytes: Buffer.byteLength(json), images };
}
