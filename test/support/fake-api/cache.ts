import { blocksOf, digest, isThinking, seen, tokensOf } from "./blocks.js";
import { rulesOf } from "./models.js";

const LOOKBACK = 20;

const MINUTE_MS = 60_000;

/**
 * Simulates prompt caching. The function that it returns gives a request's prompt usage. An entry
 * lives for five minutes or an hour from its last use, by `now`.
 */
export function promptCache(now = () => 0) {
  const entries = new Map();
  return (body) => {
    const places = placesOf(body);
    const marks = places.flatMap((place, index) => (place.marker ? [index] : []));
    const reachable = marks.flatMap((mark) =>
      places.slice(Math.max(0, mark - LOOKBACK + 1), mark + 1),
    );
    const hits = reachable.filter(({ key }) => entries.get(key)?.until > now());
    const read = Math.max(0, ...hits.map((place) => place.tokens));
    const kept = marks
      .map((mark) => places[mark])
      .filter((place) => place.tokens >= rulesOf(body.model).cacheMinimum);
    const isForAnHour = (place) => place.marker.ttl === "1h";
    for (const place of [...hits, ...kept]) {
      // A read renews an entry for its own lifetime, whatever the marker says now.
      const life = hits.includes(place) ? entries.get(place.key).life : isForAnHour(place) ? 60 : 5;
      entries.set(place.key, { life, until: now() + life * MINUTE_MS });
    }
    const cached = Math.max(read, ...kept.map((place) => place.tokens));
    const forAnHour = Math.max(read, ...kept.filter(isForAnHour).map((place) => place.tokens));
    return {
      input_tokens: places.at(-1).tokens - cached,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: cached - read,
      cache_creation: {
        ephemeral_1h_input_tokens: forAnHour - read,
        ephemeral_5m_input_tokens: cached - forAnHour,
      },
    };
  };
}

export function promptTokens({ tools = [], system, messages }) {
  const blocks = [tools, system, ...messages.map(({ content }) => content)].flatMap(blocksOf);
  return blocks.reduce((sum, block) => sum + tokensOf(block), 0);
}

/** The prompt's positions, each with a key for, and the size of, all up to its end. */
function placesOf(body) {
  const places = [];
  let key = body.model;
  let tokens = 0;
  const add = (block) => {
    key = digest(key, seen(block));
    tokens += tokensOf(block);
    const inRun =
      /^tool_(use|result)$/.test(block.type) && places.at(-1)?.block.type === block.type;
    if (inRun && !places.at(-1).marker) places.pop();
    places.push({ key, tokens, block, marker: block.cache_control });
  };
  for (const block of [...(body.tools ?? []), ...blocksOf(body.system)]) add(block);
  key = digest(key, JSON.stringify([body.thinking, body.output_config, body.tool_choice]));
  for (const message of body.messages) for (const block of blocksOf(message.content)) add(block);
  if (body.cache_control)
    places.findLast((place) => !isThinking(place.block)).marker = body.cache_control;
  return places;
}
