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

/** Counts in a stream are totals so far: a later one replaces an earlier one, unless it is null. */
export function updated(earlier: WireUsage, later: WireUsage | undefined): WireUsage {
  const given = Object.entries(later ?? {}).filter(([, value]) => value !== null);
  return { ...earlier, ...Object.fromEntries(given) };
}

/** Where the server made several passes, the totals leave some out, but all are billed. */
export function chargeOf(wire: WireUsage): Charge & { promptTokens?: number } {
  const passes = wire.iterations?.length ? wire.iterations : [wire];
  const lastMessage = wire.iterations?.findLast((pass) => pass.type === "message");
  const forAnHour = passes.reduce(
    (sum, pass) => sum + count(pass.cache_creation?.ephemeral_1h_input_tokens),
    0,
  );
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
