import { type Charge, noUsage, promptTokensOf, type Usage } from "../protocol/model.js";
import { REGIONAL_PREMIUM } from "./catalogue.js";

const FAST_PREMIUM = 2;

/** Usage as the API reports it. */
export interface WireUsage {
  type?: string;
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
  inference_geo?: string;
  speed?: string;
  iterations?: WireUsage[];
}

/**
 * Counts in a stream are totals so far, so a later one replaces an earlier one. But some services
 * write null, or an empty prompt, for what they do not know.
 */
export function updated(earlier: WireUsage, later: WireUsage | undefined): WireUsage {
  const hasPrompt = promptTokensOf(total([later ?? {}])) > 0;
  const given = Object.entries(later ?? {}).filter(
    ([, value]) => value !== null && (hasPrompt || value !== 0),
  );
  return { ...earlier, ...Object.fromEntries(given) };
}

/**
 * Where the server made several passes, the totals leave some out, but all are billed. A gateway
 * may not say how long it cached for: then it is as long as was asked.
 */
export function chargeOf(
  wire: WireUsage,
  askedForAnHour: boolean,
): Charge & { promptTokens?: number } {
  const passes = wire.iterations?.length ? wire.iterations : [wire];
  const lastMessage = wire.iterations?.findLast((pass) => pass.type === "message");
  let forAnHour = 0;
  for (const pass of passes) {
    const asked = askedForAnHour ? pass.cache_creation_input_tokens : 0;
    forAnHour += count(pass.cache_creation?.ephemeral_1h_input_tokens ?? asked);
  }
  const priceFactor =
    (wire.inference_geo === "us" ? REGIONAL_PREMIUM : 1) *
    (wire.speed === "fast" ? FAST_PREMIUM : 1);
  return {
    usage: total(passes),
    ...(forAnHour > 0 && { cacheWrite1hTokens: forAnHour }),
    ...(priceFactor !== 1 && { priceFactor }),
    ...(lastMessage && { promptTokens: promptTokensOf(total([lastMessage])) }),
  };
}

/** No text takes this many bytes a token, and in a small request the count hardly matters. */
const MOST_BYTES_PER_TOKEN = 16;
const SMALL_REQUEST_BYTES = 2000;

/**
 * Whether the prompt's count can be true. LiteLLM makes up a small one where its back end gave
 * none. Claude's own counts are known by their `cache_creation`, and an image's bytes say nothing.
 */
export function isPlausible(wire: WireUsage, body: string | Buffer): boolean {
  const tokens = promptTokensOf(chargeOf(wire, false).usage);
  const isEnough = body.length <= Math.max(tokens * MOST_BYTES_PER_TOKEN, SMALL_REQUEST_BYTES);
  return tokens > 0 && (isEnough || !!wire.cache_creation || body.includes('"type":"base64"'));
}

function total(passes: readonly WireUsage[]): Usage {
  const usage = noUsage();
  for (const pass of passes) {
    usage.input_tokens += count(pass.input_tokens);
    usage.output_tokens += count(pass.output_tokens);
    usage.cache_read_tokens += count(pass.cache_read_input_tokens);
    usage.cache_write_tokens += count(pass.cache_creation_input_tokens);
  }
  return usage;
}

/** A count that is not a number would make the spend NaN, which passes every cap. */
function count(tokens: number | undefined): number {
  if (tokens === undefined || tokens === null) return 0;
  if (Number.isSafeInteger(tokens) && tokens >= 0) return tokens;
  throw new Error(`${JSON.stringify(tokens)} is not a count of tokens`);
}
