import { CostTracker } from "../engine/budget/cost-tracker.js";
import { unpricedMessage } from "../engine/budget/reservation.js";
import { TokenBudget } from "../engine/budget/token-budget.js";
import { modelInfo } from "../model/catalogue.js";
import { Replay } from "../model/replay.js";
import { ConfigError } from "../protocol/ending.js";
import type { Warn } from "../protocol/events.js";
import type { JournalEntry } from "../protocol/journal.js";
import type { Model } from "../protocol/model.js";
import type { RunConfig } from "./config.js";
import type { DebugLog } from "./files/debug-log.js";
import type { Recording } from "./files/recording.js";
import type { RunContext } from "./lifecycle/context.js";

/** The model that answers, the caps on it, and where its journal goes. */
export interface MeteredModel {
  model: Model;
  cost: CostTracker;
  budget: TokenBudget;
  record(entry: JournalEntry): void;
}

export async function connectModel(
  run: RunContext,
  config: RunConfig,
  parts: { recording: Recording; debugLog: DebugLog; isSurelyCalled: boolean },
): Promise<MeteredModel> {
  const { recording } = parts;
  const { limits, chosen, state, policy } = config;
  const info: Model["info"] = (id) => modelInfo(id, policy.settings.prices);
  const replay = recording.replayed && new Replay(recording.replayed, info);
  const model =
    replay ??
    run.options.client ??
    (await provider(run, config, parts.debugLog).catch((error: unknown): Model => {
      if (parts.isSurelyCalled || !(error instanceof ConfigError)) throw error;
      return { info, call: () => Promise.reject(error) };
    }));

  // Nobody who names an unpriced model and no cap should be stopped by our default one.
  const cost = new CostTracker(limits.cost_usd, { allowUnpriced: chosen.cost_usd === undefined });
  if (!cost.allowsUnpriced && !model.info(state.model).price) {
    throw new ConfigError("usage", unpricedMessage(state.model));
  }
  const budget = new TokenBudget(limits.total_tokens);
  run.tally.add(() => ({
    usage: budget.usage,
    cost_usd: cost.totalUsd,
    cost_by_model: Object.fromEntries([...cost.byModel].map(([id, spend]) => [id, spend.costUsd])),
  }));

  return {
    model: warningOfUnknownPrices(model, cost, run.events.warn),
    cost,
    budget,
    record(entry) {
      recording.append(entry);
      const divergence = replay?.divergence(entry);
      if (divergence) run.abort({ reason: "replay_diverged", message: divergence });
    },
  };
}

function warningOfUnknownPrices(model: Model, cost: CostTracker, warn: Warn): Model {
  const uncapped = cost.limit === null ? "" : ", and the default cost cap does not hold";
  const seen = new Set<string>();
  return {
    info: (id) => model.info(id),
    call(request, options) {
      if (!seen.has(request.model) && !model.info(request.model).price) {
        warn(
          "unknown_price",
          `The price of ${request.model} is unknown: cost_usd is null${uncapped}. Give it under \`prices\` in the policy, or set --max-total-tokens.`,
        );
      }
      seen.add(request.model);
      return model.call(request, options);
    },
  };
}

async function provider(run: RunContext, config: RunConfig, debugLog: DebugLog): Promise<Model> {
  const { createModel } = await import("../model/anthropic.js");
  return createModel({
    provider: run.options.provider,
    env: run.env,
    prices: config.policy.settings.prices,
    idleTimeoutMs: config.limits.idle_timeout_ms,
    debug: () => (config.state.debug ? debugLog.write : undefined),
    onSecret: run.secrets.add,
  });
}
