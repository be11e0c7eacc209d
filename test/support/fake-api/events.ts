import { randomBytes } from "node:crypto";
import { isThinking, tokensOf } from "./blocks.js";
import { thinks } from "./models.js";
import { signed } from "./signatures.js";

const HIDDEN = {
  zero: { input_tokens: 0, output_tokens: 0 },
  low: { input_tokens: 60, output_tokens: 0 },
};

const newId = (prefix) => `${prefix}_${randomBytes(12).toString("hex")}`;

/** The stream events for a `reply` step, and what they are billed. `prompt` is simulated usage. */
export function eventsOf(step, body, prompt) {
  const content = contentOf(step, body);
  const { output_tokens: given, ...promptUsage } = usageOf(step.usage ?? {}, prompt);
  const wanted = given ?? content.reduce((sum, block) => sum + tokensOf(block), 0);
  const whole = content.reduce((sum, block) => sum + streamed(block).length, 0);
  const isCut = wanted > body.max_tokens;
  let room = isCut ? Math.floor((whole * body.max_tokens) / wanted) : whole;
  if (step.fault) {
    room = Math.min(room, whole - Math.ceil(streamed(content.at(-1) ?? {}).length / 2));
  }
  const share = step.fault && whole > 0 ? room / whole : 1;
  const output_tokens = Math.min(Math.ceil(wanted * share), body.max_tokens);

  const { model = body.model } = step;
  const message = { id: newId("msg"), type: "message", role: "assistant", model };
  const told = (counts) => (step.counts ? HIDDEN[step.counts] : counts);
  const usage = told({ ...promptUsage, output_tokens: Math.min(1, output_tokens) });
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null, usage } },
    { type: "ping" },
  ];
  for (const [index, block] of content.entries()) {
    const text = streamed(block);
    const isShort = text.length > room;
    // A signature covers the whole of a thought, so a thought is never cut.
    events.push(...blockEvents(block, index, isThinking(block) ? text : text.slice(0, room)));
    if (!(isShort && step.fault)) events.push({ type: "content_block_stop", index });
    if (isShort) break;
    room -= text.length;
  }
  if (!step.fault) {
    const natural = content.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn";
    const stop_reason = isCut ? "max_tokens" : (step.stop_reason ?? natural);
    const delta = { stop_reason, stop_sequence: null, stop_details: step.stop_details ?? null };
    events.push({ type: "message_delta", delta, usage: told({ output_tokens }) });
    events.push({ type: "message_stop" });
  }
  return { events, usage: { ...promptUsage, output_tokens } };
}

function contentOf(step, body) {
  const content = step.content.map((block) =>
    block.type === "tool_use" ? { ...block, id: block.id ?? newId("toolu") } : block,
  );
  const thinksFirst = step.thinking !== false && thinks(body) && !content.some(isThinking);
  return signed(thinksFirst ? [{ type: "thinking", thinking: "" }, ...content] : content, body);
}

/** A step may name the cache counts as the API does, or as our events do. */
function usageOf({ cache_read_tokens, cache_write_tokens, ...given }, simulated) {
  const read = given.cache_read_input_tokens ?? cache_read_tokens;
  const written = given.cache_creation_input_tokens ?? cache_write_tokens;
  if ((given.input_tokens ?? read ?? written) === undefined) return { ...simulated, ...given };
  return {
    input_tokens: 0,
    cache_creation: { ephemeral_1h_input_tokens: 0 },
    ...given,
    cache_read_input_tokens: read ?? 0,
    cache_creation_input_tokens: written ?? 0,
  };
}

/** The part of a block that arrives in deltas. `json` stands for a call's input, verbatim. */
function streamed(block) {
  return block.text ?? block.thinking ?? block.json ?? JSON.stringify(block.input) ?? "";
}

function blockEvents({ json, ...block }, index, text) {
  const start = (fields) => ({
    type: "content_block_start",
    index,
    content_block: { ...block, ...fields },
  });
  const delta = (type, fields) => ({
    type: "content_block_delta",
    index,
    delta: { type, ...fields },
  });
  const pieces = (type, field) => halves(text).map((piece) => delta(type, { [field]: piece }));
  if (block.type === "text") return [start({ text: "" }), ...pieces("text_delta", "text")];
  if (block.type === "thinking") {
    return [
      start({ thinking: "", signature: "" }),
      ...pieces("thinking_delta", "thinking"),
      delta("signature_delta", { signature: block.signature }),
    ];
  }
  if (block.input === undefined && json === undefined) return [start({})];
  // An empty input comes as one empty fragment.
  if (text === "{}") return [start({ input: {} }), delta("input_json_delta", { partial_json: "" })];
  return [start({ input: {} }), ...pieces("input_json_delta", "partial_json")];
}

function halves(text) {
  let middle = Math.ceil(text.length / 2);
  if (text.codePointAt(middle - 1) > 0xffff) middle += 1;
  return [text.slice(0, middle), text.slice(middle)].filter(Boolean);
}
