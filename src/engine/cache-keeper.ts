import { ModelError, type ModelRequest, type Rates, type Usage } from "../protocol/model.js";
import type { StepContext } from "../protocol/tool.js";
import { HIGHEST_PRICE } from "./budget/cost-tracker.js";
import type { Meter } from "./budget/meter.js";
import type { Settings } from "./options.js";

/** An entry's life runs from the start of the request that last used it. */
const LIFE_MS = { "5m": 5 * 60_000, "1h": 60 * 60_000 };
const MARGIN_MS = 30_000;

/** How long the next turn waits for a refresh that is still under way. */
const PATIENCE_MS = 2000;

/** What refreshes during one wait may cost, as a share of writing the prompt again. */
const WORTH = {
  tools: 1,
  /** The model is called again only if a check fails. */
  checks: 0.15,
};

/**
 * `--cache-ttl auto`. Reading the cache renews it and costs a small part of writing it, so during
 * a long wait the last request is sent again for one token. Once that has cost more than caching
 * for an hour would have, requests ask for an hour.
 */
export class CacheKeeper {
  #last: { request: ModelRequest; sentAt: number; cachedTokens: number } | undefined;
  /** The extra cost so far of refreshing, and what caching for an hour would have cost instead. */
  readonly #extra = { refreshing: 0, forAnHour: 0 };

  constructor(
    private readonly settings: Settings,
    private readonly meter: Meter,
  ) {}

  get ttl(): keyof typeof LIFE_MS {
    const { cacheTtl } = this.settings;
    if (cacheTtl !== "auto") return cacheTtl;
    return this.#extra.refreshing > this.#extra.forAnHour ? "1h" : "5m";
  }

  /** Takes note of a turn's request, which was answered. */
  note(request: ModelRequest, sentAt: number, usage: Usage): void {
    const rates = this.#ratesOf(request);
    if (this.#last) {
      const refreshes = Math.floor((sentAt - this.#last.sentAt) / (LIFE_MS["5m"] - MARGIN_MS));
      this.#extra.refreshing += refreshes * this.#last.cachedTokens * rates.cacheRead;
    }
    this.#extra.forAnHour += usage.cache_write_tokens * (rates.cacheWrite1h - rates.cacheWrite);
    const cachedTokens = usage.cache_read_tokens + usage.cache_write_tokens;
    this.#last = { request, sentAt, cachedTokens };
  }

  /** Waits for `work`, and keeps the last prompt in the cache meanwhile. */
  async during<T>(wait: keyof typeof WORTH, work: Promise<T>, step: StepContext): Promise<T> {
    const { cacheTtl, clock } = this.settings;
    if (cacheTtl !== "auto" || !this.#last?.cachedTokens) return work;
    const { request, sentAt } = this.#last;
    const rates = this.#ratesOf(request);
    const life = LIFE_MS[request.cacheTtl ?? "5m"];
    let left = Math.floor((WORTH[wait] * rates.cacheWrite) / rates.cacheRead);
    let cancel: (() => void) | undefined;
    let refreshing: Promise<void> | undefined;
    const giveUp = new AbortController();

    const schedule = (usedAt: number): void => {
      const endsIn = usedAt + life - clock.now();
      if (!(left-- > 0) || endsIn <= 0) return;
      cancel = clock.after(Math.max(0, endsIn - MARGIN_MS), () => {
        const now = clock.now();
        const signal = AbortSignal.any([step.signal, giveUp.signal]);
        refreshing = this.#refresh(request, { ...step, signal }).then((hit) =>
          hit ? schedule(now) : undefined,
        );
        // A throw comes out below, once the work is done.
        refreshing.catch(() => {});
      });
    };
    schedule(sentAt);
    try {
      return await work;
    } finally {
      left = 0;
      cancel?.();
      await refreshing?.finally(clock.after(PATIENCE_MS, () => giveUp.abort()));
    }
  }

  /** Tells whether the cache was hit. A refresh that fails or does not fit a cap is given up. */
  async #refresh(request: ModelRequest, step: StepContext): Promise<boolean> {
    const result = await this.meter.attempt({ ...request, purpose: "refresh", maxTokens: 1 }, step);
    if (result instanceof ModelError || "ending" in result) return false;
    const { usage } = result.reply;
    step.emit({ type: "cache_refresh", model: request.model, usage, cost_usd: result.costUsd });
    return usage.cache_read_tokens > usage.cache_write_tokens;
  }

  #ratesOf({ model }: ModelRequest): Rates {
    return this.settings.model.info(model).price ?? HIGHEST_PRICE;
  }
}
