/** What each model accepts. Kept apart from the product's catalogue, so that it can check it. */

const ALL = ["low", "medium", "high", "xhigh", "max"];
const NO_XHIGH = ["low", "medium", "high", "max"];

const NEWEST = {
  thinking: ["adaptive"],
  /** Thinking types that are accepted only at effort high or below. */
  modestThinking: [],
  thinksUnasked: true,
  efforts: ALL,
  forcedTools: false,
  prefill: false,
  bindsThinking: true,
  cacheMinimum: 512,
  window: 1_000_000,
  maxOutput: 128_000,
};
const FIVE = { ...NEWEST, forcedTools: true, bindsThinking: false };
const FOUR = { ...FIVE, thinksUnasked: false, thinking: ["adaptive", "disabled"] };
const FOUR_SIX = { ...FOUR, thinking: ["adaptive", "enabled", "disabled"], efforts: NO_XHIGH };
const FOUR_FIVE = {
  ...FOUR,
  thinking: ["enabled", "disabled"],
  prefill: true,
  cacheMinimum: 4096,
  window: 200_000,
  maxOutput: 64_000,
};

const MODELS = {
  "sonnet-5-6": NEWEST,
  "opus-5-6": NEWEST,
  "opus-5-5": NEWEST,
  "fable-5-2": NEWEST,
  "fable-5-1": NEWEST,
  "fable-5": FIVE,
  "sonnet-5-5": { ...NEWEST, modestThinking: ["between_tools"] },
  "haiku-5-5": { ...NEWEST, modestThinking: ["disabled"], forcedTools: true },
  "opus-5": { ...FIVE, modestThinking: ["disabled"] },
  "sonnet-5": { ...FIVE, thinking: ["adaptive", "disabled"], cacheMinimum: 1024 },
  "opus-4-8": { ...FOUR, cacheMinimum: 1024 },
  "opus-4-7": { ...FOUR, cacheMinimum: 2048 },
  "opus-4-6": { ...FOUR_SIX, cacheMinimum: 4096 },
  "sonnet-4-6": { ...FOUR_SIX, cacheMinimum: 1024 },
  "opus-4-5": { ...FOUR_FIVE, efforts: ["low", "medium", "high"] },
  "haiku-4-5": { ...FOUR_FIVE, efforts: [] },
};

/** An id that is not listed stands for a gateway's own name for the newest model. */
export function rulesOf(model) {
  const name = /claude-([a-z]+(?:-\d{1,2}(?!\d))+)/.exec(model)?.[1];
  return MODELS[name] ?? NEWEST;
}

export function thinks(body) {
  return body.thinking ? body.thinking.type !== "disabled" : rulesOf(body.model).thinksUnasked;
}
