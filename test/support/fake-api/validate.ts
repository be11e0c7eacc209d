import { imageSize } from "image-size";
import { blocksOf, isThinking } from "./blocks.js";
import { rulesOf } from "./models.js";
import { signatureProblems } from "./signatures.js";

const words = (text) => text.split(" ");

const FIELDS = {
  request: words(
    "model max_tokens messages system tools tool_choice thinking output_config cache_control " +
      "stream metadata stop_sequences service_tier speed inference_geo container diagnostics",
  ),
  message: words("role content"),
  output_config: words("effort format"),
  tool: words("type name description input_schema strict cache_control eager_input_streaming"),
  text: words("type text citations cache_control"),
  image: words("type source cache_control"),
  thinking: words("type thinking signature"),
  redacted_thinking: words("type data"),
  tool_use: words("type id name input caller cache_control"),
  tool_result: words("type tool_use_id content is_error cache_control"),
};

/**
 * The message of the 400 that this request body earns, or nothing if it is valid. `paused` says
 * that a reply stopped with `pause_turn`, so that a request may end with it.
 */
export function problemWith(body, { scriptedThinking = new Set(), paused = false } = {}) {
  return problems(body, scriptedThinking, paused).next().value;
}

/** Only the first is taken, so each check may rely on those before it. */
function* problems(body, scriptedThinking, paused) {
  yield* extraFields(body, "request", "");
  if (typeof body.model !== "string" || !body.model) yield "model: Field required";
  if (!body.messages?.length) yield "messages: at least one message is required";
  if (body.messages.length > 100_000) yield "messages: at most 100000 messages are allowed";
  // JSON.stringify escapes a surrogate only if it stands alone.
  if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body))) {
    yield "The request body is not valid JSON: no low surrogate in string";
  }
  yield* settingProblems(body, rulesOf(body.model));
  yield* toolProblems(body.tools ?? []);
  for (const [i, block] of blocksOf(body.system).entries()) {
    yield* blockProblems(block, `system.${i}`);
  }
  yield* messageProblems(body.messages, paused || rulesOf(body.model).prefill);
  yield* pairingProblems(body.messages);
  const blocks = body.messages
    .flatMap((message) => blocksOf(message.content))
    .flatMap((block) =>
      block.type === "tool_result" ? [...blocksOf(block.content), block] : block,
    );
  yield* imageProblems(blocks, rulesOf(body.model));
  yield* markerProblems([...(body.tools ?? []), ...blocksOf(body.system), ...blocks, body]);
  yield* signatureProblems(body, scriptedThinking);
}

function* extraFields(object, kind, at) {
  for (const field of Object.keys(object)) {
    if (FIELDS[kind]?.includes(field) === false) {
      yield `${at}${at && "."}${field}: Extra inputs are not permitted`;
    }
  }
}

function* settingProblems({ max_tokens, thinking, output_config = {}, tool_choice }, rules) {
  if (!Number.isInteger(max_tokens) || max_tokens < 1 || max_tokens > rules.maxOutput) {
    yield `max_tokens: ${max_tokens} is not a whole number from 1 to ${rules.maxOutput}`;
  }
  yield* extraFields(output_config, "output_config", "output_config");
  const { effort } = output_config;
  if (effort && !rules.efforts.includes(effort)) {
    yield `output_config.effort: this model does not support effort level '${effort}'`;
  }
  const modest = ["xhigh", "max"].includes(effort) ? [] : rules.modestThinking;
  if (thinking && ![...rules.thinking, ...modest].includes(thinking.type)) {
    yield `"thinking.type.${thinking.type}" is not supported for this model`;
  }
  const budgeted = thinking?.type === "enabled";
  if (budgeted && !(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens)) {
    yield "thinking.budget_tokens: must be at least 1024 and less than `max_tokens`";
  }
  if (["any", "tool"].includes(tool_choice?.type) && (budgeted || !rules.forcedTools)) {
    yield `tool_choice: type "${tool_choice.type}" is not supported for this model`;
  }
}

function* toolProblems(tools) {
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) {
    yield "tools: Tool names must be unique";
  }
  for (const [i, tool] of tools.entries()) {
    yield* extraFields(tool, "tool", `tools.${i}`);
    if (!/^[a-zA-Z0-9_-]{1,128}$/.test(tool.name ?? "")) {
      yield `tools.${i}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`;
    }
    if (["oneOf", "anyOf", "allOf"].some((keyword) => tool.input_schema?.[keyword])) {
      yield `tools.${i}.input_schema: does not support oneOf, allOf, or anyOf at the top level`;
    }
    if (tool.input_schema?.type !== "object") {
      yield `tools.${i}.input_schema.type: Input should be 'object'`;
    }
  }
}

