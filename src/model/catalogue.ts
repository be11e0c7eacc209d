import { EFFORTS, type Effort, type ModelInfo, type Price, type Rates } from "../protocol/model.js";

export const DEFAULT_MODEL = "claude-sonnet-5-6";

/** What a cloud charges extra for staying in one region, and the API for staying in the US. */
export const REGIONAL_PREMIUM = 1.1;

export interface ModelEntry extends ModelInfo {
  /** Sent when no effort is asked for, so that a change of the API's default changes no run. */
  defaultEffort?: Effort;
  /** The model thinks adaptively, but only if the request says so. */
  thinksOnRequest?: true;
  /** Where a cloud does not use the plain name. */
  bedrockSuffix?: string;
  vertexSuffix?: string;
}

const LARGE = { contextWindow: 1_000_000, maxOutputTokens: 128_000, efforts: EFFORTS };
const MEDIUM = { ...LARGE, defaultEffort: "medium" } as const;
const HIGH = { ...LARGE, defaultEffort: "high" } as const;
const V4_7 = { ...HIGH, thinksOnRequest: true } as const;
const V4_6 = { ...V4_7, efforts: ["low", "medium", "high", "max"] } as const;
const V4_5 = { contextWindow: 200_000, maxOutputTokens: 64_000, efforts: [] } as const;
const V4_1 = { ...V4_5, maxOutputTokens: 32_000 } as const;
const UP_TO_HIGH = { efforts: ["low", "medium", "high"], defaultEffort: "high" } as const;
const LONG_HAIKU = { promptTokens: 100_000, rates: rates(0.5, 2.5, 0.05) };

/** Each family stands with its newest model first. */
const CATALOGUE = new Map<string, ModelEntry>([
  ["claude-sonnet-5-6", { ...MEDIUM, price: rates(2, 10, 0.1) }],
  ["claude-sonnet-5-5", { ...HIGH, price: rates(2, 10, 0.1) }],
  ["claude-sonnet-5", { ...HIGH, price: rates(2, 10, 0.2) }],
  ["claude-sonnet-4-6", { ...V4_6, price: rates(3, 15, 0.3) }],
  ["claude-sonnet-4-5", { ...V4_5, price: rates(3, 15, 0.3), ...dated("20250929") }],
  ["claude-opus-5-6", { ...MEDIUM, price: rates(4, 20, 0.2) }],
  ["claude-opus-5-5", { ...MEDIUM, price: rates(4, 20, 0.2) }],
  ["claude-opus-5", { ...HIGH, price: rates(5, 25, 0.5) }],
  ["claude-opus-4-8", { ...V4_7, price: rates(5, 25, 0.5) }],
  ["claude-opus-4-7", { ...V4_7, price: rates(5, 25, 0.5) }],
  ["claude-opus-4-6", { ...V4_6, price: rates(5, 25, 0.5), bedrockSuffix: "-v1" }],
  ["claude-opus-4-5", { ...V4_5, ...UP_TO_HIGH, price: rates(5, 25, 0.5), ...dated("20251101") }],
  ["claude-opus-4-1", { ...V4_1, price: rates(15, 75, 1.5), ...dated("20250805") }],
  ["claude-fable-5-2", { ...HIGH, price: rates(8, 40, 0.2) }],
  ["claude-fable-5-1", { ...HIGH, price: rates(10, 50, 0.25) }],
  ["claude-fable-5", { ...HIGH, price: rates(10, 50, 1) }],
  ["claude-mythos-5-2", { ...HIGH, price: null }],
  ["claude-mythos-5-1", { ...HIGH, price: rates(10, 50, 0.25) }],
  ["claude-mythos-5", { ...HIGH, price: rates(10, 50, 1) }],
  ["claude-haiku-5-5", { ...MEDIUM, price: { ...rates(0.1, 0.5, 0.01), above: LONG_HAIKU } }],
  ["claude-haiku-4-5", { ...V4_5, price: rates(1, 5, 0.1), ...dated("20251001") }],
]);

