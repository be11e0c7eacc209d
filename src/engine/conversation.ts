import type { Prefix } from "../protocol/journal.js";
import type { Message } from "../protocol/messages.js";
import type { ModelRequest } from "../protocol/model.js";
import { mapStrings } from "../util/text.js";
import { History } from "./history/history.js";
import { Inbox } from "./inbox.js";
import { ModelCaller } from "./model-caller.js";
import type { Settings } from "./options.js";

/** Room for a reply. More would only hold more of the caps while the call is under way. */
export const USUAL_MAX_TOKENS = 32_000;

/** What one engine keeps from round to round, and what its parts work on. */
export class Conversation {
  readonly settings: Settings;
  readonly history: History;
  readonly caller: ModelCaller;
  readonly inbox = new Inbox();
  #known: { key: string; prefix: Prefix } | undefined;

  constructor(settings: Settings) {
    this.settings = settings;
    this.history = new History(settings.mask, settings.record);
    this.caller = new ModelCaller(settings);
  }

  /** The model, system prompt and tools as the getters give them now. */
  currentPrefix(): Prefix {
    const { getModel, getSystemPrompt, registry, mask } = this.settings;
    const tools = registry
      .list()
      .map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    const raw = { model: getModel(), system: getSystemPrompt(), tools };
    const key = JSON.stringify(raw);
    if (this.#known?.key !== key) {
      // An id that a CACHE_KEY also holds would be masked into a model with no price and no cap.
      this.#known = { key, prefix: { ...mapStrings(raw, mask), model: raw.model } };
    }
    return this.#known.prefix;
  }

  /** The next request of the history itself. A changed prefix takes effect here. */
  request(purpose: ModelRequest["purpose"]): ModelRequest {
    const prefix = this.history.bind(this.currentPrefix());
    return this.requestOf(purpose, prefix, [...this.history.messages]);
  }

  requestOf(purpose: ModelRequest["purpose"], prefix: Prefix, messages: Message[]): ModelRequest {
    const effort = this.settings.getEffort();
    return { purpose, ...prefix, messages, effort, maxTokens: USUAL_MAX_TOKENS };
  }

  /** The likely size of the next prompt, in tokens. */
  size(): number {
    const current = this.currentPrefix();
    const prefix = (this.history.isBoundTo(current) && this.history.prefix) || current;
    return this.caller.sizer.likely({ ...prefix, messages: this.history.messages });
  }
}