function* messageProblems(messages, mayEndWithReply) {
  for (const [i, message] of messages.entries()) {
    const at = `messages.${i}`;
    yield* extraFields(message, "message", at);
    if (!["user", "assistant"].includes(message.role)) yield `${at}.role: Unexpected role`;
    if (!message.content?.length) yield `${at}: all messages must have non-empty content`;
    const blocks = blocksOf(message.content);
    for (const [j, block] of blocks.entries()) {
      yield* blockProblems(block, `${at}.content.${j}`);
      const isModels = isThinking(block) || block.type === "tool_use";
      const isUsers = block.type === "tool_result" || block.type === "image";
      if (message.role === "user" ? isModels : isUsers) {
        yield `${at}.content.${j}: \`${block.type}\` blocks cannot be in ${message.role} messages`;
      }
    }
    if (isThinking(blocks.at(-1))) {
      yield `${at}: The final block in an assistant message cannot be \`thinking\``;
    }
  }
  if (messages.at(-1).role === "assistant" && !mayEndWithReply) {
    yield "This model does not support assistant message prefill. The conversation must end with a user message";
  }
}

function* blockProblems(block, at) {
  yield* extraFields(block, block.type, at);
  if (block.type === "text") {
    if (!block.text) yield `${at}: text content blocks must be non-empty`;
    if (!block.text.trim()) yield `${at}: text content blocks must contain non-whitespace text`;
  }
  if (block.type === "tool_use") {
    if (!/^[a-zA-Z0-9_-]+$/.test(block.id ?? "")) yield `${at}.id: String should match pattern`;
    const isObject = block.input && typeof block.input === "object" && !Array.isArray(block.input);
    if (!isObject) yield `${at}.input: Input should be a valid dictionary`;
  }
  if (block.type === "tool_result") {
    const inner = block.content === "" ? [] : blocksOf(block.content);
    if (block.is_error && (!inner.length || inner.some((item) => item.type !== "text"))) {
      yield `${at}: content must be text and cannot be empty if \`is_error\` is true`;
    }
    if (!Array.isArray(block.content)) return;
    for (const [k, item] of inner.entries()) yield* blockProblems(item, `${at}.content.${k}`);
  }
}

function* pairingProblems(messages) {
  const used = new Set();
  let open = [];
  for (const [i, message] of [...messages, { content: [] }].entries()) {
    const blocks = blocksOf(message.content);
    let leading = true;
    for (const [j, block] of blocks.entries()) {
      leading &&= block.type === "tool_result";
      if (block.type !== "tool_result") continue;
      if (!open.includes(block.tool_use_id)) {
        yield `messages.${i}.content.${j}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${block.tool_use_id}`;
      }
      if (leading) open = open.filter((id) => id !== block.tool_use_id);
    }
    if (open.length) {
      yield `messages.${i - 1}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.join(", ")}`;
    }
    open = blocks.filter((block) => block.type === "tool_use").map((block) => block.id);
    for (const id of open) {
      if (used.has(id)) yield `messages.${i}: \`tool_use\` ids must be unique`;
      used.add(id);
    }
  }
}

function* imageProblems(blocks, rules) {
  const sources = blocks.filter((block) => block.type === "image").map((block) => block.source);
  const most = rules.window > 200_000 ? 600 : 100;
  if (sources.length > most) yield `too much media: ${sources.length} images > ${most}`;
  const longest = sources.length > 20 ? 2000 : 8000;
  for (const { media_type, data } of sources) {
    if (!/^image\/(jpeg|png|gif|webp)$/.test(media_type)) yield `Unsupported type ${media_type}`;
    if (data.length > 10 * 2 ** 20) yield `image exceeds 10 MB maximum: ${data.length} bytes`;
    const size = measured(data);
    if (`image/${size?.type.replace("jpg", "jpeg")}` !== media_type) {
      yield `Image does not match the provided media type ${media_type}`;
    }
    if (Math.max(size.width, size.height) > longest) {
      yield `At least one of the image dimensions exceed max allowed size: ${longest} pixels`;
    }
  }
}

function measured(base64) {
  try {
    return imageSize(Buffer.from(base64, "base64"));
  } catch {
    return undefined;
  }
}

function* markerProblems(holders) {
  const hours = holders.flatMap(({ cache_control }) =>
    cache_control ? [cache_control.ttl === "1h"] : [],
  );
  if (hours.length > 4) yield "A maximum of 4 blocks with cache_control may be provided";
  if (hours.some((hour, i) => hour && hours[i - 1] === false)) {
    yield "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block";
  }
}
