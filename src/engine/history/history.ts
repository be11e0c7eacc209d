import type { HistoryChange, Prefix } from "../../protocol/journal.js";
import {
  type AssistantBlock,
  callsOf,
  type Message,
  type ToolUseBlock,
  textBlock,
  type UserBlock,
} from "../../protocol/messages.js";
import { type Mask, mapStrings } from "../../util/text.js";

const INTERRUPTED =
  "This call was interrupted. It may have run in part, and it was not run again: check before you repeat it.";

/**
 * The messages of one conversation. They only grow, since the prompt cache and the thinking
 * signatures depend on it. `replace` is the one exception, and drops the thinking that it voids.
 */
export class History {
  #messages: Message[] = [];
  #pinned: string[] = [];
  #prefix: Prefix | undefined;

  constructor(
    private readonly mask: Mask,
    private readonly record: (change: HistoryChange) => void,
  ) {}

  get messages(): readonly Message[] {
    return this.#messages;
  }

  get hasReplies(): boolean {
    return this.#messages.some((message) => message.role === "assistant");
  }

  /** The task and all later instructions. */
  get pinned(): readonly string[] {
    return this.#pinned;
  }

  addInstruction(text: string): void {
    const content = [textBlock(this.mask(text))];
    this.#change({ type: "message", message: { role: "user", content }, pinned: true });
  }

  addUser(blocks: readonly UserBlock[]): void {
    const content = blocks.map((block) =>
      block.type === "text" ? textBlock(this.mask(block.text)) : block,
    );
    if (content.length > 0) this.#change({ type: "message", message: { role: "user", content } });
  }

  /** Keeps as much of a reply as the API takes back, and tells whether that was anything. */
  addReply(blocks: readonly AssistantBlock[]): boolean {
    const whole = blocks.slice(0, blocks.findLastIndex((block) => !isThinking(block)) + 1);
    const masked = mapStrings(whole, this.mask);
    const unchanged = JSON.stringify(masked) === JSON.stringify(whole);
    const content = unchanged ? whole : masked.filter((block) => !isThinking(block));
    if (content.length === 0) return false;
    this.#change({ type: "message", message: { role: "assistant", content } });
    return true;
  }

  replace(messages: readonly Message[], pinned: readonly string[]): void {
    this.#change({ type: "history", messages: withoutThinking(messages), pinned });
  }

  /** Removes all thinking blocks, and tells whether there were any. */
  dropThinking(): boolean {
    const hasThinking = this.#messages.some((message) => message.content.some(isThinking));
    if (hasThinking) this.replace(this.#messages, this.#pinned);
    return hasThinking;
  }

  /** The prefix to send. It stays the same object for as long as it stays the same text. */
  bind(prefix: Prefix): Prefix {
    if (!this.boundTo(prefix)) {
      this.dropThinking();
      this.#change({ type: "prefix", ...prefix });
    }
    return this.#prefix as Prefix;
  }

  /** The prefix that the history was last sent with, if that has the same text as this one. */
  boundTo(prefix: Prefix): Prefix | undefined {
    const bound = this.#prefix;
    const isSame =
      bound?.model === prefix.model &&
      bound.system === prefix.system &&
      (bound.tools === prefix.tools ||
        JSON.stringify(bound.tools) === JSON.stringify(prefix.tools));
    return isSame ? bound : undefined;
  }

  /** The calls of the last reply that have no result yet. */
  unanswered(): ToolUseBlock[] {
    const index = this.#messages.findLastIndex((message) => message.role === "assistant");
    const results = this.#messages[index + 1]?.content ?? [];
    return callsOf(this.#messages[index]?.content ?? []).filter(
      (call) => !results.some((b) => b.type === "tool_result" && b.tool_use_id === call.id),
    );
  }

  /** Answers the calls that an earlier process left open, and returns them. */
  closeInterrupted(): ToolUseBlock[] {
    const calls = this.unanswered();
    this.addUser(
      calls.map(({ id }) => ({
        type: "tool_result",
        tool_use_id: id,
        content: INTERRUPTED,
        is_error: true,
      })),
    );
    return calls;
  }

  /** The changes that rebuild this history. */
  snapshot(): HistoryChange[] {
    const state = { messages: [...this.#messages], pinned: [...this.#pinned] };
    const prefix: HistoryChange[] = this.#prefix ? [{ type: "prefix", ...this.#prefix }] : [];
    return [...prefix, { type: "history", ...state }];
  }

  /** Becomes the history that these changes built, without recording them. */
  restore(changes: readonly HistoryChange[]): void {
    this.#apply({ type: "history", messages: [], pinned: [] });
    this.#prefix = undefined;
    for (const change of changes) this.#apply(change);
  }

  #change(change: HistoryChange): void {
    this.record(change);
    this.#apply(change);
  }

  #apply(change: HistoryChange): void {
    if (change.type === "prefix") {
      this.#prefix = { model: change.model, system: change.system, tools: change.tools };
    } else if (change.type === "history") {
      this.#messages = [...change.messages];
      this.#pinned = [...change.pinned];
    } else {
      append(this.#messages, change.message);
      for (const block of change.pinned ? change.message.content : []) {
        if (block.type === "text") this.#pinned.push(block.text);
      }
    }
  }
}

/** A user message that has no reply yet is covered by no signature, so it may still grow. */
function append(messages: Message[], message: Message): void {
  const last = messages.at(-1);
  if (last?.role !== "user" || message.role !== "user") messages.push(message);
  else messages.splice(-1, 1, { role: "user", content: [...last.content, ...message.content] });
}

export function withLastText(messages: readonly Message[], text: string): Message[] {
  const longer = [...messages];
  append(longer, { role: "user", content: [textBlock(text)] });
  return longer;
}

/** Every message is a new object, so that no size counted for the old one is taken for it. */
export function withoutThinking(messages: readonly Message[]): Message[] {
  const kept: Message[] = [];
  for (const { role, content } of messages) {
    const rest = content.filter((block) => !isThinking(block));
    if (rest.length > 0) append(kept, { role, content: rest } as Message);
  }
  return kept;
}

export function isThinking(block: UserBlock | AssistantBlock): boolean {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

/** Where nothing says which texts were instructions, all of the user's count. */
export function instructionsIn(messages: readonly Message[]): string[] {
  return messages.flatMap(({ role, content }) =>
    role === "user" ? content.flatMap((block) => (block.type === "text" ? [block.text] : [])) : [],
  );
}
