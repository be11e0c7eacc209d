import type { Prefix } from "../protocol/journal.js";
import type { Message } from "../protocol/messages.js";
import type { ModelRequest } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import { mapStrings, plural } from "../util/text.js";
import type { Billed } from "./budget/meter.js";
import { CacheKeeper } from "./cache-keeper.js";
import { History, isThinking } from "./history/history.js";
import { withoutImages } from "./history/trim.js";
import { Inbox } from "./inbox.js";
import { type CallResult, type FailedCall, ModelCaller } from "./model-caller.js";
import type { Settings } from "./options.js";

/** Room for a reply. More would only hold more of the caps while the call is under way. */
const USUAL_MAX_TOKENS = 32_000;
const DEEP_THOUGHT_MAX_TOKENS = 64_000;

/** What one engine keeps from round to round, and what its parts work on. */
export class Conversation {
  readonly history: History;
  readonly caller: ModelCaller;
  readonly cache: CacheKeeper;
  readonly inbox = new Inbox();
  #known: { parts: unknown[]; prefix: Prefix } | undefined;

  constructor(readonly settings: Settings) {
    this.history = new History(settings.mask, settings.record);
    this.caller = new ModelCaller(settings);
    this.cache = new CacheKeeper(settings, this.caller.meter);
  }

  /** The `purpose` of a turn's request. */
  get purpose(): ModelRequest["purpose"] {
    return this.settings.parentId === undefined ? "main" : "agent";
  }

  /** The model, system prompt and tools as the getters give them now. */
  currentPrefix(): Prefix {
    const { getModel, getSystemPrompt, registry, mask } = this.settings;
    const tools = registry
      .list()
      .filter((tool) => !tool.deferred)
      .map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    const raw = { model: getModel(), system: getSystemPrompt(), tools };
    const parts = [raw.model, raw.system, ...tools.flatMap(Object.values)];
    const known = this.#known;
    if (known?.parts.length === parts.length && known.parts.every((it, at) => it === parts[at])) {
      return known.prefix;
    }
    // The model's id stays unmasked: a variable such as CACHE_KEY may hold it, and `***` is no model.
    this.#known = { parts, prefix: { ...mapStrings(raw, mask), model: raw.model } };
    return this.#known.prefix;
  }

  /** The next request of the history itself. A changed prefix takes effect here. */
  request(purpose = this.purpose): ModelRequest {
    const prefix = this.history.bind(this.currentPrefix());
    return this.requestOf(purpose, prefix, [...this.history.messages]);
  }

  requestOf(purpose: ModelRequest["purpose"], prefix: Prefix, messages: Message[]): ModelRequest {
    const effort = this.settings.getEffort();
    const maxTokens =
      effort === "xhigh" || effort === "max" ? DEEP_THOUGHT_MAX_TOKENS : USUAL_MAX_TOKENS;
    return { purpose, ...prefix, messages, effort, maxTokens, cacheTtl: this.cache.ttl };
  }

  /** Asks for a short text, and again with more room if it is cut or all thinking. It adds to `billed`. */
  async askForText(
    request: ModelRequest,
    maxTokens: number,
    step: StepContext,
    billed: Billed[] = [],
  ): Promise<CallResult> {
    const first = await this.caller.call({ ...request, maxTokens }, step);
    if ("ending" in first) return first;
    billed.push(first);
    const { stopReason, content } = first.reply;
    const isAllThinking = stopReason === "end_turn" && content.every(isThinking);
    if (stopReason !== "max_tokens" && !isAllThinking) return first;
    const second = await this.caller.call(request, step);
    if ("reply" in second) billed.push(second);
    return second;
  }

  /** Changes the model or the history so that a failed call may work, and tells whether it did. */
  recover(
    model: string,
    { ending, recoverBy, imagePaths }: FailedCall,
    step: StepContext,
  ): boolean {
    const { history, settings } = this;
    const { fallbackModel, failedModels } = settings;
    const warn = (code: string, what: string): void =>
      step.emit({ type: "warning", code, message: `${what} ${ending.message}` });
    if (recoverBy === "dropping_thinking") return history.dropThinking();
    if (recoverBy === "dropping_images") {
      const { messages, count } = withoutImages(history.messages, imagePaths);
      if (count === 0) return false;
      history.replace(messages, history.pinned);
      warn("image_dropped", `The run goes on without ${plural(count, "image")}.`);
      return true;
    }
    if (recoverBy !== "another_model" || !fallbackModel || model === fallbackModel) return false;
    if (!failedModels.has(model)) warn("fallback", `${fallbackModel} takes over from ${model}.`);
    failedModels.add(model);
    return true;
  }

  /** The likely size of the next prompt, in tokens. */
  size(): number {
    const current = this.currentPrefix();
    const prefix = this.history.boundTo(current) ?? current;
    return this.caller.meter.sizer.likely({ ...prefix, messages: this.history.messages });
  }
}