/** What the SDK says of a model's end on Anthropic's API. A cloud has dates of its own. */
const RETIREMENTS = new Map([
  ["claude-sonnet-4-5", "is retired"],
  ["claude-opus-4-5", "retires on January 22nd, 2027"],
  ["claude-opus-4-1", "is retired"],
]);

export const KNOWN_MODELS: readonly string[] = [...CATALOGUE.keys()];

/** Limits that any current model meets. Effort is sent to such a model only when asked for. */
const UNKNOWN: ModelEntry = {
  contextWindow: 200_000,
  maxOutputTokens: 32_000,
  efforts: EFFORTS,
  price: null,
};

/** A price in `prices` is what the user pays, so it wins and takes no premium. */
export function modelInfo(
  id: string,
  prices: Record<string, Price> = {},
  regional = isRegionalOnBedrock(id),
): ModelInfo {
  const { contextWindow, maxOutputTokens, efforts, price } = entryOf(id);
  const own = [id, plainName(id)].find((name) => Object.hasOwn(prices, name));
  const listed = price && regional ? withPremium(price) : price;
  return { contextWindow, maxOutputTokens, efforts, price: (own && prices[own]) || listed };
}

export function entryOf(id: string): ModelEntry {
  return CATALOGUE.get(plainName(id)) ?? UNKNOWN;
}

export function isKnownModel(id: string): boolean {
  return CATALOGUE.has(plainName(id));
}

export function retirementNotice(id: string): string | undefined {
  const retirement = RETIREMENTS.get(plainName(id));
  const successor = newestOfFamily(plainName(id).split("-")[1] ?? "");
  return retirement && `On Anthropic's API, ${id} ${retirement}. Move to ${successor}.`;
}

/** What a name such as `sonnet` stands for. */
export function newestOfFamily(name: string): string | undefined {
  return KNOWN_MODELS.find((id) => id.split("-")[1] === name.toLowerCase());
}

/** Bedrock serves the models before 4.7, listed here or not, under an API version of its own. */
export function isLegacyOnBedrock(id: string): boolean {
  return /^claude-(3|[a-z]+-4(-[0-6])?$)/.test(plainName(id));
}

/** A plain name becomes the global inference profile. Any other id is the user's own choice. */
export function bedrockId(id: string): string {
  if (!/^claude-[\w-]+$/.test(id)) return id;
  const suffix = entryOf(id).bedrockSuffix;
  return `global.anthropic.${suffix ? plainName(id) + suffix : id}`;
}

export function vertexId(id: string): string {
  const suffix = entryOf(id).vertexSuffix;
  return suffix && /^claude-[\w-]+$/.test(id) ? plainName(id) + suffix : id;
}

/** The id without the path, region, date and version that clouds and gateways add to it. */
export function plainName(id: string): string {
  return id
    .slice(id.lastIndexOf("/") + 1)
    .toLowerCase()
    .replace(/(?<=\d)\.(?=\d)/, "-")
    .replace(/^([a-z-]+\.)?anthropic\./, "")
    .replace(/^claude-([4-9](?:-\d)?)-([a-z]+)/, "claude-$2-$1")
    .replace(/([-@]\d{8})?(-v\d+(:\d+)?)?$/, "");
}

/** A profile that does not say where it runs is taken for the dearer kind. */
export function isRegionalOnBedrock(id: string): boolean {
  return /anthropic\.claude-|^arn:/.test(id) && !id.includes("global.anthropic.");
}

function rates(input: number, output: number, cacheRead: number): Rates {
  return { input, output, cacheRead, cacheWrite: input * 1.25, cacheWrite1h: input * 2 };
}

function dated(date: string): Pick<ModelEntry, "bedrockSuffix" | "vertexSuffix"> {
  return { bedrockSuffix: `-${date}-v1:0`, vertexSuffix: `@${date}` };
}

function withPremium({ input, output, cacheRead, above }: Price): Price {
  const raise = (rate: number) => rate * REGIONAL_PREMIUM;
  const raised = rates(raise(input), raise(output), raise(cacheRead));
  return above ? { ...raised, above: { ...above, rates: withPremium(above.rates) } } : raised;
}
