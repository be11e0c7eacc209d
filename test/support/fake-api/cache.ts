import { blocksOf, digest, isThinking, seen, tokensOf } from "./blocks.js";
import { rulesOf } from "./models.js";

const LOOKBACK = 20;

/** Simulates prompt caching. The function that it returns gives a request's prompt usage. */
export function promptCache() {
  const written = new Set();
  return (body) => {
    const places = placesOf(body);
    const marks = places.flatMap((place, index) => (place.marked ? [index] : []));
    const reachable = marks.flatMap((mark) =>
      places.slice(Math.max(0, mark - LOOKBACK + 1), mark + 1),
    );
    const hits = reachable.filter((place) => written.has(place.key));
    const read = Math.max(0, ...hits.map((place) => place.tokens));
    const kept = marks
      .map((mark) => places[mark])
      .filter((place) => place.tokens >= rulesOf(body.model).cacheMinimum);
    for (const place of kept) written.add(place.key);
    const cached = Math.max(read, ...kept.map((place) => place.tokens));
    return {
      input_tokens: places.at(-1).tokens - cached,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: cached - read,
    };
  };
}

export const promptTokens = (body) => placesOf(body).at(-1).tokens;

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
    if (inRun && !places.at(-1).marked) places.pop();
    places.push({ key, tokens, block, marked: Boolean(block.cache_control) });
  };
  for (const block of [...(body.tools ?? []), ...blocksOf(body.system)]) add(block);
  key = digest(key, JSON.stringify([body.thinking, body.output_config, body.tool_choice]));
  for (const message of body.messages) for (const block of blocksOf(message.content)) add(block);
  if (body.cache_control) places.findLast((place) => !isThinking(place.block)).marked = true;
  return places;
}
